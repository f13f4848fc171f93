"""One claimant against one leaf: the words that the rules of preemption are written in."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ....events.quantities import format_quantity
from ....projections.cluster.guarantees import Account
from ....projections.cluster.ledger import Ledger
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Pod, Workload
from ..asks import Ask
from ..guarantees import is_within, seen_from
from ..quota import Demand

Lacks = frozenset[tuple[str, str]]
"""The flavors and resources that the claimant has too little of."""


class Victim(NamedTuple):
    """One elastic pod, or a whole workload."""

    workload: Workload
    leaf: TreeQueue
    pods: tuple[Pod, ...]
    whole: bool

    @property
    def order(self) -> tuple[bool, int, int]:
        """Elastic pods first, then lower priority, then the most recently admitted."""
        first_pod = self.workload.gang[0].id if self.whole else self.pods[0].id
        return self.whole, self.workload.priority, -first_pod


def up_to_branch(leaf: TreeQueue, other: TreeQueue) -> list[TreeQueue]:
    """From a leaf up to the child of its lowest common ancestor with another."""
    return [queue for queue in leaf.path if queue not in other.path]


def claims_within(ledger: Ledger, queue: TreeQueue, demand: Demand, lacks: Lacks) -> bool:
    """Within its guarantee in the measured resources that it lacks, or else in all it uses."""
    lacking = {
        account: amount
        for account, amount in seen_from(queue, demand)
        if account.measured and (account.flavor, account.resource) in lacks
    }
    return is_within(ledger, queue, lacking or demand)


class Case:
    """It is judged on the ledger as that stands, so make another after each eviction."""

    def __init__(
        self, ledger: Ledger, ask: Ask, demand: Demand, lacks: Lacks, leaf: TreeQueue
    ) -> None:
        self.ledger = ledger
        self.ask = ask
        self.claimant = ask.workload
        self.rights = ask.line.leaf.rights
        self.demand = demand
        self.lacks = lacks
        self.leaf = leaf
        self.same_leaf = leaf is ask.line.leaf
        self.ours = up_to_branch(ask.line.leaf, leaf)
        self.theirs = up_to_branch(leaf, ask.line.leaf)
        self.ancestor = ask.line.leaf.path[len(self.ours)]

    def is_within(self, queue: TreeQueue) -> bool:
        return claims_within(self.ledger, queue, self.demand, self.lacks)

    @cached_property
    def within_at(self) -> TreeQueue | None:
        """The lowest queue, from the claimant's leaf up to its branch, that it is within."""
        return next(filter(self.is_within, self.ours), None)

    def _judged(self, queue: TreeQueue) -> tuple[Sequence[Account], bool]:
        flavors = sorted({account.flavor for account in self.demand})
        measured = [a for flavor in flavors for a in self.ledger.guarantees.measured(queue, flavor)]
        lacking = [a for a in measured if (a.flavor, a.resource) in self.lacks]
        return lacking or measured, bool(lacking)

    @cached_property
    def _shielding(self) -> set[tuple[str, str]] | None:
        """The resources whose use puts a victim under a guarantee; None if all victims are."""
        shielding = set()
        for queue in self.theirs:
            judged, lacking = self._judged(queue)
            if not any(self.ledger.used[account] > account.guarantee for account in judged):
                if lacking:
                    return None
                shielding |= {(account.flavor, account.resource) for account in judged}
        return shielding

    @property
    def may_be_over(self) -> bool:
        return not self.same_leaf and self._shielding is not None

    def is_over(self, victim: Victim) -> bool:
        """Its leaf, and every queue up to its branch, is over its guarantee."""
        shielding = self._shielding
        if shielding is None or self.same_leaf:
            return False
        places = (pod.place for pod in victim.pods) if shielding else ()
        return not any((f, r) in shielding for place in places for r, f in place.flavors.items())

    def is_lower(self, victim: Victim) -> bool:
        return victim.workload.priority < self.claimant.priority

    def figures(self, queue: TreeQueue) -> str:
        judged, _ = self._judged(queue)
        held = ", ".join(
            f"{account.resource} {format_quantity(account.resource, self.ledger.used[account])} "
            f"of a guarantee of {format_quantity(account.resource, account.guarantee)}"
            for account in judged
        )
        return f"{queue.name} held {held}" if held else f"{queue.name} had no guarantee"
