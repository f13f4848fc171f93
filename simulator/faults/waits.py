"""Each attempt keeps to its `notBefore`, `deadline`, `after` and `singleton`."""

from dataclasses import replace

from ...events import facts
from ...events.commits import Commit
from ...projections.cluster.dependencies import is_met
from ...projections.cluster.namesakes import name_of
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..invariants import Violation


class Waits:
    """An observer. It works each answer out afresh, and not from what the fold has noted."""

    def __init__(self) -> None:
        self._live_before: dict[int, Workload] = {}
        self._latest_ms = 0  # by any writer's clock

    def observe(self, state: Cluster, commit: Commit) -> None:
        self._latest_ms = max(self._latest_ms, commit.time_ms)
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted):
                workload = state.workloads.get(fact.id)
                if workload and workload.gang is fact.pods:
                    if self._latest_ms < (workload.spec.not_before_ms or 0):
                        raise Violation(f"{fact.subject} starts before its notBefore")
                    _check_start(state, workload, commit.time_ms)
            elif isinstance(fact, facts.Ended) and fact.reason == "Dependency":
                workload = self._live_before.get(fact.id)
                if workload and _is_after_met(state, workload) is not False:
                    raise Violation(f"{fact.subject} is cancelled, and its `after` could be met")
        self._live_before = dict(state.workloads)
        for workload in state.workloads.values():
            if workload.is_awaiting and not workload.unmet and not _must_wait(state, workload):
                raise Violation(f"{workload.subject} waits, and for nothing")


def _check_start(state: Cluster, workload: Workload, time_ms: int) -> None:
    spec, name = workload.spec, workload.subject
    if spec.deadline_ms:
        limit_ms = 0 if workload.limit_updated_at else spec.time_limit_ms or 0
        if time_ms + limit_ms >= spec.deadline_ms:
            raise Violation(f"{name} starts too late for its deadline")
        if not workload.ends_ms or workload.ends_ms > spec.deadline_ms:
            raise Violation(f"{name} may run past its deadline")
    if _must_wait(state, workload):
        raise Violation(f"{name} starts before what it must wait for")


def _must_wait(state: Cluster, workload: Workload) -> bool:
    earlier = (other for other in state.workloads.values() if other.id < workload.id)
    if workload.spec.singleton and name_of(workload) in map(name_of, earlier):
        return True
    return not _is_after_met(state, workload)


def _is_after_met(state: Cluster, workload: Workload) -> bool | None:
    answers = []
    for each in workload.spec.after:
        own = each.members and state.find(f"{workload.namespace}/{each.id}_{workload.index}")
        answers.append(is_met(state, replace(each, id=own.id) if own else each))
    decisive = workload.spec.any_of  # one True settles an any-of, and one False all others
    if decisive in answers:
        return decisive
    return None if None in answers else not decisive
