"""Reservations: who keeps room once it has waited `reserveAfter`, where, and from when.

The scheduler and the preemptor work these out alike, from the state alone. So nothing overtakes a
workload in the moment between its turn coming and its reservation being written.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from ...events import limits
from ...projections.cluster.cache import cached
from ...projections.cluster.lines import Line
from ...projections.cluster.state import Cluster
from ...projections.cluster.subtrees import Subtree
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Reservation, Workload
from .asks import Ask, ask_of
from .departures import Moment, departures
from .fit import Fit, empty_cluster, fit, fit_at, never_fits
from .forecast import Forecast, guests_of, promised
from .guarantees import is_within
from .leaf_order import heads_in_turn
from .limits import limit_reached, max_per_user
from .order import Usage
from .quota import Supply
from .strict_fifo import blocker, within_reach
from .turns import Offer, Turns


@dataclass(slots=True, eq=False)
class PlannedReservation:
    """What the log should say: this room, from when enough pods have ended by themselves."""

    ask: Ask
    room: Fit
    start: Moment
    borrows: bool

    @property
    def awaits_nothing(self) -> bool:
        """Its room is free, or will be once the pods that are stopping have gone."""
        return self.start.number == 0

    def yields_to(self, line: Line, within: bool) -> bool:
        same_leaf = line.leaf is self.ask.line.leaf
        if self.borrows and within and not same_leaf:
            return True
        return line.priority > self.ask.line.priority and (within or same_leaf)


def recorded(state: Cluster, workload: Workload) -> Reservation | None:
    """Its reservation in the log, unless that is a claim."""
    for id in workload.reservations:
        if state.reservations[id].fact.backfill:
            return state.reservations[id]
    return None


class Reservers:
    """Who may reserve. It notes when more will have waited long enough."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self._state, self._now_ms = state, now_ms
        self.due_times_ms: list[int] = []

    def due_leaves(self) -> set[TreeQueue]:
        """Those in which some gang has waited `reserveAfter`."""
        state = self._state
        times_ms = _due_times_ms(Subtree.of(state, state.ledger, state.config.root))
        due = {leaf for leaf, due_ms in times_ms.items() if due_ms <= self._now_ms}
        if len(due) < len(times_ms):
            self.due_times_ms.append(min([times_ms[leaf] for leaf in times_ms.keys() - due]))
        return due

    def is_due(self, leaf: TreeQueue) -> bool:
        due_ms = _due_ms(self._state, leaf)
        if due_ms is not None and due_ms > self._now_ms:
            self.due_times_ms.append(due_ms)
        return due_ms is not None and due_ms <= self._now_ms

    def in_order(self, due: set[TreeQueue]) -> list[Ask]:
        """By turn; but a workload keeps its place ahead of smaller ones that reserved later."""
        state = self._state
        usage = Usage(promised(state).ledger, state.past_usage, self._now_ms)
        if len(due) == 1:  # the usual case, with no turns to find
            firsts = [only] if (only := self._first_of(usage, *due)) else []
        else:
            firsts = self._firsts_in_turn(usage, due)
        earlier = {r.fact.id for r in state.reservations.values() if r.fact.backfill}
        earlier.difference_update([ask.workload.id for ask in firsts])
        if not earlier and len(firsts) < 2:
            return firsts
        # A reservation stays when another workload becomes first, unless that is for being smaller.
        staying = [
            ask
            for id in sorted(earlier)
            for line in state.lines.of(id)
            if line.leaf in due
            and not line.grows
            and line.leaf.manifest.strategy != "SmallestFirst"
            if not never_fits(state, ask := self._least(state.workloads[id], line))
            if not _is_limited(usage, ask) and blocker(state, usage, line) in (None, ask.workload)
        ]
        ordered: list[Ask] = []
        for ask in firsts + sorted(staying, key=lambda ask: -ask.workload.priority):
            ordered.insert(_place_among(ordered, ask), ask)
        return ordered[: limits.RESERVATIONS]

    def _least(self, workload: Workload, line: Line) -> Ask:
        return ask_of(self._state, workload, line, self._now_ms).at_least()

    def _firsts_in_turn(self, usage: Usage, due: set[TreeQueue]) -> list[Ask]:
        turns, unseen = Turns(self._state, usage), set(due)
        asks: list[Ask] = []
        while len(asks) < limits.RESERVATIONS and (first := turns.first()):
            if isinstance(first, TreeQueue):
                ask = self._first_of(usage, first) if first in unseen else None
                turns.tell(first, Offer(ask, ask.terms.demand()) if ask else None)
            else:
                asks.append(first.ask)
                unseen.remove(first.ask.line.leaf)
                turns.forget(first.ask.line.leaf)
        return asks

    def _first_of(self, usage: Usage, leaf: TreeQueue) -> Ask | None:
        """The leaf's first gang that waits for room alone, if it has waited `reserveAfter`."""
        state = self._state
        heads = heads_in_turn(state, usage, leaf)
        for _, _, _, line, workload in within_reach(state, usage, leaf, heads):
            if line.grows or never_fits(state, ask := self._least(workload, line)):
                continue
            if workload.reservations and not recorded(state, workload):
                return None  # victims are making room for it
            if not _is_limited(usage, ask):
                due_ms = workload.waiting_since_ms + (leaf.reserve_after_ms or 0)
                if due_ms <= self._now_ms:
                    return ask
                self.due_times_ms.append(due_ms)
                return None
        return None


def _due_ms(state: Cluster, leaf: TreeQueue) -> int | None:
    """When the first of its gangs has waited `reserveAfter`."""
    heads, after_ms = state.lines.heads.get(leaf, ()), leaf.reserve_after_ms
    since_ms = [head.workload.waiting_since_ms for head in heads if not head.line.grows]
    return min(since_ms) + after_ms if since_ms and after_ms is not None else None


@cached
def _due_times_ms(tree: Subtree) -> dict[TreeQueue, int]:
    """By leaf. A gang's wait starts anew only while it stands in no line, so these can be kept."""
    if tree.queue.is_leaf:
        due_ms = _due_ms(tree.state, tree.queue)
        return {} if due_ms is None else {tree.queue: due_ms}
    times_ms: dict[TreeQueue, int] = {}
    for below in tree.ask_busy_children(_due_times_ms).values():
        times_ms |= below
    return times_ms


def _is_limited(usage: Usage, ask: Ask) -> bool:
    ledger, terms = usage.ledger, ask.terms
    return bool(
        ask.line.over_budget
        or limit_reached(ledger, ask)
        or (terms.user and max_per_user(ledger, terms, terms.demand()))
    )


def _place_among(ordered: list[Ask], ask: Ask) -> int:
    """Before the first that it keeps ahead of, but behind its own leaf's higher priorities."""
    place = len(ordered)
    for at, other in reversed(list(enumerate(ordered))):
        if other.line.leaf is ask.line.leaf and other.workload.priority > ask.workload.priority:
            break
        if _keeps_ahead(ask, other):
            place = at
    return place


def _keeps_ahead(ask: Ask, other: Ask) -> bool:
    if (ask.workload.first_reservation or inf) >= (other.workload.first_reservation or inf):
        return False
    theirs = {account.resource: amount for account, amount in other.terms.demand().items()}
    return any(amount > theirs.get(a.resource, 0) for a, amount in ask.terms.demand().items())


@cached
def plan_reservation(
    state: Cluster, ask: Ask, before: Reservation | None, ahead: tuple[PlannedReservation, ...]
) -> PlannedReservation | None:
    """The first moment at which it fits beside those `ahead`; where it was `before`, if it can."""
    ledger, leaf, terms = promised(state).ledger, ask.line.leaf, ask.terms
    within = bool(ahead) and is_within(ledger, leaf, terms.demand())
    beside = [
        other
        for other in ahead
        if not other.yields_to(ask.line, within)
        # One of its own leaf that passes it and starts at once is no reason to lift it.
        and not (other.awaits_nothing and other.ask.line.leaf is leaf)
    ]
    supply, forecast, moments = Supply(ledger), None, departures(state)
    for other in beside:
        for resource, amount in other.ask.line.least:
            supply[resource] -= amount
    guests = guests_of(promised(state), ask.workload)
    supply.free_up(guests)
    for moment in moments:
        if state.config.windows and moment.time_ms:  # which nodes are closed depends on its start
            terms = ask_of(state, ask.workload, ask.line, moment.time_ms).terms.at_least()
        if forecast:
            forecast.remove(moment.pods)
        else:
            # Adding up is cheap, so the ledger is not touched until the sums could do.
            supply.free_up(moment.pods)
            if not supply.covers(ask.line.least):
                continue
            forecast = with_reserved(moments.after(moment), beside)
            forecast.remove(guests)
        ledgers = [forecast.ledger]
        if room := (before and fit_at(ledgers, terms, before.fact.pods)) or fit(ledgers, terms):
            return PlannedReservation(ask, room, moment, not is_within(ledger, leaf, room.demand))
        if beside:  # they may leave it no room at all, which is soon told
            gone = {id for other in beside for id in other.ask.workload.guests}
            empty = Forecast(state, empty_cluster(ledger.guarantees).fork(), gone)
            if not fit([with_reserved(empty, beside).ledger], terms.without_windows()):
                return None
            beside = []
    return None


def with_reserved(forecast: Forecast, reservations: Iterable[PlannedReservation]) -> Forecast:
    for reservation in reservations:
        forecast.remove(guests_of(forecast, reservation.ask.workload))
        forecast.admit(reservation.ask, reservation.room.places)
    return forecast
