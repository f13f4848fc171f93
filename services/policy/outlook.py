"""Whether a head may start now: it fits, and takes nothing that is meant for another."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Head
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Reservation, Workload
from .backfill import Backfill, due_leaves
from .entitlement import Entitlements
from .fit import Ask, Fit, fit, fit_at
from .limits import running_limit
from .order.usage import Usage
from .preemption.claimants import Planner, choices_before, claims_of
from .preemption.verdict import Plan
from .prospect import Prospect, claims, promised
from .quota import demand_of, is_within


class Behind(NamedTuple):
    """It fits, but in room that is kept for these. Itself among them: it will preempt instead."""

    workloads: list[Workload]


class Outlook:
    """Make one for each decision, and call `changed` after each fact that is tried."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self.state = state
        self.now_ms = now_ms
        self.usage = Usage(state.ledger, state.past_usage, now_ms)
        self.retry_times_ms: list[int] = []
        """When an answer could change with nothing but time."""
        self._last_pod = state.last_ids.pod
        self._due: set[TreeQueue] | None = None

    def changed(self, leaf: TreeQueue) -> None:
        for name in ("backfill", "_claims", "_claimed"):
            vars(self).pop(name, None)
        if self._due is not None:
            self._due = self._due - {leaf} | due_leaves(self.state, [leaf], self.now_ms)[0]

    @property
    def promised(self) -> Prospect:
        return promised(self.state)

    @cached_property
    def _entitlements(self) -> Entitlements:
        return Entitlements(self.state, self.now_ms)

    @cached_property
    def _claims(self) -> list[Reservation]:
        return claims(self.state) if self.state.reservations else []

    @cached_property
    def backfill(self) -> Backfill | None:
        if self._due is None:
            self._due, next_ms = due_leaves(self.state, self.state.lines.heads, self.now_ms)
            self.retry_times_ms += [next_ms] if next_ms else []
        if not self._due:
            return None
        backfill = Backfill(self.state, self.now_ms, self.promised, self._due, self._last_pod)
        self.retry_times_ms += backfill.due_times_ms
        return backfill

    @cached_property
    def _claimed(self) -> Ledger:
        """With every claim met. Victims count as gone only once told: they may yet be spared."""
        ledger = Prospect.after_stops(self.state).ledger
        for claim in self._claims:
            ledger.add_reservation(claim)
        return ledger

    def fit_now(self, head: Head, ask: Ask) -> Fit | None:
        """Where it fits, whoever else may want that room. A claimant's answer is final."""
        if own := claims_of(self.state, head):
            return self._take_claimed(ask, own)
        line, scratch = ask.line, self.state.scratch
        choices = tuple([option[:3] for options in ask.options for option in options])
        key = (line.leaf, ask.shape, choices, line.grows, line.user, line.capped_array_id)
        if key not in scratch:
            scratch[key] = _fit_within_limits([self.state.ledger], ask)
        room: Fit | None = scratch[key]
        return room

    def beyond_claims(self, head: Head, ask: Ask) -> Fit | Behind | None:
        """Where it fits now, and takes nothing that another claimant counts on."""
        room = self.fit_now(head, ask)
        return self._heeding_claims(ask, room) if room and not claims_of(self.state, head) else room

    def _heeding_claims(self, ask: Ask, room: Fit) -> Fit | Behind:
        if not self._claims:
            return room
        ledgers = [self.state.ledger, self._claimed]
        return _fit_within_limits(ledgers, ask) or Behind(self._claimants())

    def _take_claimed(self, ask: Ask, own: list[Reservation]) -> Fit | None:
        """Other room that has come free first, or else the very room that was reserved."""

        def without(claim: Reservation) -> list[Ledger]:
            others = self._claimed.fork()
            others.add_reservation(claim, -1)
            return [self.state.ledger, others]

        room = _fit_within_limits(without(own[-1]), ask)
        if room and ask.leaf.manifest.when_can_preempt == "stop":
            claimed = Fit(list(own[0].fact.pods), {})
            room = (
                room
                if len(choices_before(ask, room)) <= len(choices_before(ask, claimed))
                else None
            )
        if room and not ask.line.grows:
            return room
        if ask.line.grows or not running_limit(self.state.ledger, ask.leaf, ask.workload):
            for claim in own:
                if exact := fit_at(without(claim), ask.at_least(), claim.fact.pods):
                    return exact
        return room

    def _claimants(self) -> list[Workload]:
        ids = dict.fromkeys(claim.fact.id for claim in self._claims)
        return [self.state.workloads[id] for id in ids if id in self.state.workloads]

    def crowded_out(self, head: Head) -> Behind | None:
        """A quick no, for most of what cannot be backfilled."""
        if self.backfill is None or claims_of(self.state, head):
            return None
        holds = self.backfill.crowding_out(head)
        return Behind([hold.ask.workload for hold in holds]) if holds else None

    def room_for(self, head: Head, ask: Ask, heeds_entitled: bool = True) -> Fit | Behind | None:
        """It may have to take another place than the one in which it fits now, or none."""
        room = self.fit_now(head, ask)
        if room is None or claims_of(self.state, head):
            return room
        found = self._heeding_claims(ask, room)
        if isinstance(found, Fit):
            found = self._giving_way(ask, found, heeds_entitled)
            if isinstance(found, Behind):
                found = self._within_guarantee(head, ask) or found
        if isinstance(found, Fit) and self._preempts_instead(ask, found):
            return Behind([ask.workload])
        return found

    def _giving_way(self, ask: Ask, room: Fit, heeds_entitled: bool = True) -> Fit | Behind:
        ledgers = [self.state.ledger, *([self._claimed] if self._claims else [])]
        heeded: list[Workload] = []
        # What it must leave room for depends on the flavor, which may change as it gives way.
        while True:
            known = len(ledgers)
            for guard in self._guards(ask, room, heeded, heeds_entitled):
                if not guard.supply.covers(ask.line.least):
                    return Behind(heeded)
                ledgers.append(guard.ledger)
            if len(ledgers) == known:
                return room
            found = fit(ledgers, ask)
            if found is None:
                return Behind(heeded)
            room = found

    def _within_guarantee(self, head: Head, ask: Ask) -> Fit | None:
        """Less holds back work that does not borrow: in a later flavor, or with fewest pods."""
        for choice in ask.at_least().in_each_flavor():
            if choice is not ask and is_within(self.state.ledger, ask.leaf, choice.demand()):
                room = self.beyond_claims(head, choice)
                room = self._giving_way(choice, room) if isinstance(room, Fit) else None
                if isinstance(room, Fit):
                    return room
        return None

    def _guards(
        self, ask: Ask, room: Fit, heeded: list[Workload], heeds_entitled: bool
    ) -> Iterator[Prospect]:
        """The futures that it must fit in too, for workloads not yet `heeded`."""
        if backfill := self.backfill:
            holds = backfill.binding(ask, room.demand)
            if new := [hold.ask.workload for hold in holds if hold.ask.workload not in heeded]:
                heeded += new
                yield from backfill.guards(holds)
        if not (heeds_entitled and self.may_take_from_entitled(ask, room)):
            return
        entitled, guard = self._entitlements.against(
            ask, room.demand, self.promised, self.leaves_enough
        )
        if guard and (new := [a.workload for a in entitled if a.workload not in heeded]):
            heeded += new
            yield guard

    def may_take_from_entitled(self, ask: Ask, room: Fit) -> bool:
        """Only a borrower can, and only while another leaf has work."""
        others_wait = len(self.state.lines.heads) > 1
        return others_wait and not is_within(self.state.ledger, ask.leaf, room.demand)

    def leaves_enough(self, ask: Ask, plan: Plan) -> bool:
        """Whether a claimant's plan respects the reservations that hold it back."""
        if self.backfill is None:
            return True
        holds = self.backfill.binding(ask, demand_of(self.state.ledger, ask.leaf, plan.places))
        guards = [guard.fork() for guard in self.backfill.guards(holds)]
        for guard in guards:
            guard.remove(pod for eviction in plan.evictions for pod in eviction.victim.pods)
        return not guards or bool(fit_at([guard.ledger for guard in guards], ask, plan.places))

    def _preempts_instead(self, ask: Ask, room: Fit) -> bool:
        """`whenCanPreempt: stop`: an earlier flavor can be had by evicting."""
        if ask.leaf.manifest.when_can_preempt != "stop":
            return False
        least = ask.at_least()
        planner = Planner(self.state, self.now_ms, self.promised)
        plan = planner.has_waited(least) and planner.plan(choices_before(least, room))
        return bool(plan and plan.evictions and self.leaves_enough(least, plan))


def _fit_within_limits(ledgers: list[Ledger], ask: Ask) -> Fit | None:
    for ledger in () if ask.line.grows else ledgers:
        if running_limit(ledger, ask.leaf, ask.workload):
            return None
    return fit(ledgers, ask)
