"""Guarantees: whether work is within one, or borrows."""

from collections import Counter
from collections.abc import Iterator

from ...projections.cluster import cache
from ...projections.cluster.cache import cached
from ...projections.cluster.guarantees import Account, Guarantees
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.subtrees import Subtree, leaves_under
from ...projections.cluster.tree import TreeQueue
from .asks import Ask, Terms, terms_of
from .quota import Demand


def seen_from(queue: TreeQueue, demand: Demand) -> Iterator[tuple[Account, int]]:
    """A leaf's demand, in the accounts of that leaf or of a queue above it."""
    for account, amount in demand.items():
        yield account.path[-len(queue.path)], amount


def is_within(ledger: Ledger, queue: TreeQueue, demand: Demand) -> bool:
    """It asks for something measured, and the queue stays at or below the guarantee with it."""
    measured = False
    for account, amount in seen_from(queue, demand):
        if account.measured:
            if ledger.used[account] + amount > account.guarantee:
                return False
            measured = True
    return measured


def borrows(ledger: Ledger, ask: Ask, demand: Demand) -> bool:
    """Work that is over its budget has no guarantee."""
    return ask.line.over_budget or not is_within(ledger, ask.line.leaf, demand)


def exceeds(ledger: Ledger, leaf: TreeQueue, demand: Demand) -> bool:
    """Then it is not within, whatever else it asks for."""
    return any(a.measured and not is_within(ledger, leaf, {a: n}) for a, n in demand.items())


def may_be_within(ledger: Ledger, terms: Terms, below: TreeQueue) -> bool:
    """In some resource and choice of flavors, at its leaf or at any other queue below `below`."""
    return any(
        above.measured and ledger.used[above] + amount <= above.guarantee
        for account, amount in _least_charges(ledger.guarantees, terms).items()
        for above in account.path[: -len(below.path)]
    )


@cached
def _least_charges(guarantees: Guarantees, terms: Terms) -> Demand:
    """For each account, the least that a choice of flavors which uses it would charge it."""
    certain: Demand = {}
    possible: Demand = {}
    for need, options in zip(terms.shape, terms.options, strict=True):
        for (account, each), times in Counter(c for o in options for c in o.charges).items():
            amount = each * need.least
            if times == len(options):
                certain[account] = certain.get(account, 0) + amount
            else:
                possible[account] = min(amount, possible.get(account, amount))
    return possible | certain


def owed_leaves(state: Cluster, ledger: Ledger) -> list[TreeQueue]:
    """Those in which work waits, where they or a queue above have less than a guarantee."""
    return leaves_under(Subtree.of(state, ledger, state.config.root), _is_owed)


def leaves_owed_enough(state: Cluster, ledger: Ledger) -> list[TreeQueue]:
    """No head of another `may_be_within`. A full queue is often still owed a part of a pod."""
    if not cache.is_on():
        return list(state.lines.heads)
    return leaves_under(Subtree.of(state, ledger, state.config.root), _is_owed_enough)


def _is_owed_enough(tree: Subtree) -> bool:
    ledger, queue = tree.ledger, tree.queue
    if not (queue.is_leaf and queue.parent):
        return _is_owed(tree)
    terms = (terms_of(ledger.guarantees, head.line) for head in tree.state.lines.heads[queue])
    return any(may_be_within(ledger, each.at_least(), below=queue.parent) for each in terms)


def _is_owed(tree: Subtree) -> bool:
    ledger, queue, guarantees = tree.ledger, tree.queue, tree.ledger.guarantees
    for flavor in guarantees.totals if queue.parent else ():
        for account in guarantees.measured(queue, flavor):
            if ledger.used[account] < account.guarantee:
                return True
    return False
