"""Each queue's figures as numbers, for charts and metrics. Waiting workloads cost nothing here."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...events.quantities import base_units
from .guarantees import Account
from .ledger import Ledger
from .state import Cluster
from .tree import TreeQueue


class Share(NamedTuple):
    """In whole units: cores, GPUs, bytes."""

    flavor: str
    resource: str
    used: float
    guarantee: float | None  # None where the queue is not measured
    max: float
    borrowed: float


class QueueFigures(NamedTuple):
    """Of a queue's whole subtree."""

    queue: TreeQueue
    pending: int
    running: int
    shares: list[Share]


def queue_figures(state: Cluster) -> list[QueueFigures]:
    """Depth first, so that they print as a tree."""
    config = state.config
    pending: Counter[TreeQueue] = Counter()
    for key, workloads in state.agenda.pending.items():
        leaf = config.resolve(*key) or config.root  # one with no queue is still the cluster's
        pending.update(dict.fromkeys(leaf.path, len(workloads)))
    for workload in state.agenda.in_checks.values():
        pending.update(config.home(workload.leaf or "").path)
    running = running_counts(state)
    return [
        QueueFigures(queue, pending[queue], running[queue], list(_shares(state, queue)))
        for queue in sorted(config.queues.values(), key=lambda q: [a.name for a in q.path[::-1]])
    ]


def running_counts(state: Cluster) -> Counter[TreeQueue]:
    """How many workloads have admitted pods in each queue's subtree."""
    running: Counter[TreeQueue] = Counter()
    for name, pods in state.agenda.pods_in.items():
        count = len({pod.workload_id for pod in pods.values() if not (pod.stray or pod.allotted)})
        running.update(dict.fromkeys(state.config.home(name).path, count))
    return running


def borrowed(ledger: Ledger, account: Account) -> int:
    """A resource that a guarantee leaves out is not counted. With no guarantee, all is borrowed."""
    if account.measured:
        return max(0, ledger.used[account] - account.guarantee)
    return 0 if ledger.guarantees.measured(account.queue, account.flavor) else ledger.used[account]


def _shares(state: Cluster, queue: TreeQueue) -> Iterator[Share]:
    ledger = state.ledger
    guarantees = ledger.guarantees
    usable = [a for flavor in guarantees.flavors(queue) for a in guarantees.accounts(queue, flavor)]
    in_use = [account for account in guarantees.known(queue) if ledger.used[account]]
    for account in dict.fromkeys([*usable, *in_use]):
        unit = base_units(account.resource)
        yield Share(
            account.flavor,
            account.resource,
            ledger.used[account] / unit,
            account.guarantee / unit if account.measured else None,
            account.max / unit,
            borrowed(ledger, account) / unit,
        )
