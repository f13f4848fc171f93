"""Quota: `max`, `borrowingLimit` and `lendingLimit`, which bound what a queue may borrow."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...events.facts import Placement
from ...projections.cluster.guarantees import Account
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Size
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Pod

Demand = dict[Account, int]
"""What a request adds to each of its leaf's accounts."""


class Shortage(NamedTuple):
    account: Account  # of the queue whose ceiling is in the way
    needs: int
    left: int
    ceiling: int
    over_all_flavors: bool = False


def demand_of(ledger: Ledger, leaf: TreeQueue, places: Iterable[Placement]) -> Demand:
    demand: Demand = {}
    for place in places:
        for resource, amount in place.resources.items():
            account = ledger.guarantees.account(leaf, place.flavors[resource], resource)
            demand[account] = demand.get(account, 0) + amount
    return demand


def shortages(ledger: Ledger, demand: Demand) -> Iterator[Shortage]:
    """Each ceiling on the way to root that the request would take a load above."""
    for account, amount in demand.items():
        for above, rise in ledger.rises(account, amount):
            if above.ceiling is not None and rise > (left := above.ceiling - ledger.load(above)):
                yield Shortage(above, rise, max(0, left), above.ceiling)
        for queue, resource, cap in account.queue.sum_caps:
            if resource == account.resource:
                needs = sum(more for other, more in demand.items() if other.resource == resource)
                if needs > (left := cap - used_in_all_flavors(ledger, queue, resource)):
                    capped = ledger.guarantees.account(queue, account.flavor, resource)
                    yield Shortage(capped, needs, max(0, left), cap, over_all_flavors=True)


def fits_quota(ledger: Ledger, demand: Demand) -> bool:
    for account, amount in demand.items():
        if account.is_shielded or account.queue.sum_caps:
            return next(shortages(ledger, demand), None) is None
        for above in account.path:  # the usual case, and the most travelled code in rota
            if above.ceiling is not None and ledger.load(above) + amount > above.ceiling:
                return False
    return True


def used_in_all_flavors(ledger: Ledger, queue: TreeQueue, resource: str) -> int:
    return sum(ledger.used[account] for account in ledger.guarantees.across(queue, resource))


class Supply(dict[str, int]):
    """What is free of each resource in the whole cluster: a quick way to rule a line out."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def __missing__(self, resource: str) -> int:
        free = self[resource] = self._ledger.free(resource)
        return free

    def free_up(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            for resource, amount in pod.place.resources.items():
                self[resource] += amount

    def covers(self, size: Size) -> bool:
        for resource, amount in size:  # noqa: SIM110 (a loop is twice as quick)
            if amount > self[resource]:
                return False
        return True

    def covers_any(self, sizes: Iterable[Size]) -> bool:
        return any(map(self.covers, sizes))
