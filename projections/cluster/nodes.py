"""A node, and the room that is free on it."""

from dataclasses import dataclass

from ...events import limits, manifests
from ...events.facts import NodeReport, Placement
from ...events.quantities import GPU, WHOLE, Amounts

Rank = tuple[int, int, int, str]
"""Free GPU, CPU and memory, then the name: the fullest node sorts first."""
WHOLE_NODE = (GPU, "cpu")
"""What an exclusive pod gets all of. Like nodes often differ by a little memory."""


@dataclass(frozen=True, slots=True)
class Node:
    """What the agent reports, with the admin's word over it."""

    name: str
    flavor: str
    labels: dict[str, str]
    capacity: Amounts
    devices: tuple[int, ...]  # what each GPU offers: all of it, or nothing if it has failed
    state: manifests.NodeState
    report: NodeReport
    taints: tuple[str, ...] = ()  # its own, without its flavor's

    @staticmethod
    def of(report: NodeReport, word: manifests.Node | None) -> "Node":
        capacity = report.resources | (word.resources if word else {})
        devices = tuple(
            0 if device in report.failed_gpus else WHOLE
            for device in range(capacity.get(GPU, 0) // WHOLE)
        )
        if devices:
            capacity[GPU] = sum(devices)
        state = word.state if word else "open"
        return Node(
            name=report.name,
            flavor=(word and word.flavor) or report.flavor,
            labels=report.labels | (word.labels if word else {}) | {"node": report.name},
            capacity=capacity,
            devices=devices,
            state="held" if state == "open" and report.withdrawn else state,
            report=report,
            taints=report.taints if word is None or word.taints is None else tuple(word.taints),
        )

    @property
    def most_pods(self) -> int:
        """An exclusive pod counts as this many."""
        by_cpus = self.capacity.get("cpu", 0) * limits.PODS_PER_CPU // WHOLE
        return max(by_cpus, limits.PODS_PER_NODE)


class Room:
    """What is free on a node. It never changes: taking from it gives another."""

    __slots__ = ("devices", "free", "node", "pods_left", "rank")

    def __init__(self, node: Node, free: Amounts, devices: tuple[int, ...], pods_left: int) -> None:
        self.pods_left = pods_left  # so that even pods that ask for nothing fill it
        self.node = node
        self.free = free
        self.devices = devices
        self.rank: Rank = (free.get(GPU, 0), free.get("cpu", 0), free.get("memory", 0), node.name)

    @staticmethod
    def empty(node: Node) -> "Room":
        return Room(node, node.capacity, node.devices, node.most_pods)

    def less(self, pod: Placement, times: int = 1) -> "Room":
        free = self.free.copy()
        for resource, amount in pod.resources.items():
            if resource not in pod.off_node:
                free[resource] = free.get(resource, 0) - amount * times
        devices = self.devices
        if pod.devices:
            each = min(pod.resources.get(GPU, 0), WHOLE) * times
            devices = tuple(
                left - each if device in pod.devices else left
                for device, left in enumerate(devices)
            )
        pods = times * self.node.most_pods if pod.exclusive else times
        return Room(self.node, free, devices, self.pods_left - pods)

    def shared_with(self, other: "Room") -> "Room":
        """What is free in both of two views of one node."""
        if other is self:
            return self
        free = {name: min(left, other.free.get(name, 0)) for name, left in self.free.items()}
        devices = tuple(map(min, self.devices, other.devices))
        return Room(self.node, free, devices, min(self.pods_left, other.pods_left))
