"""A borrower does not take room that a waiting workload is entitled to reclaim."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Line
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from .fit import Ask
from .order.usage import Usage
from .preemption.claimants import Planner, claimants, is_owed_anything, may_be_within
from .preemption.verdict import Plan
from .prospect import Prospect
from .quota import Demand, demand_of, is_within


class Entitlement(NamedTuple):
    ask: Ask
    plan: Plan
    within_at: TreeQueue | None  # the lowest queue whose guarantee it rests on


class Entitlements:
    """What the waiting workloads would reclaim. Each is worked out once, when it first matters."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self._state, self._now_ms = state, now_ms
        self._waiting: dict[TreeQueue, list[Ask]] = {}
        self._plans: dict[tuple[int, Line], Entitlement | None] = {}
        self._guards: dict[tuple[object, ...], Prospect] = {}

    def _waiting_under(self, queue: TreeQueue, ledger: Ledger) -> list[Ask]:
        """Those that may be within a guarantee somewhere below the queue, most urgent first."""
        if queue not in self._waiting:
            state = self._state
            usage = Usage(ledger, state.past_usage, self._now_ms)
            waiting = [
                (head[:3], ask)
                for leaf in state.lines.heads
                if queue in leaf.path and leaf.rights.reclaim != "never"
                if is_owed_anything(ledger, leaf)
                for head, ask in claimants(state, usage, leaf)
                if may_be_within(ledger, ask, below=queue)
            ]
            self._waiting[queue] = [ask for _, ask in sorted(waiting, key=itemgetter(0))]
        return self._waiting[queue]

    def against(
        self, ask: Ask, demand: Demand, promised: Prospect, usable: Callable[[Ask, Plan], bool]
    ) -> tuple[list[Ask], Prospect | None]:
        """Who would reclaim from this ask, and the cluster once they have."""
        # Nobody outside a queue whose guarantee it is within could evict it.
        scope = _lowest_within(promised.ledger, ask.leaf, demand) or ask.leaf.path[-1]
        entitled: dict[int, Entitlement] = {}
        for number, other in enumerate(self._waiting_under(scope, promised.ledger)):
            id = other.workload.id
            if _could_evict(other, ask) and other.line in self._state.lines.of(id):
                if (id, other.line) not in self._plans:
                    self._plans[id, other.line] = self._plan(other, promised, usable)
                found = self._plans[id, other.line]
                if found and found.within_at and found.within_at not in ask.leaf.path:
                    entitled[number] = found
        if not entitled:
            return [], None
        key = (promised, scope, *entitled)
        if key not in self._guards:
            guard = promised.fork()
            for other, plan, _ in entitled.values():
                guard.remove(pod for eviction in plan.evictions for pod in eviction.victim.pods)
                for place in plan.places:
                    guard.ledger.add(other.leaf, other.workload.holder, place)
            self._guards[key] = guard
        return [found.ask for found in entitled.values()], self._guards[key]

    def _plan(
        self, ask: Ask, promised: Prospect, usable: Callable[[Ask, Plan], bool]
    ) -> Entitlement | None:
        planner = Planner(self._state, self._now_ms, promised, patient=True)
        plan = planner.plan(list(ask.in_each_flavor()))
        if not (plan and usable(ask, plan)):
            return None
        demand = demand_of(promised.ledger, ask.leaf, plan.places)
        within_at = _lowest_within(promised.ledger, ask.leaf, demand)
        # It may be within in what it lacks, and in nothing else.
        reclaims = any(eviction.rule == "reclaim" for eviction in plan.evictions)
        return Entitlement(ask, plan, within_at or (ask.leaf if reclaims else None))


def _lowest_within(ledger: Ledger, leaf: TreeQueue, demand: Demand) -> TreeQueue | None:
    return next((queue for queue in leaf.path[:-1] if is_within(ledger, queue, demand)), None)


def _could_evict(waiting: Ask, ask: Ask) -> bool:
    if waiting.leaf is ask.leaf:
        return False
    return waiting.leaf.rights.reclaim == "any" or ask.workload.priority < waiting.workload.priority
