"""Some of a node's pods, summed up as far as a search for victims needs them."""

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Mapping
from math import inf
from typing import NamedTuple

from . import cache
from .workloads import Pod, Workload

RANKINGS_KEPT = 16
Floor = tuple[int, float, int, int]
"""The least that room for a pod could cost on a node, as `cheapest_node.py` counts it."""


class NodeSummary(NamedTuple):
    """It holds until one of the pods leaves, or changes priority. Strays are left out."""

    admitted_ms: list[int]  # one for each pod, earliest first
    total: dict[str, int]
    largest: dict[str, int]  # the most that one pod holds
    lowest_priority: float
    gangs: set[Workload]  # those that may have several pods

    @staticmethod
    def of(pods: Iterable[Pod], workloads: Mapping[int, Workload]) -> "NodeSummary":
        total: dict[str, int] = {}
        largest: dict[str, int] = {}
        admitted_ms, lowest_priority, gangs = [], inf, set()
        for pod in pods:
            if pod.stray:
                continue
            admitted_ms.append(pod.admitted_ms)
            for resource, amount in pod.place.resources.items():
                total[resource] = total.get(resource, 0) + amount
                if amount > largest.get(resource, 0):
                    largest[resource] = amount
            workload = workloads[pod.workload_id]
            if workload.priority < lowest_priority:
                lowest_priority = workload.priority
            if len(workload.gang) > 1 or workload.is_elastic:
                gangs.add(workload)
        return NodeSummary(sorted(admitted_ms), total, largest, lowest_priority, gangs)


class _Ranking(NamedTuple):
    order: list[tuple[Floor, str]]
    floors: dict[str, Floor]
    stale: set[str]


class Summaries:
    """Of all the pods on each node, and the nodes in the orders that searches last asked for."""

    def __init__(self) -> None:
        self.known: dict[str, NodeSummary] = {}
        self._rankings: dict[Hashable, _Ranking] = {}  # the latest last
        self._changed: set[str] = set()  # since the rankings were last told

    def forget(self, node: str | None) -> None:
        if node and (self.known or self._rankings):
            self.known.pop(node, None)
            self._changed.add(node)

    def ranked(
        self, key: Hashable, nodes: Iterable[str], floor_of: Callable[[str], Floor | None]
    ) -> list[tuple[Floor, str]]:
        """Those that have a floor, lowest first. It may go by the key, the node and its pods."""
        if not cache.is_on():
            return sorted([(floor, node) for node in nodes if (floor := floor_of(node))])
        for ranking in self._rankings.values():
            ranking.stale.update(self._changed)
        self._changed.clear()
        ranking = self._rankings.pop(key) if key in self._rankings else _Ranking([], {}, set(nodes))
        self._rankings[key] = order, floors, stale = ranking
        if len(self._rankings) > RANKINGS_KEPT:
            del self._rankings[next(iter(self._rankings))]
        if not order:  # one sort is quicker than as many insertions
            floors.update({node: floor for node in stale if (floor := floor_of(node))})
            order += sorted(zip(floors.values(), floors, strict=True))
            stale.clear()
        while stale:
            if floor := floors.pop(node := stale.pop(), None):
                del order[bisect_left(order, (floor, node))]
            if floor := floor_of(node):
                floors[node] = floor
                insort(order, (floor, node))
        return order
