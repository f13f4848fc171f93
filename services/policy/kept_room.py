"""Whether work may start now: it fits, and takes no room that is kept for another.

Room is kept for claimants, for reservations, and for those entitled to reclaim it. Each of these is
a forecast of the cluster, and the work must fit in all of them as well as in the present.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...projections.cluster.cache import cached
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Reservation, Workload
from .asks import Ask, Terms
from .backfill import Backfill, without_hosts
from .claims import claims, claims_of
from .entitlement import Entitlements, after_reclaiming
from .fit import Fit, fit, fit_at, never_fits
from .forecast import Forecast, promised, supply_in
from .guarantees import exceeds, is_within
from .limits import limit_reached
from .preemption.claimants import Planner


class Behind(NamedTuple):
    """It fits, but in room that is kept for these. Itself among them: it will preempt instead."""

    workloads: list[Workload]


class KeptRoom:
    """Make one for each decision, and call `changed` after each fact that is tried."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self._state, self._now_ms = state, now_ms
        self.backfill = Backfill(state, now_ms)
        self.entitlements = Entitlements(state, now_ms, self.backfill)

    def changed(self, leaf: TreeQueue) -> None:
        self.backfill.changed(leaf)
        self.entitlements.changed()

    def room_for(self, ask: Ask, heeds_entitled: bool = True) -> Fit | Behind | None:
        """None if it does not fit even now."""
        room = beyond_claims(self._state, ask)
        if not isinstance(room, Fit) or claims_of(self._state, ask.workload, ask.line):
            return room
        found = self._giving_way(ask, room, heeds_entitled)
        if isinstance(found, Behind):
            found = (
                self._within_guarantee(ask) or self._as_guest(ask, room, heeds_entitled) or found
            )
        if isinstance(found, Fit) and self._preempts_instead(ask, found):
            return Behind([ask.workload])
        return found

    def _giving_way(
        self, ask: Ask, room: Fit, heeds_entitled: bool = True, as_guest: bool = False
    ) -> Fit | Behind:
        state = self._state
        ledgers = [state.ledger, _with_claims(state)] if claims(state) else [state.ledger]
        heeded: list[Workload] = []
        # What it must leave room for depends on the flavor, which may change as it gives way.
        while True:
            known = len(ledgers)
            for forecast in self._forecasts(ask, room, heeded, heeds_entitled, as_guest):
                if not supply_in(forecast).covers(ask.line.least):
                    return Behind(heeded)
                ledgers.append(forecast.ledger)
            if len(ledgers) == known:
                return room
            found = fit(ledgers, ask.terms)
            if found is None:
                return Behind(heeded)
            room = found

    def _forecasts(
        self, ask: Ask, room: Fit, heeded: list[Workload], heeds_entitled: bool, as_guest: bool
    ) -> Iterator[Forecast]:
        """Those that it must fit in for workloads not yet `heeded`, which it adds there."""
        binding = self.backfill.binding(ask, room.demand)
        if as_guest:
            binding = without_hosts(binding, ask.workload, ask.line)
        if new := [each.ask.workload for each in binding if each.ask.workload not in heeded]:
            heeded += new
            yield from self.backfill.forecasts(binding)
        if heeds_entitled and self.entitlements.may_bind(ask, room.demand):
            entitled, known = self.entitlements.against(ask, room.demand), set(heeded)
            if new := [each.ask.workload for each in entitled if each.ask.workload not in known]:
                heeded += new
                yield after_reclaiming(promised(self._state), entitled)

    def _within_guarantee(self, ask: Ask) -> Fit | None:
        """Less holds back work that does not borrow: in a later flavor, or with fewest pods."""
        state, leaf = self._state, ask.line.leaf

        def could_work(part: Terms) -> bool:
            return not exceeds(state.ledger, leaf, part.demand()) and bool(_fit_now(state, part))

        for terms in ask.terms.at_least().in_each_flavor(could_work):
            if terms is not ask.terms and is_within(state.ledger, leaf, terms.demand()):
                room = beyond_claims(state, choice := ask._replace(terms=terms))
                room = self._giving_way(choice, room) if isinstance(room, Fit) else None
                if isinstance(room, Fit):
                    return room
        return None

    def _as_guest(self, ask: Ask, room: Fit, heeds_entitled: bool) -> Fit | None:
        found = ask.line.may_be_guest and self._giving_way(ask, room, heeds_entitled, as_guest=True)
        if not isinstance(found, Fit):
            return None
        binding = self.backfill.binding(ask, found.demand)
        others = without_hosts(binding, ask.workload, ask.line)
        return found._replace(guest_of=tuple(r.ask.workload.id for r in binding if r not in others))

    def _preempts_instead(self, ask: Ask, room: Fit) -> bool:
        """`whenCanPreempt: stop`: an earlier flavor can be had by evicting."""
        if ask.line.leaf.manifest.when_can_preempt != "stop":
            return False
        if ask.line.over_budget:
            return False
        least, planner = ask.at_least(), Planner(promised(self._state), self._now_ms)
        plan = planner.has_waited(least) and planner.plan(least, rather_than=room)
        return bool(
            plan and plan.evictions and self.backfill.leaves_enough(least, plan.places, plan.pods)
        )


def beyond_claims(state: Cluster, ask: Ask) -> Fit | Behind | None:
    """Where it fits now, and takes nothing that another claimant counts on."""
    if own := claims_of(state, ask.workload, ask.line):
        return _take_claimed(state, ask, own)
    if ask.terms.is_barred and never_fits(state, ask):  # which spares a look at each closed node
        return None
    room = _fit_now(state, ask.terms)
    if room is None or limit_reached(state.ledger, ask):
        return None
    if not claims(state):
        return room
    if room := _fit_beside(state, _with_claims(state), ask):
        return room
    claimants = dict.fromkeys(claim.fact.id for claim in claims(state))
    return Behind([state.workloads[id] for id in claimants if id in state.workloads])


def _take_claimed(state: Cluster, ask: Ask, own: list[Reservation]) -> Fit | None:
    """Other room that has come free first, or else the very room that was reserved."""

    def without(claim: Reservation) -> Ledger:
        others = _with_claims(state).fork()
        others.add_reservation(claim, -1)
        return others

    if limit_reached(state.ledger, ask):
        return None
    terms, room = ask.terms, _fit_beside(state, without(own[-1]), ask)
    if room and ask.line.leaf.manifest.when_can_preempt == "stop":
        claimed = terms.rank(terms.in_flavors_of(own[0].fact.pods))
        room = room if terms.rank(terms.in_flavors_of(room.places)) <= claimed else None
    if room and not ask.line.grows:
        return room
    for claim in own:
        if exact := fit_at([state.ledger, without(claim)], terms.at_least(), claim.fact.pods):
            return exact
    return room


def _fit_beside(state: Cluster, claimed: Ledger, ask: Ask) -> Fit | None:
    return None if limit_reached(claimed, ask) else fit([state.ledger, claimed], ask.terms)


@cached
def _fit_now(state: Cluster, terms: Terms) -> Fit | None:
    return fit([state.ledger], terms)


@cached
def _with_claims(state: Cluster) -> Ledger:
    """With every claim met. Victims count as gone only once told: they may yet be spared."""
    ledger = Forecast.after_stops(state).ledger
    for claim in claims(state):
        ledger.add_reservation(claim)
    return ledger
