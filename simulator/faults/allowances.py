"""Each attempt keeps to its budgets and to `maxPriority`, and only guests are evicted as such."""

from ...events import facts
from ...events.commits import Commit
from ...projections.cluster.spending import SPENT, budget_at, budgets_of
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..invariants import Violation


class Allowances:
    """An observer. It goes by the facts and the config, and not by the lines."""

    def __init__(self) -> None:
        self._claimants: set[int] = set()  # that have evicted, and so start whatever is spent
        self._guests: set[tuple[int, int]] = set()  # each with its host
        self._over_budget: set[int] = set()
        self._last_change = 0

    def observe(self, state: Cluster, commit: Commit) -> None:
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted | facts.Allotted):
                self._guests.update((fact.id, host) for host in fact.guest_of)
                self._over_budget.update([fact.id] * fact.over_budget)
                workload = state.workloads.get(fact.id)
                is_new = isinstance(fact, facts.Allotted) or not fact.allotment
                if workload and is_new and self._last_change <= commit.basis:
                    self._check_taking(state, workload, fact)
            elif isinstance(fact, facts.Preempted):
                self._claimants.add(fact.claimant_id)
                self._check_victim(fact)
        if commit.writer == "queues":
            if commit.basis == commit.position - 1:
                _check_marks(state, commit.time_ms)
            self._last_change = commit.position

    def _check_taking(
        self, state: Cluster, workload: Workload, fact: facts.Admitted | facts.Allotted
    ) -> None:
        leaf, name = state.config.home(fact.queue), fact.subject
        is_gang = len(workload.pods) == len(fact.pods)
        is_exempt = workload.beyond_cap or workload.placed_by_admin or not is_gang
        if leaf.is_above_cap(workload.priority) and not is_exempt:
            raise Violation(f"{name} starts with a priority above its cap")
        if fact.guest_of and not (workload.spec.requeue and leaf.backfill == "evictable"):
            raise Violation(f"{name} is a guest, and may not be evicted")
        held = {resource for pod in fact.pods for resource in pod.resources}
        for key, budget in budgets_of(leaf, workload.tenant.user, held):
            may_overspend = (
                fact.over_budget if budget.when_spent == "borrow" else fact.id in self._claimants
            )
            if state.budget_marks.get(key) == SPENT and not may_overspend:
                raise Violation(f"{name} starts on a budget that is spent")

    def _check_victim(self, fact: facts.Preempted) -> None:
        if fact.rule == "backfill" and (fact.id, fact.claimant_id) not in self._guests:
            raise Violation(f"{fact.subject} is evicted as a guest, and was none")
        if fact.rule == "budget" and fact.id not in self._over_budget:
            raise Violation(f"{fact.subject} is evicted for its budget, and began within it")


def _check_marks(state: Cluster, now_ms: int) -> None:
    for key, meter in state.meters.items():
        budget = budget_at(state.config, key)
        is_spent = budget and meter.at(now_ms, budget).spent >= budget.amount(key[2])
        if is_spent != (state.budget_marks.get(key) == SPENT):
            raise Violation(f"the mark of a budget of {key[0]} is not what has been spent")
