"""What each leaf would admit now, and which of those offers an admission spoils."""

from collections import defaultdict
from collections.abc import Iterator

from ...projections.cluster.lines import Head, Need, Shape
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ..policy.asks import Ask, ask_of
from ..policy.claims import claims_of
from ..policy.fit import Fit
from ..policy.flavors import Option
from ..policy.kept_room import Behind, KeptRoom
from ..policy.leaf_order import heads_in_turn
from ..policy.limits import limit_reached
from ..policy.order import Usage
from ..policy.placement import place
from ..policy.quota import Supply
from ..policy.strict_fifo import within_reach
from ..policy.turns import Offer, Turns
from .wanted_nodes import WantedNodes


class Offers:
    """An offer keeps its rank until it is spoiled, and is made anew when its turn comes.

    Whether it borrows room that another is entitled to is costly to tell, so that is asked only
    then. Once it does, its leaf's offers heed the entitled for the rest of the decision.
    """

    def __init__(self, state: Cluster, now_ms: int, supply: Supply) -> None:
        """For a `supply` that covers something that waits."""
        self._state = state
        self._kept = KeptRoom(state, now_ms)
        self.retry_times_ms = self._kept.backfill.due_times_ms
        self._usage = Usage(state.ledger, state.past_usage, now_ms)
        self._turns = Turns(state, self._usage)
        self._leaves = len(state.lines.heads)
        self._supply, self._has_room = supply, True
        self._nodes = WantedNodes(state, now_ms)
        self._has_seen_a_node = False  # for some waiting work, since the last admission
        # Admissions only take room, so what is too big stays so.
        self._too_big: set[tuple[TreeQueue, str | None, Shape]] = set()
        self._fresh: set[Offer] = set()  # made since the last admission
        self._heeding: set[TreeQueue] = set()  # leaves whose offers heed the entitled
        self._behind = defaultdict[int, set[TreeQueue]](set)  # by whom the room is kept for
        self._largest: dict[tuple[str, str], int] = {}  # of any offer, by flavor and resource
        self._on_nodes: dict[object, tuple[Need, Option, int] | None] = {}

    def first(self) -> Offer | None:
        """The offer whose turn it is, with places that are the best ones as of now."""
        while self._has_room and (first := self._turns.first()):
            if isinstance(first, TreeQueue):
                self._turns.tell(first, self._offer_of(first))
                continue
            leaf = first.ask.line.leaf
            if first in self._fresh:
                if leaf in self._heeding or self._leaves_the_entitled_room(first):
                    return first
                self._heeding.add(leaf)
            self._turns.forget(leaf)
        return None

    @property
    def has_seen_all(self) -> bool:
        """A lone leaf is asked anew after each admission. Among several, one may be passed over."""
        return self._leaves < 2

    def taken(self, offer: Offer) -> None:
        leaf = offer.ask.line.leaf
        self._supply.clear()
        self._has_room = self._supply.covers_any(self._state.lines.sizes)
        if not self._has_room:
            return
        self._kept.changed(leaf)
        self._fresh.clear()
        self._has_seen_a_node = False
        if len(self._state.lines.heads) > 1:
            self._forget_spoiled(offer)
        for changed in (leaf, *self._behind.pop(offer.ask.workload.id, ())):
            self._turns.forget(changed)

    def _leaves_the_entitled_room(self, offer: Offer) -> bool:
        if not self._kept.entitlements.may_bind(offer.ask, offer.demand):
            return True
        room = self._kept.room_for(offer.ask)
        if isinstance(room, Fit) and room.demand == offer.demand:
            offer.places, offer.guest_of = room.places, room.guest_of
            return True
        return False

    def _heads(self, leaf: TreeQueue) -> Iterator[Head]:
        """A claimant takes the room that was made for it, wherever it stands."""
        state = self._state
        heads = iter(heads_in_turn(state, self._usage, leaf))
        yield from within_reach(state, self._usage, leaf, heads)
        for head in heads if state.reservations else ():
            if claims_of(state, head.workload, head.line):
                yield head

    def _offer_of(self, leaf: TreeQueue) -> Offer | None:
        state, kept, covers = self._state, self._kept, self._supply.covers
        for _, _, _, line, workload in self._heads(leaf):
            if not covers(line.least):
                continue
            if (kind := (leaf, line.user, line.shape)) in self._too_big and not line.only_for:
                continue
            room: Fit | Behind | None
            is_claimant = claims_of(state, workload, line)
            if not is_claimant and (crowding := kept.backfill.crowding_out(workload, line)):
                room = Behind([reservation.ask.workload for reservation in crowding])
            else:
                ask = ask_of(state, workload, line, self._usage.now_ms)
                room = kept.room_for(ask, heeds_entitled=leaf in self._heeding)
                if isinstance(room, Fit):
                    return self._offer(ask, room)
                is_special = line.only_for or ask.terms.is_barred
                if room is None and not (is_special or limit_reached(state.ledger, ask)):
                    self._too_big.add(kind)
                if room is None and not self._has_seen_a_node:
                    self._has_room = self._has_seen_a_node = self._nodes.any_left()
            for other in room.workloads if room else ():
                self._behind[other.id].add(leaf)
        return None

    def _offer(self, ask: Ask, room: Fit) -> Offer:
        offer = Offer(ask, room.demand, room.places, room.guest_of)
        self._fresh.add(offer)
        for account, amount in room.demand.items():
            key = (account.flavor, account.resource)
            self._largest[key] = max(amount, self._largest.get(key, 0))
        first, (need, *others), count = room.places[0], ask.terms.shape, len(room.places)
        if others:
            self._on_nodes["several sets"] = None  # which any admission may spoil
        elif first.node:
            option = next(each for each in ask.terms.options[0] if each.flavors == first.flavors)
            self._on_nodes[need, option.node_flavor, count] = need, option, count
        return offer

    def _forget_spoiled(self, taken: Offer) -> None:
        """Other offers may have stopped fitting: anywhere, or under a queue that is near a cap."""
        ledger, leaf = self._state.ledger, taken.ask.line.leaf
        if (
            leaf.counted_path
            or leaf.sum_caps
            or not all(pods and place([ledger], *pods) for pods in self._on_nodes.values())
        ):
            self._on_nodes.clear()
            self._turns.forget_below(leaf.path[-1])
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
            self._turns.forget_below(highest, keep_what_fits_quota=True)
