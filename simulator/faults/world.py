"""A cluster in which each service has its own view, clock and luck."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from ...events.commits import Commit
from ...events.heartbeats import Heartbeat
from ...events.requests import RequestMessage, read_request
from ...events.subjects import ADMIN, WRITERS, Writer
from ...projections.cluster.fold import fold
from ...projections.cluster.state import Cluster
from ...services.queues.inbox import Inbox, Silence
from ...services.queues.nodes import is_news
from ...services.runtime.chain import Chain
from ...services.runtime.deciders import commit_of, decide
from ...services.runtime.dumps.format import dump_state, load_state
from ..invariants import Invariants
from ..stand_ins import Errand, StandIns
from ..virtual import START_MS
from .allowances import Allowances
from .checks import Witness, check_the_cache


@dataclass(slots=True, eq=False)
class Instance:
    writer: Writer
    state: Cluster = field(default_factory=Cluster)
    silence: Silence = field(default_factory=lambda: Silence(START_MS))
    skew_ms: int = 0
    awaits: Commit | None = None  # its own, of whose fate it has not heard
    wake_at_ms: int | None = None


@dataclass(slots=True, eq=False)
class Flight:
    """A commit on its way to the log."""

    commit: Commit
    fence: int
    sender: Instance


class World:
    def __init__(self, random: Random) -> None:
        self.now_ms = START_MS
        self.log: list[Commit] = []
        self.truth = Cluster()
        self.nodes: dict[str, Heartbeat] = {}
        self.stand_ins = StandIns()
        self.witness = Witness()
        self.instances = [Instance(w) for w in WRITERS for _ in range(random.choice([1, 1, 2]))]
        self.flights: list[Flight] = []
        self.sent: list[dict[str, Any]] = []
        self._messages: list[RequestMessage] = []
        self._observers = (
            Invariants().check,
            self.witness.observe,
            Allowances().observe,
            self.stand_ins.observe,
        )

    def ask(self, errands: list[Errand]) -> None:
        numbered = enumerate(errands, start=len(self.sent))
        events = [self.stand_ins.announce(errand, str(id)) for id, errand in numbered]
        self.sent += events
        self.post(events)

    def post(self, events: list[dict[str, Any]]) -> None:
        if events:
            requests = list(map(read_request, events))
            self._messages.append(RequestMessage(len(self._messages) + 1, ADMIN, "admin", requests))

    def report(self) -> None:
        self.ask(self.stand_ins.take_due(self.truth, self.now_ms))

    def read(self, instance: Instance, count: int | None = None) -> None:
        position = instance.state.position
        for commit in self.log[position : count and position + count]:
            fold(instance.state, commit)
            if commit.writer == instance.writer:
                instance.awaits = None

    def decide(self, instance: Instance) -> bool:
        """On what it has read so far. Whether it sent a commit."""
        inbox = self._inbox(instance) if instance.writer == "queues" else Inbox()
        if instance.awaits:
            return False
        state, now_ms = instance.state, self.now_ms + instance.skew_ms
        decision = decide(instance.writer, state, now_ms, inbox)
        if instance.writer != "queues":
            check_the_cache(instance.writer, state, now_ms, decision)
        instance.wake_at_ms = decision.wake_at_ms
        instance.awaits = commit_of(instance.writer, state, now_ms, decision)
        if instance.awaits:
            self.flights.append(
                Flight(instance.awaits, state.last_commit[instance.writer], instance)
            )
        return instance.awaits is not None

    def _inbox(self, instance: Instance) -> Inbox:
        self.read(instance)  # so that it knows every fact that the senders of the requests knew
        state, silence, quiet = instance.state, instance.silence, self.stand_ins.silent_nodes
        beating = {name: beat for name, beat in self.nodes.items() if name not in quiet}
        silence.heard(beating, self.now_ms)
        return Inbox(
            self._messages[state.last_request :],
            {name: beat for name, beat in beating.items() if is_news(state, name, beat)},
            silence.overdue(state, self.now_ms)[0],
        )

    def land(self, flight: Flight) -> None:
        self.flights.remove(flight)
        commit = flight.commit
        if self.is_fenced(flight):
            return
        commit.position = len(self.log) + 1
        self.log.append(commit)
        fold(self.truth, commit)
        for observe in self._observers:
            observe(self.truth, commit)

    def is_fenced(self, flight: Flight) -> bool:
        return flight.fence != self.truth.last_commit[flight.commit.writer]

    def crash(self, instance: Instance, from_snapshot: bool) -> None:
        """What it had sent may still land."""
        if from_snapshot:
            instance.state, _ = load_state(dump_state(instance.state, Chain()))
        else:
            instance.state = Cluster()
        instance.silence, instance.awaits = Silence(self.now_ms), None
        instance.silence.heard(self.nodes, self.now_ms)
