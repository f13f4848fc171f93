"""The real deciders, with pods that do what those of the same workload did."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple, assert_never

from ...events import facts
from ...events.commits import Commit
from ...events.times import format_duration
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Workload
from ...services.foresight.rehearsal import Rehearsal, answer_check, report_finish, report_start
from ...services.policy.draft import Draft
from ..stage import Observer
from .answers import Replies
from .runs import Exit, Moment, Run, Runs, Stop, cause_of, seat_of

_PASSED_OVER = (
    facts.Queued
    | facts.Updated
    | facts.Started
    | facts.Reserved
    | facts.Unreserved
    | facts.Preempted
    | facts.Stopping
    | facts.Released
    | facts.Requeued
    | facts.Unallotted
    | facts.OfTheCluster
    | facts.Refusal
)
KILLED = 143
_NEVER_RAN = Run(starts_after_ms=0)


class _Cue(NamedTuple):
    due: Moment
    number: int
    act: Callable[[Draft], None]


class Reenactment(Rehearsal):
    def __init__(
        self, state: Cluster, now_ms: int, runs: Runs, replies: Replies, observers: list[Observer]
    ) -> None:
        super().__init__(state, now_ms)
        self.guessed: set[int] = set()
        """Workloads that got pods, and of which the log does not say how long they need."""
        self.reached: float = inf
        """Of the recorded positions of this millisecond, the last whose reports are due."""
        self._runs, self._observers = runs, observers
        self._cues: list[_Cue] = []
        self._numbers = count()
        self._next_attempt: dict[int, int] = {}  # by workload: which recorded one it is to play
        self._stops: dict[int, Counter[facts.Cause]] = {}
        self._replies, self._replied = replies, replies.given_before(now_ms)
        for workload in state.workloads.values():
            self._join_midway(workload)
        for pod in state.agenda.strays.values():
            self._obey([pod.id], None, now_ms, now_ms)

    def report(self, draft: Draft) -> None:
        while self._cues and self._cues[0].due <= (self.now_ms, self.reached):
            heappop(self._cues).act(draft)

    def next_report_ms(self) -> int | None:
        return self._cues[0].due.time_ms if self._cues else None

    def observe(self, commit: Commit) -> None:
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted):
                workload = self.state.workloads[fact.id]
                if workload.gang is fact.pods:
                    self._begin(workload, self._next_attempt.get(fact.id, 0))
            elif isinstance(fact, facts.Allotted):
                self._ask_checks(self.state.workloads[fact.id])
            elif isinstance(fact, facts.Checked):
                self._replied[fact.id, fact.check] += 1
            elif isinstance(fact, facts.Stopping | facts.Preempted) and fact.pods:
                stops, cause = self._stops.setdefault(fact.id, Counter()), cause_of(fact)
                guide = self._run_of(fact.id).stop_like(cause, stops[cause])
                stops[cause] += 1
                self._obey(fact.pods, guide, self.now_ms, fact.deadline_ms)
            elif isinstance(fact, facts.Ended):
                self._next_attempt.pop(fact.id, None)
                self._stops.pop(fact.id, None)
            elif not isinstance(fact, _PASSED_OVER):
                assert_never(fact)
        for observe in self._observers:
            observe(self.state, commit)
        self.state.forget_the_oldest()

    def _run_of(self, id: int) -> Run:
        return self._runs.of.get(id, _NEVER_RAN)

    def _join_midway(self, workload: Workload) -> None:
        """Take up a workload of the starting state where it stands."""
        run = self._run_of(workload.id)
        begun = sum(attempt.number <= workload.attempt for attempt in run.attempts)
        self._next_attempt[workload.id] = begun
        if workload.in_checks:
            self._ask_checks(workload)
        elif workload.leaf is not None:
            self._begin(workload, begun - 1)
        if past := [stop for stop in run.stops if stop.told_ms < self.now_ms]:
            self._stops[workload.id] = Counter(stop.cause for stop in past)
        for stop in past:
            self._obey(stop.seats, stop, stop.told_ms, stop.deadline_ms)

    def _ask_checks(self, workload: Workload) -> None:
        allotment = workload.allotment
        assert allotment

        def reply(draft: Draft, check: str, verdict: facts.Verdict, pause_ms: int) -> None:
            held = workload.open_allotment
            if held and held.number == allotment.number:
                after = format_duration(pause_ms) if verdict == "retry" else None
                answer_check(draft, workload, check, verdict, after)

        for check in allotment.awaited:
            earlier = self._replied[workload.id, check.name]
            verdict, after_ms, pause_ms, seen = self._replies.next(workload.id, check.name, earlier)
            if verdict != "pending":
                act = partial(reply, check=check.name, verdict=verdict, pause_ms=pause_ms)
                self._cue(seen.moved_to(allotment.since_ms + after_ms), act)

    def _begin(self, workload: Workload, index: int) -> None:
        run, number = self._run_of(workload.id), workload.attempt
        index = max(0, min(index, len(run.attempts) - 1))
        last, admitted_ms = run.closing(index), workload.admitted_ms or self.now_ms
        # If it is interrupted, it has the same work to do again.
        self._next_attempt[workload.id] = min(index + 1, last)
        if not (run.attempts and run.attempts[last].ending):
            self.guessed.add(workload.id)

        def at_work() -> list[Pod]:
            return workload.staying() if workload.attempt == number else []

        def start(draft: Draft) -> None:
            if workload.attempt == number and workload.pods:
                report_start(draft, list(workload.pods.values()))

        def leave(draft: Draft, exit: Exit, ends: bool) -> None:
            pods = at_work()
            if exit.seats is not None:
                seated = [p for p in pods if seat_of(p.place) in exit.seats]
                pods = seated or pods * ends
            if pods:
                if ends:
                    self._next_attempt[workload.id] = last + 1
                report_finish(draft, pods, exit.exit_code, exit.lost)

        if run.starts_after_ms is not None:
            self._cue(Moment(admitted_ms + run.starts_after_ms), start)
        for exit in run.attempts[index].early_exits if run.attempts else ():
            if (due_ms := admitted_ms + exit.after_ms) >= self.now_ms:
                self._cue(exit.seen.moved_to(due_ms), partial(leave, exit=exit, ends=False))
        if ending := run.ending_of(index):
            due = ending.seen.moved_to(admitted_ms + ending.after_ms)
            self._cue(due, partial(leave, exit=ending, ends=True))

    def _obey(self, ids: Iterable[int], guide: Stop | None, told_ms: int, deadline_ms: int) -> None:
        """With no guide, at once."""

        def live(ids: Iterable[int]) -> list[Pod]:
            return [self.state.pods[id] for id in ids if id in self.state.pods]

        def finish(draft: Draft, ids: list[int]) -> None:
            if pods := live(ids):
                report_finish(draft, pods, KILLED)

        leaving: dict[Moment | None, list[int]] = {}
        for pod in live(ids):
            due = guide.due(seat_of(pod.place), told_ms, deadline_ms) if guide else Moment(told_ms)
            leaving.setdefault(due, []).append(pod.id)
        for due, group in leaving.items():
            if due:
                self._cue(due, partial(finish, ids=group))

    def _cue(self, due: Moment, act: Callable[[Draft], None]) -> None:
        heappush(self._cues, _Cue(due, next(self._numbers), act))
