"""Whose turn it is: from root down, at each level the first child that has a candidate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from ...events.facts import Placement
from ...projections.cluster.lines import Head
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from .fit import Ask
from .order import fair, fifo, share
from .order.usage import Usage
from .quota import Demand, is_within

Key = tuple[Any, ...]


@dataclass(slots=True, eq=False)
class Candidate:
    """What a leaf would do with its turn."""

    ask: Ask
    demand: Demand
    places: list[Placement] = field(default_factory=list)


CandidateOf = Callable[[TreeQueue], Candidate | None]


class _Entry(NamedTuple):
    key: Key
    number: int
    child: TreeQueue
    candidate: Candidate | None  # None: not asked yet, and the key is its best case


def turn_key(usage: Usage, parent: TreeQueue, child: TreeQueue, candidate: Candidate) -> Key:
    ask, demand, ledger = candidate.ask, candidate.demand, usage.ledger
    # Where fading averages are equal, as they are within one instant, present usage decides.
    views = (usage, usage.present()) if parent.manifest.half_life_ms else (usage,)
    key: list[object]
    if parent.order == "share":
        flavors = {account.flavor for account in demand}
        key = [share.standing(view, child, flavors) for view in views]
    elif parent.order == "fair":
        key = [not is_within(ledger, child, demand)]
        key += [fair.fair_share(view, child, demand) for view in views]
        key.append(fifo.standing(ledger, child, ask, demand))
    else:
        key = [fifo.standing(ledger, child, ask, demand)]
    return *key, ask.workload.id, child.name


def best_case(usage: Usage, parent: TreeQueue, child: TreeQueue, heads: Sequence[Head]) -> Key:
    """No candidate of the child's has a lower key. Only `share` can tell without seeing one."""
    flavors = usage.ledger.guarantees.totals
    if parent.order != "share" or not flavors:
        return ()
    standing = min([share.standing(usage, child, (flavor,)) for flavor in flavors])
    if parent.manifest.half_life_ms or not heads:
        return (standing,)
    return standing, min([head.id for head in heads])


class Turns:
    """Asks a child for its candidate only if its turn could be first, and remembers the answer."""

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
        self._numbers = count()

    def first(self, candidate_of: CandidateOf) -> Candidate | None:
        return self._first(self._state.config.root, candidate_of)

    def each(self, candidate_of: CandidateOf) -> Iterator[Candidate]:
        """For a `candidate_of` that moves on once its candidate has been seen."""
        while candidate := self.first(candidate_of):
            yield candidate
            self.forget(candidate.ask.leaf)

    def forget(self, queue: TreeQueue) -> None:
        """Its candidate, or its usage, may have changed."""
        while queue.parent:
            self._stale.setdefault(queue.parent, set()).add(queue)
            queue = queue.parent

    def forget_below(self, queue: TreeQueue, is_spoiled: Callable[[Candidate], bool]) -> None:
        """A child that had no candidate is not asked again."""
        self.forget(queue)
        if queue not in self._heaps:
            for child in self._busy.get(queue, ()):
                self.forget_below(child, is_spoiled)
        for entry in self._heaps.get(queue, ()):
            _, _, child, candidate = entry
            is_current = self._latest[child] is entry
            if is_current and (child.children or (candidate and is_spoiled(candidate))):
                self.forget_below(child, is_spoiled)

    def _first(self, queue: TreeQueue, candidate_of: CandidateOf) -> Candidate | None:
        lines = self._state.lines
        if queue.is_leaf:
            return candidate_of(queue) if queue in lines.heads else None
        busy = self._busy.get(queue, ())
        if len(busy) == 1 and queue not in self._heaps:
            return self._first(next(iter(busy)), candidate_of)
        stale = self._stale.pop(queue, ())
        if queue not in self._heaps:
            self._heaps[queue], stale = [], busy
        heap = self._heaps[queue]
        for child in stale:
            self._push(
                heap, best_case(self._usage, queue, child, lines.heads.get(child, ())), child, None
            )
        while heap:
            _, _, child, candidate = entry = heap[0]
            if candidate and self._latest[child] is entry:
                return candidate
            heappop(heap)
            if self._latest[child] is entry and (candidate := self._first(child, candidate_of)):
                self._push(heap, turn_key(self._usage, queue, child, candidate), child, candidate)
        return None

    def _push(
        self, heap: list[_Entry], key: Key, child: TreeQueue, candidate: Candidate | None
    ) -> None:
        entry = self._latest[child] = _Entry(key, next(self._numbers), child, candidate)
        heappush(heap, entry)


def _ways_to(leaves: Iterable[TreeQueue]) -> dict[TreeQueue, set[TreeQueue]]:
    ways: dict[TreeQueue, set[TreeQueue]] = {}
    for queue in leaves:
        while queue.parent and queue not in ways.setdefault(queue.parent, set()):
            ways[queue.parent].add(queue)
            queue = queue.parent
    return ways
