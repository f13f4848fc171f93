"""Status documents of one state, with the reason why each pending workload waits."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from ...projections.cluster import status
from ...projections.cluster.budget_status import budget_status
from ...projections.cluster.figures import running_counts
from ...projections.cluster.state import Cluster
from ...projections.cluster.status import Document
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Array, EndedWorkload, Workload
from .threats import notice_of
from .why import Reasons, why_in_checks


class Documents:
    """Good until the state changes. With a `namespace`, they name no other's workloads."""

    def __init__(self, state: Cluster, now_ms: int, namespace: str | None = None) -> None:
        self._state = state
        self._now_ms = now_ms
        self._namespace = namespace

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._state, self._now_ms, self._namespace)

    def workload(self, workload: Workload | Array | EndedWorkload) -> Document:
        if isinstance(workload, EndedWorkload):
            return status.ended_status(workload)
        if isinstance(workload, Array):
            return status.array_status(self._state, workload)
        reason: str | None = None
        message: str | None = None
        if workload.stop:
            reason, message = workload.stop.cause, workload.stop.message
        elif workload.leaf is None:
            reason, message = self._reasons.why(workload)
        elif workload.in_checks:
            reason, message = why_in_checks(workload)
        document = status.workload_status(self._state, workload, reason, message)
        document["notice"] = notice_of(self._state, workload, self._now_ms)
        return document

    @cached_property
    def _pending(self) -> dict[TreeQueue, list[Iterable[Workload]]]:
        pending: dict[TreeQueue, list[Iterable[Workload]]] = defaultdict(list)
        for key, workloads in self._state.agenda.pending.items():
            leaf = self._state.config.resolve(*key)
            for queue in leaf.path if leaf else ():
                pending[queue].append(workloads.values())
        for workload in self._state.agenda.in_checks.values():
            for queue in self._state.config.home(workload.leaf or "").path:
                pending[queue].append((workload,))
        return pending

    @cached_property
    def _running(self) -> Counter[TreeQueue]:
        return running_counts(self._state)

    def queue(self, queue: TreeQueue) -> Document:
        pending = (workload for group in self._pending[queue] for workload in group)
        state, namespace = self._state, self._namespace
        document = status.queue_status(state, queue, pending, self._running[queue], namespace)
        return document | {"budgets": budget_status(state, queue, self._now_ms, namespace)}
