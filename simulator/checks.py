"""What must hold of admission checks. It keeps its own count, from the facts."""

from dataclasses import dataclass, field

from ..events import facts
from ..projections.cluster.state import Cluster
from .violation import Violation


@dataclass(slots=True)
class _Asked:
    fact: facts.Allotted
    ready: set[str] = field(default_factory=set)
    holds: bool = True


class Allotments:
    def __init__(self) -> None:
        self._latest: dict[int, _Asked] = {}  # by workload; kept while an admission may yet land

    def __contains__(self, workload_id: int) -> bool:
        return workload_id in self._latest and self._latest[workload_id].holds

    def follow(self, state: Cluster, fact: facts.Fact) -> list[int]:
        """Gives the pods that stop holding room as an allotment's with this fact."""
        if isinstance(fact, facts.Allotted):
            if fact.id in self:
                raise Violation(f"{fact.subject} has two allotments")
            # One that lands after an end or a cancel holds nothing.
            if fact.id in state.agenda.in_checks:
                self._latest[fact.id] = _Asked(fact)
            return []
        asked = self._latest.get(fact.id) if isinstance(fact, facts.WorkloadFact) else None
        if isinstance(fact, facts.Admitted) and (fact.allotment or fact.id in self):
            _check_is_cleared(asked, fact)
        if not (asked and asked.holds):
            return []
        pods = [pod.id for pod in asked.fact.pods]
        if isinstance(fact, facts.Checked) and fact.allotment == asked.fact.allotment:
            if fact.check in asked.ready:
                raise Violation(f"the check {fact.check} of {fact.subject} is answered after ready")
            if fact.answer == "ready":
                asked.ready.add(fact.check)
        elif isinstance(fact, facts.Started | facts.Stopping | facts.Released):
            if not set(fact.pods).isdisjoint(pods):
                raise Violation(f"a {fact.type} names pods of {fact.subject} before its admission")
        elif isinstance(fact, facts.Admitted | facts.Unallotted | facts.Ended):
            asked.holds = False
            if isinstance(fact, facts.Admitted) or asked.ready != set(asked.fact.checks):
                del self._latest[fact.id]
            return pods
        return []


def _check_is_cleared(asked: _Asked | None, fact: facts.Admitted) -> None:
    if asked is None or (asked.fact.allotment, asked.fact.pods) != (fact.allotment, fact.pods):
        raise Violation(f"{fact.subject} is admitted to other room than was checked")
    if awaited := set(asked.fact.checks) - asked.ready:
        raise Violation(f"{fact.subject} is admitted before the check {min(awaited)} is ready")


def check_asks_all(state: Cluster, fact: facts.Admitted | facts.Allotted) -> None:
    """A gang that takes room names each check of its queue that goes for its flavors."""
    workload, leaf = state.workloads.get(fact.id), state.config.leaf(fact.queue)
    if workload and leaf and workload.gang is fact.pods:
        flavors = {flavor for pod in fact.pods for flavor in pod.flavors.values()}
        for check in leaf.checks:
            if check.name not in fact.checks and not flavors.isdisjoint(check.flavors or flavors):
                raise Violation(f"{fact.subject} is let past the check {check.name}")
