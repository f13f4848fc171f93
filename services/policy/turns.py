"""Whose turn: from root down, at each level the first child by `order` that has an offer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import heappop, heappush, heapreplace
from itertools import count
from typing import NamedTuple

from ...events.facts import Placement
from ...projections.cluster.cache import cached
from ...projections.cluster.state import Cluster
from ...projections.cluster.subtrees import Subtree
from ...projections.cluster.tree import TreeQueue
from .asks import Ask
from .order import Key, Usage, best_case, turn_key
from .quota import Demand, fits_quota


@dataclass(slots=True, eq=False)
class Offer:
    """What a leaf would do with its turn."""

    ask: Ask
    demand: Demand
    places: list[Placement] = field(default_factory=list)
    guest_of: tuple[int, ...] = ()


class _Entry(NamedTuple):
    key: Key
    name: str  # the child's; with the number, it settles any tie
    number: int
    child: TreeQueue
    offer: Offer | None  # None: not asked yet, and the key is its best case


class Turns:
    """Needs a leaf's offer only if its turn could be first. The offer stands until forgotten."""

    def __init__(
        self, state: Cluster, usage: Usage, among: Iterable[TreeQueue] | None = None
    ) -> None:
        """Only the leaves `among` take part; or else all that have waiting work."""
        self._state = state
        self._busy = state.lines.busy_children if among is None else _ways_to(among)
        self._usage = usage
        self._heaps: dict[TreeQueue, list[_Entry]] = {}
        self._latest: dict[TreeQueue, _Entry] = {}  # by child; any other of its entries is void
        self._stale: dict[TreeQueue, set[TreeQueue]] = {}
        self._told: dict[TreeQueue, Offer | None] = {}
        self._numbers = count()

    def first(self) -> Offer | TreeQueue | None:
        """The offer whose turn it is; or a leaf, whose offer it must be told before it can say."""
        return self._first(self._state.config.root)

    def tell(self, leaf: TreeQueue, offer: Offer | None) -> None:
        self._told[leaf] = offer

    def forget(self, queue: TreeQueue) -> None:
        """Its offer, or its usage, may have changed."""
        while queue.parent:
            self._stale.setdefault(queue.parent, set()).add(queue)
            queue = queue.parent

    def forget_below(self, queue: TreeQueue, keep_what_fits_quota: bool = False) -> None:
        """A leaf that had no offer is not asked again."""
        self.forget(queue)
        if queue not in self._heaps:
            for child in self._busy.get(queue, ()):
                if child.children:
                    self.forget_below(child, keep_what_fits_quota)
        for entry in self._heaps.get(queue, ()):
            _, _, _, child, offer = entry
            if self._latest.get(child, entry) is entry and (
                child.children or (offer and not (keep_what_fits_quota and self._fits_quota(offer)))
            ):
                self.forget_below(child, keep_what_fits_quota)

    def _fits_quota(self, offer: Offer) -> bool:
        return fits_quota(self._usage.ledger, offer.demand)

    def _first(self, queue: TreeQueue) -> Offer | TreeQueue | None:
        heads = self._state.lines.heads
        if queue.is_leaf:
            return self._told.pop(queue, queue) if queue in heads else None
        busy = self._busy.get(queue, ())
        if len(busy) == 1 and queue not in self._heaps:
            return self._first(next(iter(busy)))
        stale = self._stale.pop(queue, ())
        if queue not in self._heaps and queue.manifest.half_life_ms:  # these change with time
            self._heaps[queue], stale = [], busy
        elif queue not in self._heaps:
            entries = _best_cases(Subtree.of(self._state, self._usage.ledger, queue))
            self._heaps[queue], stale = [each for each in entries if each.child in busy], ()
        heap = self._heaps[queue]
        for child in stale:
            key = best_case(self._usage, queue, child, heads.get(child, ()))
            heappush(heap, self._entry(key, child, None))
        while heap:
            _, _, _, child, offer = entry = heap[0]
            found = (
                (offer or self._first(child)) if self._latest.get(child, entry) is entry else None
            )
            if found is None:
                heappop(heap)
            elif offer or isinstance(found, TreeQueue):
                return found
            else:
                key = turn_key(self._usage, queue, child, found.ask, found.demand)
                heapreplace(heap, self._entry(key, child, found))
        return None

    def _entry(self, key: Key, child: TreeQueue, offer: Offer | None) -> _Entry:
        entry = self._latest[child] = _Entry(key, child.name, next(self._numbers), child, offer)
        return entry


@cached
def _best_cases(tree: Subtree) -> list[_Entry]:
    """Of its children in which work waits, lowest first."""
    return sorted(tree.ask_busy_children(_best_case).values())


def _best_case(child: Subtree) -> _Entry:
    queue, heads = child.queue, child.state.lines.heads
    key = best_case(Usage(child.ledger), queue.path[1], queue, heads.get(queue, ()))
    return _Entry(key, queue.name, -1, queue, None)


def _ways_to(leaves: Iterable[TreeQueue]) -> dict[TreeQueue, set[TreeQueue]]:
    ways: dict[TreeQueue, set[TreeQueue]] = {}
    for queue in leaves:
        while queue.parent and queue not in ways.setdefault(queue.parent, set()):
            ways[queue.parent].add(queue)
            queue = queue.parent
    return ways
