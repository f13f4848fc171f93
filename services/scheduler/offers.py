"""What each leaf could admit now, and which of those offers an admission can have spoiled."""

from collections.abc import Hashable

from ...projections.cluster.lines import Head, Line, Need
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ..policy.fit import Ask, Fit, ask_of, never_fits
from ..policy.flavors import Option
from ..policy.outlook import Behind, Outlook
from ..policy.placement import place
from ..policy.preemption.claimants import claims_of
from ..policy.quota import Supply, fits_quota
from ..policy.turns import Candidate, Turns
from ..policy.users import heads_in_turn


class Offers:
    """An offer heeds the reservations. Whether it borrows room that another is entitled to is
    costlier to tell, so that is asked only of the offer whose turn it is.
    """

    def __init__(self, state: Cluster, now_ms: int, supply: Supply) -> None:
        """For a `supply` that covers something that waits."""
        self._state = state
        self._outlook = Outlook(state, now_ms)
        self.retry_times_ms = self._outlook.retry_times_ms
        self._turns = Turns(state, self._outlook.usage)
        self._leaves = len(state.lines.heads)
        self._supply, self._has_room = supply, True
        self._too_big: set[Hashable] = set()  # admissions only take room, so these stay so
        self._fresh: dict[Candidate, Head] = {}  # made since the last admission
        self._careful: set[TreeQueue] = set()  # leaves whose offers heed the entitled too
        self._behind: dict[int, set[TreeQueue]] = {}  # by the workload that room is kept for
        self._largest: dict[tuple[str, str], int] = {}
        self._node_asks: dict[Hashable, tuple[Need, Option, int] | None] = {}

    def first(self) -> Candidate | None:
        """The offer whose turn it is, with places that are the best ones as of now."""
        while self._has_room and (offer := self._turns.first(self._offer_of)):
            leaf = offer.ask.leaf
            if offer in self._fresh:
                if leaf in self._careful or self._stands(offer):
                    return offer
                self._careful.add(leaf)
            self._turns.forget(leaf)
        return None

    @property
    def has_seen_all(self) -> bool:
        """A lone leaf is asked anew after each admission. Among several, one may be passed over."""
        return self._leaves < 2

    def _stands(self, offer: Candidate) -> bool:
        if not self._outlook.may_take_from_entitled(offer.ask, Fit(offer.places, offer.demand)):
            return True
        heeding = self._outlook.room_for(self._fresh[offer], offer.ask)
        if isinstance(heeding, Fit) and heeding.demand == offer.demand:
            offer.places = heeding.places
            return True
        return False

    def taken(self, offer: Candidate) -> None:
        leaf = offer.ask.leaf
        self._supply.clear()
        self._has_room = self._supply.covers_any(self._state.lines.sizes)
        if not self._has_room:
            return
        self._outlook.changed(leaf)
        self._fresh.clear()
        if len(self._state.lines.heads) > 1:
            self._forget_spoiled(offer)
        for changed in (leaf, *self._behind.pop(offer.ask.workload.id, ())):
            self._turns.forget(changed)

    def _offer_of(self, leaf: TreeQueue) -> Candidate | None:
        state, strict = self._state, leaf.manifest.strategy == "StrictFIFO"
        covers, blocked = self._supply.covers, False
        for head in heads_in_turn(state, self._outlook.usage, leaf):
            line = head.line
            if blocked and not claims_of(state, head):
                continue
            if not strict and (not covers(line.least) or _kind(line) in self._too_big):
                continue
            room: Fit | Behind | None = None if strict else self._outlook.crowded_out(head)
            if room is None:
                ask = ask_of(state, head)
                room = self._outlook.room_for(head, ask, heeds_entitled=leaf in self._careful)
            if isinstance(room, Fit):
                return self._offer(head, ask, room)
            for workload in room.workloads if room else ():
                self._behind.setdefault(workload.id, set()).add(leaf)
            if room is None and not line.alone:
                self._too_big.add(_kind(line))
            blocked = blocked or (strict and not line.grows and not never_fits(state, ask))
            if blocked and not state.reservations:
                break
        return None

    def _offer(self, head: Head, ask: Ask, room: Fit) -> Candidate:
        offer = Candidate(ask, room.demand, room.places)
        self._fresh[offer] = head
        for account, amount in room.demand.items():
            key = (account.flavor, account.resource)
            self._largest[key] = max(amount, self._largest.get(key, 0))
        first, need, count = room.places[0], ask.shape[0], len(room.places)
        if len(ask.shape) > 1:
            self._node_asks["several sets"] = None
        elif first.node:
            option = next(option for option in ask.options[0] if option.flavors == first.flavors)
            self._node_asks[need, option.node_flavor, count] = need, option, count
        return offer

    def _forget_spoiled(self, taken: Candidate) -> None:
        """Other offers may have stopped fitting: anywhere, or under a queue that is near a cap."""
        ledger, leaf = self._state.ledger, taken.ask.leaf
        if (
            leaf.capped_path
            or leaf.sum_caps
            or not all(
                node_ask and place([ledger], *node_ask) for node_ask in self._node_asks.values()
            )
        ):
            self._node_asks.clear()
            self._turns.forget_below(leaf.path[-1], lambda offer: True)
            return
        tight = [
            above.queue
            for account in taken.demand
            for above, rise in ledger.rises(
                account, self._largest[account.flavor, account.resource]
            )
            if above.ceiling is not None and ledger.load(above) + rise > above.ceiling
        ]
        if tight:
            highest = min(tight, key=lambda queue: len(queue.path))
            self._turns.forget_below(highest, lambda offer: not fits_quota(ledger, offer.demand))


def _kind(line: Line) -> Hashable:
    """All that decides whether a line fits, reservations apart."""
    return line.leaf, line.shape, line.user, line.capped_array_id, line.alone
