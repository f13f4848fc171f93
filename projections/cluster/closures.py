"""What the windows come to: which nodes are closed to whom, and when.

No fact marks a window's start or end. Each decider goes by the config and its own `now`.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from ...events.selectors import Selector
from ...events.times import UNITS_MS
from ...events.windows import Window
from .cache import cached
from .guarantees import Guarantees
from .nodes import Node
from .state import Cluster
from .tree import TreeQueue


class Closure(NamedTuple):
    """One span of one window, with the live nodes that it takes."""

    start_ms: int
    end_ms: int
    name: str
    queues: tuple[str, ...]
    nodes: frozenset[str]

    def is_for(self, leaf: TreeQueue) -> bool:
        return any(queue.name in self.queues for queue in leaf.path)


def closures(state: Cluster, now_ms: int) -> list[Closure]:
    """Of each window, the span that is under way or comes next; soonest first."""
    if not state.config.windows:
        return []
    found: dict[str, Closure] = {}
    for closure in _from_midnight(state.ledger.guarantees, now_ms - now_ms % UNITS_MS["d"]):
        if closure.end_ms > now_ms:
            found.setdefault(closure.name, closure)
    return list(found.values())


@cached
def _from_midnight(guarantees: Guarantees, midnight_ms: int) -> list[Closure]:
    """Two spans of each window, since the first may end in the course of the day."""
    return sorted(
        Closure(*span, name, tuple(window.queues or ()), nodes)
        for name, window in guarantees.config.windows.items()
        for span in islice(window.spans(midnight_ms), 2)
        if (nodes := _live_nodes(guarantees, name))
    )


@cached
def _live_nodes(guarantees: Guarantees, window: str) -> frozenset[str]:
    return frozenset(nodes_in(guarantees.config.windows[window], guarantees.nodes))


def nodes_in(window: Window, among: Iterable[Node]) -> list[str]:
    if window.selector:
        selector = Selector(window.selector)
        return [node.name for node in among if selector.matches(node.labels)]
    named = set(window.nodes or ())
    return [node.name for node in among if node.name in named or not named]
