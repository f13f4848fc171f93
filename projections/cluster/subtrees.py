"""A queue with all below it, as an owner of cached answers.

One fact changes one leaf. What is cached for the subtrees beside its path stays true, so a question
about all queues costs as much as that path has children.
"""

from collections.abc import Callable

from .cache import Answers, cached
from .ledger import Ledger
from .state import Cluster
from .tree import TreeQueue


class Subtree:
    """Its answers may go by the usage and the heads of its queues, and by nothing outside it."""

    __slots__ = ("answers", "ledger", "queue", "state")

    def __init__(self, state: Cluster, ledger: Ledger, queue: TreeQueue) -> None:
        self.state = state
        self.ledger = ledger
        self.queue = queue
        self.answers: Answers = {}

    @staticmethod
    def of(state: Cluster, ledger: Ledger, queue: TreeQueue) -> "Subtree":
        """In the fold's ledger or a fork of it. It is good until either changes."""
        present = state.ledger
        for touched in (present.touched, state.lines.touched):
            while touched:
                present.subtrees.pop(touched.pop(), None)
        return Subtree(state, ledger, queue)._part(queue)

    def children(self) -> list["Subtree"]:
        return [self._part(child) for child in self.queue.children]

    def busy_children(self) -> list["Subtree"]:
        """Those in which work waits."""
        return [self._part(child) for child in self.state.lines.busy_children.get(self.queue, ())]

    def _part(self, queue: TreeQueue) -> "Subtree":
        ledger = self.ledger
        if queue in ledger.touched:  # a fork differs here, so what it finds is not kept
            return Subtree(self.state, ledger, queue)
        if queue not in ledger.subtrees:
            ledger.subtrees[queue] = Subtree(self.state, self.state.ledger, queue)
        return ledger.subtrees[queue]


@cached
def leaves_under(tree: Subtree, test: Callable[[Ledger, TreeQueue], bool]) -> list[TreeQueue]:
    """The leaves in which work waits that pass a test, or are below a queue that does."""
    if test(tree.ledger, tree.queue):
        return _busy_leaves(tree)
    return [leaf for child in tree.busy_children() for leaf in leaves_under(child, test)]


@cached
def _busy_leaves(tree: Subtree) -> list[TreeQueue]:
    if tree.queue in tree.state.lines.heads:
        return [tree.queue]
    return [leaf for child in tree.busy_children() for leaf in _busy_leaves(child)]
