"""The indexes that tell the queue manager what to look at."""

from bisect import bisect_left, insort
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
        return not workload.pods or any(pod.stop is None for pod in workload.pods.values())
    if workload.leaf is None:
        return workload.unmet is not None
    return not workload.pods or (workload.revision > 0 and bool(workload.unwanted()))


class Agenda:
    def __init__(self) -> None:
        self.unsettled: set[int] = set()
        self.timers: list[tuple[int, int]] = []
        """When a time limit or a backoff ends, or a deadline binds, and whose; soonest first."""
        self.pending: dict[tuple[str, str], dict[int, Workload]] = {}
        """By namespace and the queue that they name."""
        self.pending_in_namespace: dict[str, int] = {}
        self.pods_on: dict[str, dict[int, Pod]] = {}
        self.pods_in: dict[str, dict[int, Pod]] = {}
        """By the name of the leaf that admitted them."""
        self.stopping: dict[int, Pod] = {}
        self.strays: dict[int, Pod] = {}
        self._timer_of: dict[int, int] = {}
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
        timer = timer if live and not workload.stop else None
        if timer != self._timer_of.get(id):
            if id in self._timer_of:
                del self.timers[bisect_left(self.timers, (self._timer_of.pop(id), id))]
            if timer is not None:
                self._timer_of[id] = timer
                insort(self.timers, (timer, id))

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

    def due(self, now_ms: int) -> list[int]:
        """The workloads whose timers have run out."""
        return [id for _, id in self.timers[: bisect_left(self.timers, (now_ms + 1,))]]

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
