"""How long workloads are likely to run, by their owners' earlier ones. No decision goes by it."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from ...events.commits import Commit
from ...events.facts import Admitted
from ...events.quantities import Amounts
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..policy.draft import Draft
from .lookahead import Lookahead, OutOfTime
from .rehearsal import report_finish

_RECALLED = 20_000  # of the cluster's latest endings
_RECALLED_PER_USER = 100
_COMPARED = 5  # of those, the latest that are most like a workload


class _Run(NamedTuple):
    lasted_ms: int
    limit_ms: int | None
    resources: Amounts | None


class RunTimes:
    """It learns from the endings that the state remembers anyway, and only when it is asked."""

    def __init__(self, state: Cluster) -> None:
        self._runs: dict[str, list[_Run]] = defaultdict(list)  # by user, the latest first
        for ended in islice(reversed(state.ended.values()), _RECALLED):
            if ended.admitted_ms is not None and ended.reason in (None, "Error", "TimeLimit"):
                runs = self._runs[f"{ended.subject.partition('/')[0]}/{ended.owner}"]
                if len(runs) < _RECALLED_PER_USER:
                    lasted_ms = ended.ended_ms - ended.admitted_ms
                    runs.append(_Run(lasted_ms, ended.time_limit_ms, ended.resources))

    def __bool__(self) -> bool:
        return bool(self._runs)

    def likely_ms(self, workload: Workload, age_ms: int) -> int | None:
        """Of an attempt that has run for so long already. None: only its time limit says."""
        runs, limit_ms = self._runs.get(workload.tenant.user, []), workload.limit_in_force_ms
        longer = [run for run in runs if run.lasted_ms > age_ms]
        as_limited = [run for run in longer if run.limit_ms == limit_ms]
        resources = workload.resources
        alike = [run for run in as_limited if run.resources == resources] or as_limited
        if alike:
            return median_low(run.lasted_ms for run in alike[:_COMPARED])
        # With nothing else to go by, it is as likely to be in its first half as in its second.
        return 2 * age_ms if age_ms and limit_ms is None else None


class _LikelyLookahead(Lookahead):
    """The deciders still go by time limits. Only the pods end sooner."""

    def __init__(self, state: Cluster, now_ms: int, cpu_s: float, run_times: RunTimes) -> None:
        super().__init__(state, now_ms, cpu_s)
        self._run_times = run_times
        self._ends: list[tuple[int, int, int]] = []  # when, the workload, and its attempt
        for workload in state.workloads.values():
            if workload.phase != "Pending":
                self._foresee(workload)

    def _foresee(self, workload: Workload) -> None:
        began_ms = workload.admitted_ms or self.now_ms
        if lasts_ms := self._run_times.likely_ms(workload, self.now_ms - began_ms):
            heappush(self._ends, (began_ms + lasts_ms, workload.id, workload.attempt))

    def report(self, draft: Draft) -> None:
        super().report(draft)
        while self._ends and self._ends[0][0] <= self.now_ms:
            _, id, attempt = heappop(self._ends)
            workload = self.state.workloads.get(id)
            if workload and workload.attempt == attempt and (pods := workload.staying()):
                report_finish(draft, pods)

    def next_report_ms(self) -> int | None:
        times = (super().next_report_ms(), self._ends[0][0] if self._ends else None)
        return min((time for time in times if time is not None), default=None)

    def observe(self, commit: Commit) -> None:
        super().observe(commit)
        for fact in commit.facts:
            if isinstance(fact, Admitted) and self.state.workloads[fact.id].gang is fact.pods:
                self._foresee(self.state.workloads[fact.id])


def likely_start_ms(state: Cluster, now_ms: int, workload: Workload, cpu_s: float) -> int | None:
    """None if no workload has run to its end yet, or if that gives no start either."""
    if not (run_times := RunTimes(state)):
        return None
    with state.trial():
        try:
            ahead = _LikelyLookahead(state, now_ms, cpu_s, run_times)
            return ahead.run_until_admitted(workload.id)
        except OutOfTime:
            return None
