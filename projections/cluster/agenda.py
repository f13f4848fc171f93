"""The indexes that tell the queue manager what to look at."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import TypeVar

from .workloads import Pod, Workload

Key = TypeVar("Key")
Item = TypeVar("Item")


def _leave(groups: dict[Key, dict[int, Item]], key: Key, id: int) -> None:
    del groups[key][id]
    if not groups[key]:
        del groups[key]


def is_unsettled(workload: Workload) -> bool:
    """Whether a fact must follow: pods to stop, or an attempt or a workload to end."""
    if workload.stop:
        if workload.in_checks:
            return True
        return not workload.pods or any(pod.stop is None for pod in workload.pods.values())
    if workload.leaf is None:
        return workload.unmet is not None
    return not workload.pods or (workload.revision > 0 and bool(workload.unwanted()))


@dataclass(slots=True)
class Timers:
    """At most one for each workload."""

    in_order: list[tuple[int, int]] = field(default_factory=list)  # when, and whose
    _of: dict[int, int] = field(default_factory=dict)

    def set(self, id: int, time_ms: int | None) -> None:
        if time_ms != self._of.get(id):
            if id in self._of:
                del self.in_order[bisect_left(self.in_order, (self._of.pop(id), id))]
            if time_ms is not None:
                self._of[id] = time_ms
                insort(self.in_order, (time_ms, id))

    def due(self, now_ms: int) -> list[int]:
        return [id for _, id in self.in_order[: bisect_left(self.in_order, (now_ms + 1,))]]


class Agenda:
    def __init__(self) -> None:
        self.unsettled: set[int] = set()
        self._timers = Timers()
        self.timers = self._timers.in_order
        """When a time limit or a backoff ends, or a deadline binds, and whose; soonest first."""
        self.pending: dict[tuple[str, str], dict[int, Workload]] = {}
        """By namespace and the queue that they name."""
        self.pending_in_namespace: dict[str, int] = {}
        self.pods_on: dict[str, dict[int, Pod]] = {}
        self.pods_in: dict[str, dict[int, Pod]] = {}
        """By the name of the leaf that admitted them."""
        self.stopping: dict[int, Pod] = {}
        self.strays: dict[int, Pod] = {}
        self.in_checks: dict[int, Workload] = {}
        self.cleared: set[int] = set()
        """Those of them whose checks are all ready."""
        self.check_timers = Timers()
        self._pending_as: dict[int, tuple[str, str]] = {}

    def file(self, workload: Workload, live: bool) -> None:
        id = workload.id
        if live and is_unsettled(workload):
            self.unsettled.add(id)
        else:
            self.unsettled.discard(id)

        pending = workload.leaf is None
        timer = workload.backoff_until_ms if pending else workload.ends_ms
        if pending and workload.spec.deadline_ms:
            timer = min(filter(None, (timer, workload.too_late_ms)))
        self._timers.set(id, timer if live and not workload.stop else None)
        if workload.in_checks or id in self.in_checks:
            self._file_checks(workload, live)

        namespace = workload.namespace
        key = (namespace, workload.queue) if live and pending else None
        if key != self._pending_as.get(id):
            if id in self._pending_as:
                _leave(self.pending, self._pending_as.pop(id), id)
                self.pending_in_namespace[namespace] -= 1
            if key:
                self._pending_as[id] = key
                self.pending.setdefault(key, {})[id] = workload
                self.pending_in_namespace[namespace] = (
                    self.pending_in_namespace.get(namespace, 0) + 1
                )

    def _file_checks(self, workload: Workload, live: bool) -> None:
        id, allotment = workload.id, workload.open_allotment if live else None
        self.in_checks.pop(id, None)
        self.cleared.discard(id)
        deadlines = []
        if allotment:
            self.in_checks[id] = workload
        if allotment and not workload.stop:
            deadlines = [workload.too_late_ms, *(each.deadline_ms for each in allotment.awaited)]
            if not allotment.awaited:
                self.cleared.add(id)
        self.check_timers.set(id, min(filter(None, deadlines), default=None))

    def due(self, now_ms: int) -> list[int]:
        """The workloads whose timers have run out."""
        return self._timers.due(now_ms)

    def add_pod(self, pod: Pod) -> None:
        self.pods_in.setdefault(pod.queue, {})[pod.id] = pod
        if pod.place.node:
            self.pods_on.setdefault(pod.place.node, {})[pod.id] = pod
        if pod.stop:
            self.stopping[pod.id] = pod
        if pod.stray:
            self.strays[pod.id] = pod

    def remove_pod(self, pod: Pod) -> None:
        _leave(self.pods_in, pod.queue, pod.id)
        if pod.place.node:
            _leave(self.pods_on, pod.place.node, pod.id)
        self.stopping.pop(pod.id, None)
        self.strays.pop(pod.id, None)
