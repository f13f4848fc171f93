"""The future in which nothing arrives, and every job runs to its time limit and succeeds."""

from collections.abc import Callable
from time import thread_time

from ...events import limits
from ...events.commits import Commit
from ...events.facts import Admitted, Fact
from ...projections.cluster.state import Cluster
from ..policy.draft import Draft
from ..queues.stops import by_workload
from .rehearsal import Rehearsal, answer_check, report_finish, report_start


class OutOfTime(Exception):
    """Nothing is known of `Lookahead.now_ms` and after."""


class Lookahead(Rehearsal):
    """Pods obey a stop at once. Those that have yet to obey one take until its deadline."""

    passes_checks = True  # at once

    def __init__(self, state: Cluster, now_ms: int, cpu_s: float) -> None:
        super().__init__(state, now_ms)
        self.facts: list[Fact] = []
        self.admitted_ms: dict[int, int] = {}
        """When each workload first gets pods."""
        self._give_up_s = thread_time() + cpu_s
        self._lingering = {
            id: pod.stop.deadline_ms for id, pod in state.agenda.stopping.items() if pod.stop
        }
        self._starting = list(state.pods)

    def run_until_admitted(self, id: int, before_ms: int | None = None) -> int | None:
        """None if it ends first, or if nothing more happens before that time."""
        self._run_until(lambda: id in self.admitted_ms or id not in self.state.workloads, before_ms)
        return self.admitted_ms.get(id)

    def admits_anything(self) -> bool:
        self._run_until(lambda: bool(self.admitted_ms))
        return bool(self.admitted_ms)

    def _run_until(self, reached: Callable[[], bool], before_ms: int | None = None) -> None:
        before_ms = before_ms or self._horizon_ms()
        self.come_to_rest()
        while not reached() and self.step(before_ms):
            pass

    def _horizon_ms(self) -> int | None:
        """With a budget or a weekly window, something always happens next."""
        config = self.state.config
        if not (config.has_budgets or any(each.repeat for each in config.windows.values())):
            return None
        known = (each.ends_ms or each.backoff_until_ms for each in self.state.workloads.values())
        return max([self.now_ms, *filter(None, known)]) + limits.CALENDAR_AHEAD_MS

    def report(self, draft: Draft) -> None:
        if thread_time() >= self._give_up_s:
            raise OutOfTime
        state, now_ms = self.state, self.now_ms
        if state.dependents:  # a start matters only to what waits for it
            pods = (state.pods.get(id) for id in self._starting)
            for group in by_workload(pod for pod in pods if pod and pod.started_ms is None):
                report_start(draft, group)
        self._starting = []
        for _, checked in sorted(state.agenda.in_checks.items()) if self.passes_checks else ():
            for check in checked.allotment.awaited if checked.allotment else ():
                answer_check(draft, checked, check.name, "ready")
        for id in state.agenda.due(now_ms):
            if (workload := state.workloads.get(id)) and workload.pods:
                report_finish(draft, list(workload.pods.values()))
        stopping = state.agenda.stopping.values()
        for group in by_workload(p for p in stopping if self._lingering.get(p.id, 0) <= now_ms):
            report_finish(draft, group)

    def next_report_ms(self) -> int | None:
        stopping = self.state.agenda.stopping
        return min((self._lingering[id] for id in stopping if id in self._lingering), default=None)

    def observe(self, commit: Commit) -> None:
        self.facts += commit.facts
        for fact in commit.facts:
            if isinstance(fact, Admitted):
                self.admitted_ms.setdefault(fact.id, commit.time_ms)
                self._starting += [pod.id for pod in fact.pods]
