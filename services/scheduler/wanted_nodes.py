"""Whether any waiting work could have a node, told without asking each leaf.

A sum of what is free cannot tell: an idle node may be held, tainted or closed by a window.
"""

from functools import cached_property

from ...events.times import UNITS_MS
from ...projections.cluster import cache
from ...projections.cluster.cache import cached
from ...projections.cluster.state import Cluster
from ...projections.cluster.subtrees import Subtree
from ..policy.asks import ask_of
from ..policy.placement import Wish, could_be_met, wish_of
from ..policy.windows import next_window_change_ms


class WantedNodes:
    """Make one for each decision. Admissions only take room, so a wish that fails is dropped."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self._state, self._now_ms = state, now_ms
        self._failed: set[Wish] = set()

    def any_left(self) -> bool:
        state = self._state
        if not (state.nodes and cache.is_on()):
            return True
        tree = Subtree.of(state, state.ledger, state.config.root)
        for wish in _wishes(tree, self._steady_until_ms) - self._failed:
            if could_be_met(state.ledger, wish):
                return True
            self._failed.add(wish)
        return False

    @cached_property
    def _steady_until_ms(self) -> int:
        """Windows bar the same nodes then as now, so many decisions share the answers for it."""
        midnight_ms = (self._now_ms // UNITS_MS["d"] + 1) * UNITS_MS["d"]
        change_ms = next_window_change_ms(self._state, self._now_ms)
        return min(change_ms or midnight_ms, midnight_ms) - 1


@cached
def _wishes(tree: Subtree, start_ms: int) -> set[Wish]:
    """Of the first pod of each head, in each of its flavors."""
    wishes = set[Wish]().union(*tree.ask_busy_children(_wishes, start_ms).values())
    for *_, line, workload in tree.state.lines.heads.get(tree.queue, ()):
        terms = ask_of(tree.state, workload, line, start_ms).terms.at_least()
        if line.grows:  # what bars it goes by its end, which can move while its line stays
            terms = terms.without_windows()
        wishes |= {wish_of(tree.ledger, terms.shape[0], option) for option in terms.options[0]}
    return wishes
