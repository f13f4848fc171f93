"""What each queue held and had waiting over time, in bounded memory, from the facts."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import assert_never

from ..events import facts
from ..events.commits import Commit
from ..events.quantities import WHOLE
from ..events.stored import stored_indexes
from ..projections.cluster.guarantees import Guarantees
from ..projections.cluster.state import Cluster
from ..projections.cluster.status import leaf_name
from .results import RESOURCES

_PASSED_OVER = (
    facts.Updated
    | facts.Started
    | facts.Reserved
    | facts.Unreserved
    | facts.Stopping
    | facts.Allotted
    | facts.Checked
)
POINTS = 400  # at most, in a curve; at least half as many


@dataclass(slots=True)
class Level:
    """A number that changes in steps, and the area under it."""

    value: int = 0
    since_ms: int = 0
    area: int = 0
    marks: list[int] = field(default_factory=list)  # the area at each of the timeline's marks

    def area_at(self, time_ms: int) -> int:
        return self.area + self.value * (time_ms - self.since_ms)


@dataclass(slots=True)
class Tally:
    waited_ms: Counter[int] = field(default_factory=Counter)  # by workload, over all its attempts
    ended: int = 0
    preemptions: int = 0


class Timeline:
    """An observer, from the moment of `state` on. Waits are complete after `close`."""

    def __init__(self, state: Cluster, start_ms: int) -> None:
        self.start_ms = self.end_ms = start_ms
        self.queues: dict[str, Tally] = defaultdict(Tally)
        self._levels: dict[tuple[str, str | None], Level] = {}
        """By resource or `waiting`, and queue. With no queue, what the cluster offers."""
        self._marks, self._step_ms = 1, 1
        self._pods: dict[int, tuple[str, facts.AdmittedPod]] = {}
        self._queue_of: dict[int, str] = {}
        self._waiting_since_ms: dict[int, int] = {}
        self._note_capacity(state)
        for pod in state.pods.values():
            if not pod.allotted:
                self._hold(pod.queue, pod.place)
        for id, workload in state.workloads.items():
            self._queue_of[id] = leaf_name(state, workload) or workload.queue
            if workload.phase == "Pending":
                self._wait(id)

    def observe(self, state: Cluster, commit: Commit) -> None:
        self._advance(commit.time_ms)
        resized = rerouted = False
        for fact in commit.facts:
            if isinstance(fact, facts.WorkloadFact):
                self._follow(state, fact)
            elif not isinstance(fact, facts.Rejected | facts.Ignored):
                resized = True
                rerouted |= isinstance(fact, facts.ConfigApplied | facts.ConfigDeleted)
        if resized:
            self._note_capacity(state)
        if rerouted:
            self._follow_moves(state, list(self._waiting_since_ms))

    def close(self, end_ms: int) -> None:
        """What still waits counts as having waited until then."""
        self._advance(end_ms)
        for id in list(self._waiting_since_ms):
            self._stop_waiting(id)

    def area(self, measure: str, queue: str | None) -> int:
        """In base units times milliseconds."""
        level = self._levels.get((measure, queue))
        return level.area_at(self.end_ms) if level else 0

    def curve(self, measure: str, queue: str | None) -> list[tuple[int, float]]:
        """For each stretch of time, its end and the mean in it; in whole units."""
        level = self._levels.get((measure, queue)) or Level(marks=[0] * self._marks)
        times = [self.start_ms + mark * self._step_ms for mark in range(self._marks)]
        points = zip([*times, self.end_ms], [*level.marks, level.area_at(self.end_ms)], strict=True)
        unit = WHOLE if measure in RESOURCES else 1
        return [
            (to_ms, (after - before) / (to_ms - from_ms) / unit)
            for (from_ms, before), (to_ms, after) in pairwise(points)
            if to_ms > from_ms
        ]

    def _follow(self, state: Cluster, fact: facts.OfAWorkload) -> None:
        id = fact.id
        if isinstance(fact, facts.Queued):
            leaf = state.config.resolve(fact.subject.partition("/")[0], fact.queue)
            size = len(stored_indexes(fact.indexes)) if fact.indexes else 0
            for member in range(id + 1, id + size + 1) or [id]:
                self._queue_of[member] = leaf.name if leaf else fact.queue
                self._wait(member)
        elif isinstance(fact, facts.Admitted):
            for pod in fact.pods:
                self._hold(fact.queue, pod)
            if id in self._queue_of and not _is_stray(state, fact):
                self._stop_waiting(id)
        elif isinstance(fact, facts.Released):
            for queue, pod in filter(None, (self._pods.pop(pod, None) for pod in fact.pods)):
                self._charge(queue, pod, -1)
        elif isinstance(fact, facts.Updated) and fact.queue:
            self._follow_moves(state, [member.id for member in state.members(id)])
        elif id not in self._queue_of:
            return
        elif isinstance(fact, facts.Requeued):
            self._wait(id)
            self._follow_moves(state, [id])
        elif isinstance(fact, facts.Unallotted):
            if id not in self._waiting_since_ms:  # it undoes an admission
                self._wait(id)
        elif isinstance(fact, facts.Preempted):
            self.queues[self._queue_of[id]].preemptions += 1
        elif isinstance(fact, facts.Ended):
            self._stop_waiting(id)
            self.queues[self._queue_of.pop(id)].ended += 1
        elif not isinstance(fact, _PASSED_OVER):
            assert_never(fact)

    def _follow_moves(self, state: Cluster, ids: list[int]) -> None:
        for id in ids:
            if id in self._waiting_since_ms and (workload := state.workloads.get(id)):
                old, new = self._queue_of[id], leaf_name(state, workload) or workload.queue
                if new != old:
                    self._stop_waiting(id)
                    self.queues[new].waited_ms[id] = self.queues[old].waited_ms.pop(id)
                    self._queue_of[id] = new
                    self._wait(id)

    def _wait(self, id: int) -> None:
        if id not in self._waiting_since_ms:
            self._waiting_since_ms[id] = self.end_ms
            self._add("waiting", self._queue_of[id], 1)

    def _stop_waiting(self, id: int) -> None:
        if (since_ms := self._waiting_since_ms.pop(id, None)) is not None:
            self.queues[self._queue_of[id]].waited_ms[id] += self.end_ms - since_ms
            self._add("waiting", self._queue_of[id], -1)

    def _hold(self, queue: str, pod: facts.AdmittedPod) -> None:
        self._pods[pod.id] = queue, pod
        self.queues.setdefault(queue, Tally())
        self._charge(queue, pod, 1)

    def _charge(self, queue: str, pod: facts.AdmittedPod, times: int) -> None:
        for resource in RESOURCES:
            if amount := pod.resources.get(resource):
                self._add(resource, queue, amount * times)

    def _note_capacity(self, state: Cluster) -> None:
        totals = Guarantees(state.config, state.nodes.values()).grand_totals
        for resource in RESOURCES:
            level = self._levels.get((resource, None))
            self._add(resource, None, totals.get(resource, 0) - (level.value if level else 0))

    def _add(self, measure: str, queue: str | None, amount: int) -> None:
        level = self._levels.get((measure, queue))
        if level is None:
            level = self._levels[measure, queue] = Level(marks=[0] * self._marks)
        level.area, level.since_ms = level.area_at(self.end_ms), self.end_ms
        level.value += amount

    def _advance(self, time_ms: int) -> None:
        """Marks are evenly spaced. When there would be too many, every other one goes."""
        self.end_ms = max(self.end_ms, time_ms)  # writers' clocks differ a little
        span_ms = self.end_ms - self.start_ms
        while span_ms // self._step_ms >= POINTS:
            self._step_ms, self._marks = 2 * self._step_ms, (self._marks + 1) // 2
            for level in self._levels.values():
                del level.marks[1::2]
        while self._marks * self._step_ms <= span_ms:
            for level in self._levels.values():
                level.marks.append(level.area_at(self.start_ms + self._marks * self._step_ms))
            self._marks += 1


def _is_stray(state: Cluster, admission: facts.Admitted) -> bool:
    return any(pod.id in state.agenda.strays for pod in admission.pods)
