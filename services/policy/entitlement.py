"""A borrower keeps out of room that a waiting workload is entitled to reclaim."""

from dataclasses import dataclass
from operator import itemgetter

from ...projections.cluster.cache import cached
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from .asks import Ask
from .backfill import Backfill
from .forecast import Forecast, promised
from .guarantees import borrows, is_within, may_be_within, owed_leaves
from .order import Usage
from .preemption import reclaim
from .preemption.claimants import Planner, claimants
from .preemption.verdict import Plan
from .quota import Demand, demand_of

Key = tuple[int, int, str]  # urgency, id and pod set


@dataclass(slots=True, eq=False)
class Entitlement:
    ask: Ask
    plan: Plan
    within_at: TreeQueue  # the lowest queue whose guarantee it rests on


class Entitlements:
    """Each is worked out when it first matters, and then stands for the rest of the decision."""

    def __init__(self, state: Cluster, now_ms: int, backfill: Backfill) -> None:
        self._state, self._now_ms, self._backfill = state, now_ms, backfill
        self._waiting: dict[TreeQueue, dict[Key, Ask]] = {}
        self._found: dict[Key, Entitlement | None] = {}

    def may_bind(self, ask: Ask, demand: Demand) -> bool:
        """Only a borrower is bound, and only while another leaf has work."""
        state = self._state
        return len(state.lines.heads) > 1 and borrows(state.ledger, ask, demand)

    def against(self, ask: Ask, demand: Demand) -> tuple[Entitlement, ...]:
        """Those of the workloads that would reclaim from this one."""
        leaf, lines, ledger = ask.line.leaf, self._state.lines, promised(self._state).ledger
        # Nobody outside a queue whose guarantee it is within could evict it.
        within_at = None if ask.line.over_budget else _within_at(ledger, leaf, demand)
        waiting = self._waiting_under(within_at or leaf.path[-1], ledger)
        entitled = []
        for key, (workload, line, _) in list(waiting.items()):
            if line.leaf is not leaf and reclaim.reaches(line, ask.line.priority):
                still_waits = line in lines.of(workload.id)
                if still_waits and key not in self._found:
                    self._found[key] = self._entitlement(waiting[key])
                if not (still_waits and (found := self._found[key])):
                    del waiting[key]
                elif found.within_at not in leaf.path:
                    entitled.append(found)
        return tuple(entitled)

    def _waiting_under(self, queue: TreeQueue, ledger: Ledger) -> dict[Key, Ask]:
        """Those that may be within a guarantee somewhere below the queue, most urgent first."""
        if queue not in self._waiting:
            state = self._state
            usage = Usage(ledger, state.past_usage, self._now_ms)
            waiting = [
                ((-ask.line.priority, ask.workload.id, ask.line.shape[0].pod_set), ask)
                for leaf in owed_leaves(state, ledger)
                if queue in leaf.path and leaf.rights.reclaim != "never"
                for ask in claimants(state, usage, leaf)
                if may_be_within(ledger, ask.terms, below=queue)
            ]
            self._waiting[queue] = dict(sorted(waiting, key=itemgetter(0)))
        return self._waiting[queue]

    def _entitlement(self, ask: Ask) -> Entitlement | None:
        forecast, leaf = promised(self._state), ask.line.leaf
        plan = Planner(forecast, self._now_ms, patient=True).plan(ask)
        if not (plan and self._backfill.leaves_enough(ask, plan.places, plan.pods)):
            return None
        within_at = _within_at(forecast.ledger, leaf, demand_of(forecast.ledger, leaf, plan.places))
        # It may be within its guarantee in what it lacks, and in nothing else.
        if within_at or any(eviction.rule == "reclaim" for eviction in plan.evictions):
            return Entitlement(ask, plan, within_at or leaf)
        return None


@cached
def after_reclaiming(forecast: Forecast, entitled: tuple[Entitlement, ...]) -> Forecast:
    after = forecast.fork()
    for each in entitled:
        after.remove(each.plan.pods)
        after.admit(each.ask, each.plan.places)
    return after


def _within_at(ledger: Ledger, leaf: TreeQueue, demand: Demand) -> TreeQueue | None:
    return next((queue for queue in leaf.path[:-1] if is_within(ledger, queue, demand)), None)
