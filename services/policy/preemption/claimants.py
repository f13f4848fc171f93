"""Which waiting work may try to make room, and in which flavors."""

from collections.abc import Container, Iterator

from ....projections.cluster.state import Cluster
from ....projections.cluster.tree import TreeQueue
from ..asks import Ask, Terms, ask_of
from ..claims import claims_of, claims_wanted
from ..fit import Fit, never_fits
from ..forecast import Forecast
from ..leaf_order import heads_in_turn
from ..limits import limit_reached, max_per_user
from ..order import Usage
from ..strict_fifo import within_reach
from .brakes import may_evict_from_ms
from .search import search
from .verdict import Plan
from .victims import Claim


def claimants(
    state: Cluster, usage: Usage, leaf: TreeQueue, given_up: Container[tuple[int, str]] = ()
) -> Iterator[Ask]:
    """In turn, and without those `given_up` on, by id and pod set."""
    unclaimed = (
        head
        for head in heads_in_turn(state, usage, leaf)
        if len(claims_of(state, head.workload, head.line)) < claims_wanted(head.workload, head.line)
    )
    for _, id, pod_set, line, workload in within_reach(state, usage, leaf, unclaimed):
        if (id, pod_set) not in given_up and not line.over_budget:
            ask = ask_of(state, workload, line, usage.now_ms, counting_reserved=True).at_least()
            if not (never_fits(state, ask) or limit_reached(usage.ledger, ask)):
                yield ask


class Planner:
    """Plans for claimants in one forecast, and learns when trying again could help."""

    def __init__(self, forecast: Forecast, now_ms: int, patient: bool = False) -> None:
        self._forecast, self._now_ms, self._patient = forecast, now_ms, patient
        self.retry_times_ms: list[int] = []

    def has_waited(self, ask: Ask) -> bool:
        if (ready_ms := may_evict_from_ms(ask)) > self._now_ms:
            self.retry_times_ms.append(ready_ms)
        return ready_ms <= self._now_ms

    def plan(self, ask: Ask, rather_than: Fit | None = None) -> Plan | None:
        """In the first flavor where only other queues lose, else in the first that works.

        With `rather_than`, only in flavors that come before those of that free room.
        """
        terms, leaf, fallback = ask.terms, ask.line.leaf, None
        last = terms.rank(terms.in_flavors_of(rather_than.places)) if rather_than else None
        for choice in terms.in_each_flavor(lambda part: self._plan_in(ask, part)):
            if last and terms.rank(choice) >= last:
                break
            if plan := self._plan_in(ask, choice):
                spares_its_own = all(e.victim.leaf is not leaf for e in plan.evictions)
                if spares_its_own or leaf.manifest.when_can_preempt == "stop":
                    return plan
                fallback = fallback or plan
        return fallback

    def _plan_in(self, ask: Ask, choice: Terms) -> Plan | None:
        demand = choice.demand()
        if max_per_user(self._forecast.ledger, choice, demand):
            return None
        ask = Ask(ask.workload, ask.line, choice)
        claim = Claim(self._forecast.state, self._now_ms, ask, demand, self._patient)
        plan = search(claim, self._forecast)
        self.retry_times_ms += [claim.retry_at_ms] if claim.retry_at_ms else []
        return plan
