"""Reservations and EASY backfill.

The scheduler and the preemptor work these out alike, from the state alone. So nothing overtakes a
workload in the moment between its turn coming and its reservation being written.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from math import inf

from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Head, Line
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Reservation, Workload
from .departures import Departures, Moment
from .fit import Ask, Fit, ask_of, empty_cluster, fit, fit_at, never_fits
from .limits import running_limit, user_limit
from .order.usage import Usage
from .prospect import Prospect
from .quota import Demand, Supply, is_within
from .turns import Candidate, Turns
from .users import heads_in_turn

DEPTH = 8
"""How many workloads have a reservation at once. Each costs time in every decision."""


@dataclass(slots=True, eq=False)
class Hold:
    """Room for the first workload of a leaf, from when enough pods have ended by themselves."""

    ask: Ask
    room: Fit
    start: Moment
    borrows: bool

    @property
    def awaits_nothing(self) -> bool:
        """Its room is free, or will be once the pods that are stopping have gone."""
        return self.start.number == 0

    @property
    def last_awaited(self) -> int | None:
        return self.start.pods[0].id if self.start.for_ever else None

    def yields_to(self, line: Line, within: bool) -> bool:
        same_leaf = line.leaf is self.ask.leaf
        if self.borrows and within and not same_leaf:
            return True
        return line.priority > self.ask.line.priority and (within or same_leaf)


_Plans = dict[tuple[object, ...], tuple[object, Hold | None]]
"""By workload and the holds before it: the places that it preferred, and its hold."""


def recorded(state: Cluster, workload: Workload) -> Reservation | None:
    for id in workload.reservations:
        if state.reservations[id].fact.backfill:
            return state.reservations[id]
    return None


def first_waiting(state: Cluster, usage: Usage, leaf: TreeQueue) -> Ask | None:
    """The first gang in turn that nothing but taken room keeps out."""
    for head in heads_in_turn(state, usage, leaf):
        if head.line.grows or never_fits(state, ask := ask_of(state, head)):
            continue
        ask, workload = ask.at_least(), ask.workload
        if workload.reservations and not recorded(state, workload):
            return None  # victims are making room for it
        if not _is_limited(usage.ledger, ask):
            return ask
        if leaf.manifest.strategy == "StrictFIFO":
            return None
    return None


def _is_limited(ledger: Ledger, ask: Ask) -> bool:
    leaf, workload = ask.leaf, ask.workload
    return bool(
        running_limit(ledger, leaf, workload)
        or (leaf.per_user and user_limit(ledger, leaf, workload.holder.user, ask.demand()))
    )


def _still_reserving(state: Cluster, usage: Usage, workload_id: int, line: Line) -> Ask | None:
    """A reservation outlasts being first in its leaf, unless a StrictFIFO head now bars it."""
    if line.leaf.manifest.strategy == "StrictFIFO":
        first = first_waiting(state, usage, line.leaf)
        return first if first and first.workload.id == workload_id else None
    ask = ask_of(state, Head(-line.priority, workload_id, line.shape[0].pod_set, line)).at_least()
    return None if never_fits(state, ask) or _is_limited(usage.ledger, ask) else ask


def due_leaves(
    state: Cluster, leaves: Iterable[TreeQueue], now_ms: int
) -> tuple[set[TreeQueue], int | None]:
    """The leaves in which something has waited `reserveAfter`, and when one more may have."""
    due, soonest_ms = set(), inf
    heads, workloads = state.lines.heads, state.workloads
    for leaf in leaves:
        if (after_ms := leaf.reserve_after_ms) is not None:
            for head in heads.get(leaf, ()):
                due_ms = workloads[head.id].waiting_since_ms + after_ms
                if due_ms > now_ms:
                    soonest_ms = min(due_ms, soonest_ms)
                elif not head.line.grows:
                    due.add(leaf)
                    break
    return due, None if soonest_ms == inf else int(soonest_ms)


class Backfill:
    """The holds of one moment. `last_pod` is the newest pod that the log has."""

    def __init__(
        self, state: Cluster, now_ms: int, promised: Prospect, due: set[TreeQueue], last_pod: int
    ) -> None:
        self._state = state
        self._now_ms = now_ms
        self._promised = promised
        self._last_pod = last_pod
        # Most facts that arrive under a backlog are submits, which leave all of this as it was.
        if Departures not in state.scratch:
            state.scratch[Departures] = Departures(state, promised)
        self._departures: Departures = state.scratch[Departures]
        self.due_times_ms: list[int] = []
        """When the first workload of a leaf will have waited long enough."""
        self._asks = self._in_order(due)[:DEPTH]
        self._ranks = {ask.workload.id: rank for rank, ask in enumerate(self._asks)}
        self._planned: list[Hold | None] = []
        self._guards: dict[tuple[Hold, ...], list[Prospect]] = {}

    def holds(self, ahead_of: int = 0) -> list[Hold]:
        """All, or those ahead of one workload's. Each is planned when it is first asked for."""
        count = self._ranks.get(ahead_of, len(self._asks))
        while len(self._planned) < count:
            self._planned.append(self._remembered(self._asks[len(self._planned)]))
        return [hold for hold in self._planned[:count] if hold]

    def _in_order(self, due: set[TreeQueue]) -> list[Ask]:
        """By turn; but a workload keeps its place ahead of smaller ones that reserved later."""
        state = self._state
        usage = Usage(self._promised.ledger, state.past_usage, self._now_ms)
        if len(due) == 1:  # the usual case, with no order to find
            next_up = [only] if (only := self._first_due(usage, *due)) else []
            if len(state.reservations) == (1 if only and only.workload.reservations else 0):
                return next_up
        else:
            next_up = self._first_in_turn(usage, due)
        reserving = {r.fact.id for r in state.reservations.values() if r.fact.backfill}
        seniors = [
            ask
            for id in sorted(reserving - {ask.workload.id for ask in next_up})
            for line in state.lines.of(id)
            if line.leaf in due and not line.grows
            if (ask := _still_reserving(state, usage, id, line))
        ]
        ordered: list[Ask] = []
        for ask in next_up + sorted(seniors, key=lambda ask: -ask.workload.priority):
            ordered.insert(_place_among(ordered, ask), ask)
        return ordered

    def _first_in_turn(self, usage: Usage, due: set[TreeQueue]) -> list[Ask]:
        unseen, asks = set(due), []

        def candidate_of(leaf: TreeQueue) -> Candidate | None:
            ask = self._first_due(usage, leaf) if leaf in unseen else None
            return Candidate(ask, ask.demand()) if ask else None

        for candidate in islice(Turns(self._state, usage).each(candidate_of), DEPTH):
            asks.append(candidate.ask)
            unseen.remove(candidate.ask.leaf)
        return asks

    def _first_due(self, usage: Usage, leaf: TreeQueue) -> Ask | None:
        ask = first_waiting(self._state, usage, leaf)
        due_ms = ask.workload.waiting_since_ms + (leaf.reserve_after_ms or 0) if ask else 0
        if due_ms > self._now_ms:
            self.due_times_ms.append(due_ms)
            return None
        return ask

    def _remembered(self, ask: Ask) -> Hold | None:
        plans: _Plans = self._state.scratch.setdefault(Hold, {})
        key = (ask.workload, *self._planned)
        before = recorded(self._state, ask.workload)
        preferred = before and before.fact.pods
        if key in plans:
            was_preferred, hold = plans[key]
            if preferred == was_preferred or (hold and preferred == tuple(hold.room.places)):
                return hold
        plans[key] = preferred, self._plan(ask)
        return plans[key][1]

    def _plan(self, ask: Ask) -> Hold | None:
        """The first moment at which it fits beside the holds that rank before it."""
        state, ledger = self._state, self._promised.ledger
        earlier = self._outranking(ask) if self._planned else []
        before = recorded(state, ask.workload)
        supply, prospect = Supply(ledger), None
        for hold in earlier:
            for resource, amount in hold.ask.line.least:
                supply[resource] -= amount
        for moment in self._departures:
            if prospect:
                prospect.remove(moment.pods)
            else:
                # Adding up is cheap, so the ledger is not touched until the sums could do.
                for pod in moment.pods:
                    for resource, amount in pod.place.resources.items():
                        supply[resource] += amount
                if not supply.covers(ask.line.least):
                    continue
                prospect = self._departures.after(moment)
                _occupy(prospect.ledger, earlier)
            ledgers = [prospect.ledger]
            if room := (before and fit_at(ledgers, ask, before.fact.pods)) or fit(ledgers, ask):
                return Hold(ask, room, moment, not is_within(ledger, ask.leaf, room.demand))
            if earlier:  # they may leave it no room at all, which is soon told
                at_best = empty_cluster(state).fork()
                _occupy(at_best, earlier)
                if not fit([at_best], ask):
                    return None
                earlier = []
        return None

    def _outranking(self, ask: Ask) -> list[Hold]:
        within = is_within(self._promised.ledger, ask.leaf, ask.demand())
        return [
            hold
            for hold in self._planned
            if hold and not hold.yields_to(ask.line, within)
            # One of its own leaf that passes it and starts at once is no reason to lift it.
            if not (hold.awaits_nothing and hold.ask.leaf is ask.leaf)
        ]

    def binding(self, ask: Ask, demand: Demand) -> tuple[Hold, ...]:
        """The holds that the ask must leave enough for."""
        within = is_within(self._promised.ledger, ask.leaf, demand)
        return self._binding(ask.workload, ask.line, within)

    def crowding_out(self, head: Head) -> tuple[Hold, ...]:
        """Holds that leave it too little of something, whatever its flavors. Sums tell that."""
        holds = self._binding(self._state.workloads[head.id], head.line, within=True)
        for guard in self.guards(holds) if holds else ():
            if not guard.supply.covers(head.line.least):
                return holds
        return ()

    def _binding(self, workload: Workload, line: Line, within: bool) -> tuple[Hold, ...]:
        limit_ms = line.time_limit_ms
        ends_ms = (workload.ends_ms if line.grows else limit_ms and self._now_ms + limit_ms) or inf
        binding = [
            hold
            for hold in self.holds(ahead_of=workload.id)
            if ends_ms > (hold.start.time_ms or 0) and not hold.yields_to(line, within)
        ]
        return tuple(binding)

    def guards(self, holds: tuple[Hold, ...]) -> list[Prospect]:
        """For each hold, the cluster at its start. To leave enough is to fit in all of them."""
        if holds not in self._guards:
            self._guards[holds] = [
                self._guard(tuple([hold for hold in holds if hold.start.number <= last]))
                for last in sorted({hold.start.number for hold in holds})
            ]
        return self._guards[holds]

    def _guard(self, holds: tuple[Hold, ...]) -> Prospect:
        """When the last of these holds starts."""
        last = max(holds, key=lambda hold: hold.start.number)
        last_pod: float = inf
        if last.start.for_ever:  # then what was let in since may still be there
            before = recorded(self._state, last.ask.workload)
            last_pod = before.last_pod if before else self._last_pod
        guard: Prospect | None = self._state.scratch.get((holds, last_pod))
        if guard is None:
            guard = self._departures.after(last.start, last_pod)
            _occupy(guard.ledger, holds)
            self._state.scratch[holds, last_pod] = guard
        return guard


def _occupy(ledger: Ledger, holds: Iterable[Hold]) -> None:
    for hold in holds:
        for place in hold.room.places:
            ledger.add(hold.ask.leaf, hold.ask.workload.holder, place)


def _place_among(ordered: list[Ask], ask: Ask) -> int:
    """Before the first that it keeps ahead of, but behind its own leaf's higher priorities."""
    place = len(ordered)
    for at, other in reversed(list(enumerate(ordered))):
        if other.leaf is ask.leaf and other.workload.priority > ask.workload.priority:
            break
        if _keeps_ahead(ask, other):
            place = at
    return place


def _keeps_ahead(ask: Ask, other: Ask) -> bool:
    if (ask.workload.first_reservation or inf) >= (other.workload.first_reservation or inf):
        return False
    theirs = {account.resource: amount for account, amount in other.demand().items()}
    return any(amount > theirs.get(a.resource, 0) for a, amount in ask.demand().items())
