"""A log, read into what it takes to play it again."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from ...events.commits import Commit, Record
from ...events.errors import Invalid
from ...events.facts import Checked, Fact, Queued, Released
from ...events.manifests import AnyManifest
from ...events.subjects import Writer
from ...events.times import format_instant
from ...projections.cluster.config import Config
from ...projections.cluster.fold import fold
from ...projections.cluster.state import Cluster
from ...services.runtime.chain import Chain
from ...services.runtime.dumps.format import dump_state, load_state
from ..stage import Observer
from ..timeline import Timeline
from .answers import Replies
from .inputs import Amendment, Inputs, is_input
from .reenactment import Reenactment
from .runs import Runs


class Arrival(NamedTuple):
    """A commit with inputs, with reports that pods are gone, or with answers to checks."""

    time_ms: int
    position: int
    inputs: list[Fact]
    after: tuple[Writer, ...]  # who committed before it in that instant, since the last arrival


class Comparison(NamedTuple):
    recorded: Timeline
    replayed: Timeline
    changed: list[AnyManifest]
    refused: list[tuple[str, str]]
    guessed: int


class Recording:
    """The period starts at `since_ms`, or with the first submit, and ends with the last commit."""

    def __init__(self, since_ms: int | None = None) -> None:
        self.arrivals: list[Arrival] = []
        self._since_ms = since_ms
        self._state, self._chain, self._runs = Cluster(), Chain(), Runs()
        self._replies = Replies()
        self._start = b""
        self._timeline: Timeline | None = None
        self._now_ms = 0
        self._writers: list[Writer] = []

    def take(self, record: Record) -> None:
        commit = self._chain.extend(record)
        if commit.time_ms > self._now_ms:
            self._writers = []
        self._now_ms = commit.time_ms = max(self._now_ms, commit.time_ms)  # clocks differ a little
        if self._timeline is None and (start_ms := self._start_ms(commit)) is not None:
            self._start = dump_state(self._state, Chain())
            self._timeline = Timeline(self._state, start_ms)
        fold(self._state, commit)
        self._runs.observe(commit)
        self._replies.observe(commit)
        if self._timeline is None:
            return
        self._timeline.observe(self._state, commit)
        inputs = list(filter(is_input, commit.facts))
        if inputs or any(
            fact.asker and isinstance(fact, Released | Checked) for fact in commit.facts
        ):
            self.arrivals.append(Arrival(self._now_ms, commit.position, inputs, (*self._writers,)))
            self._writers = []
        else:
            self._writers.append(commit.writer)

    def _start_ms(self, commit: Commit) -> int | None:
        since_ms, now_ms = self._since_ms or 0, commit.time_ms
        if now_ms < since_ms:
            return None
        if self._state.last_ids.workload:
            return since_ms
        return now_ms if any(isinstance(fact, Queued) for fact in commit.facts) else None

    @property
    def config(self) -> Config:
        """The latest."""
        return self._state.config

    @property
    def period_ms(self) -> tuple[int, int]:
        return self._recorded().start_ms, self._now_ms

    def _recorded(self) -> Timeline:
        if self._timeline is None:
            since = f" since {format_instant(self._since_ms)}" if self._since_ms else ""
            raise Invalid(f"there is nothing to replay: no workload has come or gone{since}")
        return self._timeline

    def replay(
        self,
        manifests: Sequence[AnyManifest],
        advance: Callable[[int], object] = lambda done: None,
        observers: Sequence[Observer] = (),
    ) -> Comparison:
        """`advance` is told how many of the arrivals have been played."""
        amendment = Amendment.of(self._state, manifests)
        comparison = self.replay_under(amendment.over, advance, observers)
        return comparison._replace(changed=amendment.changed)

    def replay_under(
        self,
        amend: Callable[[Config], Config],
        advance: Callable[[int], object],
        observers: Sequence[Observer],
    ) -> Comparison:
        """`amend` says what stands in for each config that the cluster has had."""
        recorded = self._recorded()
        state, _ = load_state(self._start)
        inputs = Inputs(state, amend)
        replayed = Timeline(state, recorded.start_ms)
        stage = Reenactment(
            state, recorded.start_ms, self._runs, self._replies, [replayed.observe, *observers]
        )
        for done, (time_ms, position, facts, after) in enumerate(self.arrivals):
            _wait_until(stage, time_ms)
            stage.reached = position - 1
            for writer in after:
                while writer != "queues" and stage.run("queues"):
                    pass  # as ever, the others decide only once it has nothing to do
                stage.run(writer)
            stage.reached = position
            stage.run_queue_manager(partial(inputs.put, inputs=facts))
            advance(done)
        _wait_until(stage, self._now_ms)
        stage.reached = inf
        stage.come_to_rest()
        recorded.close(self._now_ms)
        replayed.close(self._now_ms)
        return Comparison(recorded, replayed, [], inputs.refused, len(stage.guessed))


def _wait_until(stage: Reenactment, time_ms: int) -> None:
    """What is due at that very time is left to happen together with what arrives then."""
    if time_ms > stage.now_ms:
        stage.reached = inf
        stage.come_to_rest()
        while stage.step(time_ms):
            pass
        stage.now_ms = time_ms
