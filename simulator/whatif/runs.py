"""How each workload behaved once it had pods, as far as the log shows."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, assert_never

from ...events import facts
from ...events.commits import Commit

_PASSED_OVER = (
    facts.Queued
    | facts.Updated
    | facts.Started
    | facts.Reserved
    | facts.Unreserved
    | facts.Requeued
    | facts.Allotted
    | facts.Checked
    | facts.Unallotted
)
Seat = tuple[str, int]
"""A pod set and an index in it: what a pod is called in any attempt."""


class Moment(NamedTuple):
    """Within one millisecond, the position orders what happened."""

    time_ms: int
    position: int = 0

    def moved_to(self, time_ms: int) -> "Moment":
        """What happens again at the same time keeps its place in that millisecond."""
        return self if time_ms == self.time_ms else Moment(time_ms)


class Exit(NamedTuple):
    after_ms: int  # from the admission
    seats: tuple[Seat, ...] | None  # None: all
    exit_code: int = 0
    lost: bool = False
    seen: Moment = Moment(0)


@dataclass(slots=True)
class Attempt:
    number: int
    admitted_ms: int
    lasted_ms: int = 0  # until its last pod ended, or was told to
    early_exits: tuple[Exit, ...] = ()
    ending: Exit | None = None  # if it ended by itself


@dataclass(slots=True)
class Stop:
    cause: facts.Cause
    told_ms: int
    deadline_ms: int
    seats: dict[int, Seat]  # by pod
    gone: dict[Seat, Moment] = field(default_factory=dict)

    def due(self, seat: Seat, told_ms: int, deadline_ms: int) -> Moment | None:
        """When a pod would be gone after another such stop. None: it still is not."""
        gone = self.gone.get(seat)
        if gone is None and seat in self.seats.values():
            return None
        gone = gone or max(self.gone.values(), default=Moment(self.deadline_ms))
        if gone.time_ms >= self.deadline_ms:
            return gone.moved_to(deadline_ms + gone.time_ms - self.deadline_ms)
        return gone.moved_to(min(deadline_ms, told_ms + gone.time_ms - self.told_ms))


@dataclass(slots=True)
class Run:
    attempts: list[Attempt] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    starts_after_ms: int | None = None
    cut_short: bool = False  # it ended for good, and neither by itself nor by a cancel

    def ending_of(self, index: int) -> Exit | None:
        """How that attempt would have ended if left alone. None: never, for all the log says.

        An interrupted one needs what the next one needed. If that is less than it had already
        run, the job evidently went on from where it was, and it needs both.
        """
        ending, last = None, self.closing(index)
        for attempt in reversed(self.attempts[index : last + 1]):
            if attempt.ending:
                ending = attempt.ending
            elif ending is None:
                ending = Exit(attempt.lasted_ms + 1, None) if self.cut_short else None
            elif ending.after_ms <= attempt.lasted_ms:
                ending = ending._replace(after_ms=attempt.lasted_ms + max(1, ending.after_ms))
        return ending

    def closing(self, index: int) -> int:
        """The first attempt from that one on that ended by itself, or else the last."""
        while index < len(self.attempts) - 1 and not self.attempts[index].ending:
            index += 1
        return index

    def stop_like(self, cause: facts.Cause, earlier: int) -> Stop | None:
        """The best guide to a stop that has `earlier` ones of that cause before it."""
        if alike := [stop for stop in self.stops if stop.cause == cause]:
            return alike[min(earlier, len(alike) - 1)]
        return next((stop for stop in self.stops if stop.cause != "Lost"), None)


def seat_of(pod: facts.AdmittedPod) -> Seat:
    return pod.pod_set, pod.index


def cause_of(fact: facts.Stopping | facts.Preempted) -> facts.Cause:
    return fact.cause if isinstance(fact, facts.Stopping) else "Preempted"


class Runs:
    """Give it every commit, from the first."""

    def __init__(self) -> None:
        self.of: dict[int, Run] = defaultdict(Run)
        self._at_work: dict[int, dict[int, Seat]] = {}  # by workload, the pods not told to stop
        self._stopping: dict[int, Stop] = {}  # by pod

    def observe(self, commit: Commit) -> None:
        now_ms, now = commit.time_ms, Moment(commit.time_ms, commit.position)
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted):
                self._admitted(fact, now_ms)
            elif not (isinstance(fact, facts.WorkloadFact) and fact.id in self.of):
                continue
            elif isinstance(fact, facts.Stopping | facts.Preempted):
                self._told(fact, now)
            elif isinstance(fact, facts.Released):
                self._released(fact, now)
            elif isinstance(fact, facts.Started) and self.of[fact.id].starts_after_ms is None:
                self.of[fact.id].starts_after_ms = self._age_ms(fact.id, now_ms)
            elif isinstance(fact, facts.Ended):
                run = self.of[fact.id]
                run.cut_short = fact.phase != "Cancelled" and not run.attempts[-1].ending
                self._at_work.pop(fact.id, None)
            elif not isinstance(fact, _PASSED_OVER):
                assert_never(fact)

    def _admitted(self, fact: facts.Admitted, now_ms: int) -> None:
        attempts = self.of[fact.id].attempts
        if not attempts or attempts[-1].number < fact.attempt:
            attempts.append(Attempt(fact.attempt, now_ms))
        seats = {pod.id: seat_of(pod) for pod in fact.pods}
        self._at_work.setdefault(fact.id, {}).update(seats)

    def _age_ms(self, id: int, now_ms: int) -> int:
        return now_ms - self.of[id].attempts[-1].admitted_ms

    def _leave(self, id: int, pods: tuple[int, ...], now_ms: int) -> dict[int, Seat]:
        at_work = self._at_work.get(id, {})
        leaving = {pod: at_work.pop(pod) for pod in pods if pod in at_work}
        if leaving:
            self.of[id].attempts[-1].lasted_ms = self._age_ms(id, now_ms)
        return leaving

    def _told(self, fact: facts.Stopping | facts.Preempted, now: Moment) -> None:
        run, told = self.of[fact.id], self._leave(fact.id, fact.pods, now.time_ms)
        if told:
            run.stops.append(Stop(cause_of(fact), now.time_ms, fact.deadline_ms, told))
            self._stopping.update(dict.fromkeys(told, run.stops[-1]))
        if told and fact.asker and cause_of(fact) == "Lost":
            attempt = run.attempts[-1]
            attempt.early_exits += (
                Exit(attempt.lasted_ms, tuple(told.values()), lost=True, seen=now),
            )

    def _released(self, fact: facts.Released, now: Moment) -> None:
        for pod in fact.pods:
            if stop := self._stopping.pop(pod, None):
                stop.gone[stop.seats[pod]] = now
        done = self._leave(fact.id, fact.pods, now.time_ms)
        if not (done and fact.asker):
            return
        attempt, others = self.of[fact.id].attempts[-1], self._at_work[fact.id]
        exit = Exit(
            attempt.lasted_ms,
            tuple(done.values()) if others else None,
            fact.exit_code or 0,
            seen=now,
        )
        if exit.exit_code or not others:
            attempt.ending = exit
        else:
            attempt.early_exits += (exit,)
