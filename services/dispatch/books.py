"""All that a dispatcher has heard, and when. It is a cache: a new one reads it all again.

A *read* of a cluster shows all that it had committed when the read *began*. Times in seconds are
on the dispatcher's own clock.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from .records import Copy, Original, Place, Ticket
from .steps import Step


class Timing(NamedTuple):
    lease_ms: int
    lost_after_ms: int
    head_start_ms: int

    @property
    def beat_s(self) -> float:
        """How often each cluster is read, and each lease renewed."""
        return self.lease_ms / 8_000

    @property
    def patience_s(self) -> float:
        """The silence after which a cluster is out of touch."""
        return self.lease_ms / 2_000


class Refusal(NamedTuple):
    message: str
    may_pass: bool
    at_s: float


@dataclass(slots=True)
class Worker:
    heard_s: float = -inf
    clock_ms: int | None = None
    """A reading of its clock that is older than the hub's last read. Leases count from it."""
    newer: tuple[int, float] | None = None  # a reading that is not yet that, and when it came


@dataclass(slots=True)
class Case:
    """One workload of the hub."""

    original: Original | None = None
    since_s: float = 0.0  # for which the original has been in its stage
    copies: dict[Place, Copy] = field(default_factory=dict)
    seen_s: dict[Place, float] = field(default_factory=dict)  # when each copy was first read
    refusals: dict[str, Refusal] = field(default_factory=dict)  # by worker
    obstacle: str | None = None  # to running it on any
    told: str | None = None  # why it waits, as this dispatcher last said
    is_missing: bool = False  # the chosen copy's worker has no record of it
    tried_s: dict[Step, float] = field(default_factory=dict)


class Books:
    def __init__(self, workers: Iterable[str], timing: Timing) -> None:
        self.timing = timing
        self.workers = {name: Worker() for name in workers}
        self.cases: dict[int, Case] = {}
        self.changed: set[int] = set()
        self.hub_read_s = -inf
        self.in_touch_since_s = inf  # with the hub, without a break
        self._case_at: dict[Place, int] = {}  # of each copy, and of each choice

    def hear_hub(self, read: Mapping[int, Original | None], began_s: float, now_s: float) -> None:
        """None stands for a workload that asks nothing of this dispatcher, or no longer does."""
        if began_s - self.hub_read_s > self.timing.patience_s:
            self.in_touch_since_s = now_s
        self.hub_read_s = began_s
        for id, original in read.items():
            case = self._case(id)
            before = case.original
            if not (before and original and before.ticket == original.ticket):
                case.refusals, case.is_missing = {}, False
                case.obstacle = case.told = before = None
            if not (before and original and before.stage == original.stage):
                case.since_s = now_s
            case.original = original
        for worker in self.workers.values():
            if worker.newer and worker.newer[1] < began_s:
                worker.clock_ms, worker.newer = worker.newer[0], None

    def hear_worker(self, name: str, read: Mapping[int, Copy | None], now_s: float) -> None:
        self.workers[name].heard_s = now_s
        for id, copy in read.items():
            place = Place(name, id)
            if (known := self._case_at.get(place)) is not None and (
                not copy or copy.ticket.id != known
            ):
                self._lose(self._case(known), place)
            if copy:
                case = self._case(copy.ticket.id)
                if place not in case.copies or case.copies[place].ticket != copy.ticket:
                    case.seen_s[place] = now_s
                case.copies[place], self._case_at[place] = copy, copy.ticket.id

    def hear_clock(self, name: str, clock_ms: int, now_s: float) -> None:
        worker = self.workers[name]
        worker.newer = worker.newer or (clock_ms, now_s)

    def hear_refusal(self, worker: str, ticket: Ticket, refusal: Refusal) -> None:
        case = self._case(ticket.id)
        if case.original and case.original.ticket == ticket:
            case.refusals[worker] = refusal

    def hear_obstacle(self, ticket: Ticket, obstacle: str) -> None:
        case = self._case(ticket.id)
        if case.original and case.original.ticket == ticket:
            case.obstacle = obstacle

    def seek(self, id: int, place: Place) -> None:
        self._case_at.setdefault(place, id)

    def forget(self, case: Case, place: Place) -> None:
        case.copies.pop(place, None)
        case.seen_s.pop(place, None)
        self._case_at.pop(place, None)

    def _lose(self, case: Case, place: Place) -> None:
        self.forget(case, place)
        original = case.original
        case.is_missing |= bool(original and original.choice and original.choice.place == place)

    def _case(self, id: int) -> Case:
        self.changed.add(id)
        return self.cases.get(id) or self.cases.setdefault(id, Case())
