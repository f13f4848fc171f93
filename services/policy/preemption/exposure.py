"""Which leaves a claimant's rules could reach at all. Most searches end here."""

from collections.abc import Iterator
from math import inf

from ....projections.cluster.cache import cached
from ....projections.cluster.ledger import Ledger
from ....projections.cluster.subtrees import Subtree
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Workload
from ..asks import Ask
from ..forecast import Forecast, guests_of
from ..guarantees import is_within
from .rules import rules_for
from .victims import Claim

Keys = tuple[tuple[str, str], ...]  # flavors and resources


def has_own_victims(forecast: Forecast, ask: Ask) -> bool:
    leaf, rule = ask.line.leaf, ask.line.leaf.rights.within_queue
    spared_from = ask.workload.priority + (rule == "lowerOrNewer")
    if any(pod.queue == leaf.name for pod in guests_of(forecast, ask.workload)):
        return True
    if (
        leaf.borrows_when_spent
        and leaf.rights.reclaim != "never"
        and _has_work_over_budget(forecast, leaf)
    ):
        return True
    return rule != "never" and _lowest_priority(forecast, leaf) < spared_from


@cached
def _lowest_priority(forecast: Forecast, leaf: TreeQueue) -> float:
    return min((workload.priority for workload in _staying(forecast, leaf)), default=inf)


@cached
def _has_work_over_budget(forecast: Forecast, leaf: TreeQueue) -> bool:
    return any(workload.over_budget for workload in _staying(forecast, leaf))


def _staying(forecast: Forecast, leaf: TreeQueue) -> Iterator[Workload]:
    state = forecast.state
    for pod in state.agenda.pods_in.get(leaf.name, {}).values():
        if not (pod.stray or pod.id in forecast.gone):
            yield state.workloads[pod.workload_id]


class Exposed:
    """The leaves that one claim could reach, whatever it turns out to lack. Judged on demand."""

    def __init__(self, claim: Claim, forecast: Forecast) -> None:
        self._claim, self._ledger = claim, forecast.ledger
        self._own = claim.ask.line.leaf
        keys = tuple((account.flavor, account.resource) for account in claim.demand)
        reaches_the_within = self._own.rights.lower_queues or claim.ask.workload.guests
        self._unless_within = None if reaches_the_within else keys
        self._guesses = [frozenset([key]) for key in keys] + [frozenset(keys)] * (len(keys) > 1)
        self._known = {self._own: has_own_victims(forecast, claim.ask)}

    def __contains__(self, leaf: TreeQueue) -> bool:
        if leaf not in self._known:
            claim, ledger = self._claim, self._ledger
            self._known[leaf] = _is_open(ledger, leaf, self._unless_within) and (
                self._known[self._own]  # its own victims can change its standing against others
                or any(rules_for(claim.case(ledger, lacks, leaf)) for lacks in self._guesses)
            )
        return self._known[leaf]

    def under(self, queues: set[TreeQueue]) -> Iterator[TreeQueue]:
        """Its own if that is exposed; then those below these queues that have pods."""
        state = self._claim.state
        if self._own in self:
            yield self._own
        pods_in, config = state.agenda.pods_in, state.config
        heirs = {config.home(name) for name in config.last_parents if name in pods_in}
        for top in [queue for queue in queues if queues.isdisjoint(queue.path[1:])]:
            for leaf in _open_queues(Subtree.of(state, self._ledger, top), self._unless_within):
                has_pods = leaf.name in pods_in or leaf in heirs
                if has_pods and leaf is not self._own and leaf in self:
                    yield leaf


def _is_open(ledger: Ledger, leaf: TreeQueue, unless_within: Keys | None) -> bool:
    """All are, but for one that is within its guarantee in each of these keys."""
    if unless_within is None or leaf.borrows_when_spent:
        return True
    accounts = (ledger.guarantees.account(leaf, *key) for key in unless_within)
    return not all(is_within(ledger, leaf, {account: 0}) for account in accounts)


@cached
def _open_queues(tree: Subtree, unless_within: Keys | None) -> list[TreeQueue]:
    """Parents too, since they keep the pods of a leaf that is deleted or becomes one."""
    own = [tree.queue] if _is_open(tree.ledger, tree.queue, unless_within) else []
    below = tree.ask_children(_open_queues, unless_within)
    return own + [queue for each in below.values() for queue in each]
