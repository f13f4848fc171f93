"""A queue with all below it, as an owner of cached answers.

One fact changes one leaf. What is cached for the subtrees beside its path stays true, so a question
about all queues is put again only to those on that path.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from . import cache
from .cache import Answer, Answers, Key, cached
from .ledger import Ledger
from .state import Cluster
from .tree import TreeQueue

QUESTIONS_KEPT = 64  # of those that a queue puts to its children; it then starts afresh


class Subtree:
    """Its answers may go by the usage and the heads of its queues, and by nothing outside it."""

    __slots__ = ("_of_children", "answers", "ledger", "queue", "state")

    def __init__(self, state: Cluster, ledger: Ledger, queue: TreeQueue) -> None:
        self.state = state
        self.ledger = ledger
        self.queue = queue
        self.answers: Answers = {}
        self._of_children: dict[Hashable, dict[TreeQueue, Any]] = {}

    @staticmethod
    def of(state: Cluster, ledger: Ledger, queue: TreeQueue) -> "Subtree":
        """In the fold's ledger or a fork of it. It is good until either changes."""
        present = state.ledger
        for touched in (present.touched, state.lines.touched):
            while touched:
                changed = touched.pop()
                if tree := present.subtrees.get(changed):
                    tree.answers.clear()
                if changed.parent and (parent := present.subtrees.get(changed.parent)):
                    for known in parent._of_children.values():
                        known.pop(changed, None)
        return Subtree(state, ledger, queue)._part(queue)

    def ask_children(
        self, rule: "Callable[[Subtree, *Key], Answer]", *key: *Key
    ) -> dict[TreeQueue, Answer]:
        """In no order."""
        return self._ask(self.queue.children, rule, key)

    def ask_busy_children(
        self, rule: "Callable[[Subtree, *Key], Answer]", *key: *Key
    ) -> dict[TreeQueue, Answer]:
        """Those in which work waits."""
        return self._ask(self.state.lines.busy_children.get(self.queue, ()), rule, key)

    def _ask(
        self, children: Iterable[TreeQueue], rule: Callable[..., Answer], key: tuple[object, ...]
    ) -> dict[TreeQueue, Answer]:
        if not (children and cache.is_on()):
            return {each: rule(Subtree(self.state, self.ledger, each), *key) for each in children}
        questions = self._at_present(self.queue)._of_children
        if len(questions) > QUESTIONS_KEPT:
            questions.clear()
        known = questions.setdefault((rule, key), {})
        in_a_fork = self.ledger.touched.intersection(children)
        for child in set(children).difference(known, in_a_fork):
            known[child] = rule(self._at_present(child), *key)
        return known | {child: rule(self._part(child), *key) for child in in_a_fork}

    def _part(self, queue: TreeQueue) -> "Subtree":
        if queue in self.ledger.touched:  # a fork differs here, so what it finds is not kept
            return Subtree(self.state, self.ledger, queue)
        return self._at_present(queue)

    def _at_present(self, queue: TreeQueue) -> "Subtree":
        subtrees = self.ledger.subtrees
        if queue not in subtrees:
            subtrees[queue] = Subtree(self.state, self.ledger.present, queue)
        return subtrees[queue]


@cached
def leaves_under(tree: Subtree, test: Callable[[Subtree], bool]) -> list[TreeQueue]:
    """The leaves in which work waits that pass a test, or are below a queue that does."""
    if test(tree):
        return _busy_leaves(tree)
    return [leaf for each in tree.ask_busy_children(leaves_under, test).values() for leaf in each]


@cached
def _busy_leaves(tree: Subtree) -> list[TreeQueue]:
    if tree.queue in tree.state.lines.heads:
        return [tree.queue]
    return [leaf for each in tree.ask_busy_children(_busy_leaves).values() for leaf in each]
