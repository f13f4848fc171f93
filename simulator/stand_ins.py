"""Stand-ins for the nodes: they read facts, and report on pods that they only pretend to run."""

from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from ..events import facts
from ..events.commits import Commit
from ..events.requests import request_event
from ..projections.cluster.state import Cluster
from ..projections.cluster.workloads import Pod


class Behaviour(NamedTuple):
    runs_for_ms: int | None = None  # in each attempt; None is for ever
    exit_code: int = 0
    stops_after_ms: int = 0


class Errand(NamedTuple):
    """A request that has yet to be given an id. Its `type` lacks the `rota.`."""

    type: str
    data: Any
    behaviour: Behaviour | None = None  # of the workload that it submits


class _Report(NamedTuple):
    due_ms: int
    number: int
    type: str
    workload_id: int
    attempt: int
    pods: tuple[int, ...] | None  # None: all that the attempt then has
    exit_code: int = 0


class StandIns:
    def __init__(self, report_starts: bool = True) -> None:
        self.silent_nodes: set[str] = set()
        self._report_starts = report_starts
        self._announced: dict[str, Behaviour] = {}
        self._behaviours: dict[int, Behaviour] = {}
        self._reports: list[_Report] = []
        self._numbers = count()
        self._postponed: list[_Report] = []  # on silent nodes

    def announce(self, errand: Errand, request_id: str) -> dict[str, Any]:
        """The event to send. What it submits will behave as the errand says."""
        if errand.behaviour:
            self._announced[request_id] = errand.behaviour
        return request_event(errand.type, errand.data, request_id, "rota/simulator")

    def observe(self, state: Cluster, commit: Commit) -> None:
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted):
                self._admitted(state, fact, commit.time_ms)
            elif isinstance(fact, (facts.Stopping, facts.Preempted)) and fact.pods:
                obeys_ms = commit.time_ms + self._behaviour(state, fact.id).stops_after_ms
                self._plan(min(obeys_ms, fact.deadline_ms), "finish", fact.id, 0, fact.pods, 143)
            elif isinstance(fact, facts.Ended):
                self._behaviours.pop(fact.id, None)
            elif fact.asker:
                behaviour = self._announced.pop(fact.asker.request_id or "", None)
                if behaviour and isinstance(fact, facts.Queued):
                    self._behaviours[fact.id] = behaviour

    def _behaviour(self, state: Cluster, id: int) -> Behaviour:
        workload = state.workloads.get(id)
        of_array = self._behaviours.get(workload.spec.id) if workload else None
        return self._behaviours.get(id) or of_array or Behaviour()

    def _admitted(self, state: Cluster, fact: facts.Admitted, time_ms: int) -> None:
        if self._report_starts:
            self._plan(time_ms, "start", fact.id, fact.attempt, tuple(pod.id for pod in fact.pods))
        workload, behaviour = state.workloads.get(fact.id), self._behaviour(state, fact.id)
        if workload and behaviour.runs_for_ms is not None:
            # A pod that an elastic set gains ends with the rest of its attempt.
            done_ms = (workload.admitted_ms or time_ms) + behaviour.runs_for_ms
            self._plan(done_ms, "finish", fact.id, fact.attempt, None, behaviour.exit_code)

    def _plan(
        self,
        due_ms: int,
        type: str,
        id: int,
        attempt: int,
        pods: tuple[int, ...] | None,
        code: int = 0,
    ) -> None:
        heappush(self._reports, _Report(due_ms, next(self._numbers), type, id, attempt, pods, code))

    def hear_again(self, nodes: set[str]) -> None:
        self.silent_nodes -= nodes
        while self._postponed:
            heappush(self._reports, self._postponed.pop())

    def next_due_ms(self, state: Cluster) -> int | None:
        while self._reports and not _pods_of(state, self._reports[0]):
            heappop(self._reports)
        return self._reports[0].due_ms if self._reports else None

    def take_due(self, state: Cluster, now_ms: int) -> list[Errand]:
        errands = []
        while self._reports and self._reports[0].due_ms <= now_ms:
            report = heappop(self._reports)
            pods = _pods_of(state, report)
            heard = [pod for pod in pods if pod.place.node not in self.silent_nodes]
            if len(heard) < len(pods):
                self._postponed.append(report)
            if heard:
                data: dict[str, object] = {
                    "name": heard[0].subject,
                    "pods": [pod.id for pod in heard],
                }
                if report.exit_code:
                    data["exitCode"] = report.exit_code
                errands.append(Errand(f"workload.{report.type}", data))
        return errands


def _pods_of(state: Cluster, report: _Report) -> list[Pod]:
    if report.pods is not None:
        return [state.pods[id] for id in report.pods if id in state.pods]
    workload = state.workloads.get(report.workload_id)
    return list(workload.pods.values()) if workload and workload.attempt == report.attempt else []
