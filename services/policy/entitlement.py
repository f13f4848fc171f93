"""A borrower keeps out of room that a waiting workload is entitled to reclaim."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from ...projections.cluster.cache import cached
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from .asks import Ask
from .backfill import Backfill
from .forecast import Forecast, promised
from .guarantees import borrows, is_within, leaves_owed_enough, may_be_within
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
    victims: frozenset[int]  # the ids of the plan's pods


class _Candidate:
    """Work that may be within a guarantee. Whether it is entitled is judged on demand."""

    def __init__(self, ask: Ask, judge: Callable[[Ask], Entitlement | None]) -> None:
        self.workload, self.line, self.leaf = ask.workload, ask.line, ask.line.leaf
        self._judge = partial(judge, ask)

    @cached_property
    def entitlement(self) -> Entitlement | None:
        return self._judge()


class Entitlements:
    """Each is worked out when it first matters, and then stands for the rest of the decision."""

    def __init__(self, state: Cluster, now_ms: int, backfill: Backfill) -> None:
        self._state, self._now_ms, self._backfill = state, now_ms, backfill
        self._candidates: dict[TreeQueue, list[_Candidate]] = {}
        self._reaching: dict[tuple[TreeQueue, int], list[_Candidate]] = {}
        self._found: dict[Key, Entitlement | None] = {}

    def changed(self) -> None:
        """Some may no longer wait."""
        self._reaching.clear()

    def may_bind(self, ask: Ask, demand: Demand) -> bool:
        """Only a borrower is bound, and only while another leaf has work."""
        state = self._state
        return len(state.lines.heads) > 1 and borrows(state.ledger, ask, demand)

    def against(self, ask: Ask, demand: Demand) -> list[Entitlement]:
        """Those of the workloads that would reclaim from this one."""
        leaf, ledger = ask.line.leaf, promised(self._state).ledger
        # Nobody outside a queue whose guarantee it is within could evict it.
        within_at = None if ask.line.over_budget else _within_at(ledger, leaf, demand)
        return [
            found
            for each in self._still_reaching(within_at or leaf.path[-1], ask.line.priority)
            if each.leaf is not leaf and (found := each.entitlement)
            if found.within_at not in leaf.path
        ]

    def _still_reaching(self, queue: TreeQueue, priority: int) -> list[_Candidate]:
        """Those below the queue that still wait, and may reclaim from work of this priority."""
        if (queue, priority) not in self._reaching:
            lines = self._state.lines
            self._reaching[queue, priority] = [
                each
                for each in self._candidates_under(queue)
                if each.line in lines.of(each.workload.id) and reclaim.reaches(each.line, priority)
            ]
        return self._reaching[queue, priority]

    def _candidates_under(self, queue: TreeQueue) -> list[_Candidate]:
        """Those that may be within a guarantee somewhere below the queue, most urgent first."""
        if queue not in self._candidates:
            state, ledger = self._state, promised(self._state).ledger
            usage = Usage(ledger, state.past_usage, self._now_ms)
            asks = [
                ask
                for leaf in leaves_owed_enough(state, ledger)
                if queue in leaf.path and leaf.rights.reclaim != "never"
                for ask in claimants(state, usage, leaf)
                if may_be_within(ledger, ask.terms, below=queue)
            ]
            self._candidates[queue] = [
                _Candidate(ask, self._judge_once) for ask in sorted(asks, key=_key)
            ]
        return self._candidates[queue]

    def _judge_once(self, ask: Ask) -> Entitlement | None:
        if (key := _key(ask)) not in self._found:
            self._found[key] = self._entitlement(ask)
        return self._found[key]

    def _entitlement(self, ask: Ask) -> Entitlement | None:
        forecast, leaf = promised(self._state), ask.line.leaf
        plan = Planner(forecast, self._now_ms, patient=True).plan(ask)
        if not (plan and self._backfill.leaves_enough(ask, plan.places, plan.pods)):
            return None
        within_at = _within_at(forecast.ledger, leaf, demand_of(forecast.ledger, leaf, plan.places))
        # It may be within its guarantee in what it lacks, and in nothing else.
        if within_at or any(eviction.rule == "reclaim" for eviction in plan.evictions):
            return Entitlement(ask, plan, within_at or leaf, frozenset(p.id for p in plan.pods))
        return None


def after_reclaiming(forecast: Forecast, entitled: list[Entitlement]) -> Forecast:
    """With their victims gone, and each of them in its room."""
    return _reclaiming(forecast).by(set(entitled))


class _Reclaiming:
    """One borrower faces nearly the same entitled as the last, so only the difference is made."""

    def __init__(self, before: Forecast) -> None:
        self._before = self._after = before
        self._entitled: set[Entitlement] = set()

    def by(self, entitled: set[Entitlement]) -> Forecast:
        if entitled != self._entitled:
            after, pods = self._after.fork(), self._before.state.pods
            gone = self._before.gone.union(*[each.victims for each in entitled])
            after.restore([pods[id] for id in after.gone - gone])
            after.remove([pods[id] for id in gone - after.gone])
            for each in self._entitled ^ entitled:
                after.admit(each.ask, each.plan.places, 1 if each in entitled else -1)
            self._after, self._entitled = after, entitled
        return self._after


@cached
def _reclaiming(forecast: Forecast) -> _Reclaiming:
    return _Reclaiming(forecast)


def _key(ask: Ask) -> Key:
    return -ask.line.priority, ask.workload.id, ask.line.shape[0].pod_set


def _within_at(ledger: Ledger, leaf: TreeQueue, demand: Demand) -> TreeQueue | None:
    return next((queue for queue in leaf.path[:-1] if is_within(ledger, queue, demand)), None)
