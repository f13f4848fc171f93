"""Nodes and queues in Slurm's words, from their status documents. A leaf queue is a partition."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ...events.quantities import GPU, Amounts, parse_quantity
from ...events.times import parse_duration
from .display import NULL, gres_names, wholes

Document = Mapping[str, Any]
DEFAULT = "default"  # the queue of a job that names none, and the flavor of such a node
_AVAILABILITY = {"open": "up", "closed": "drain", "held": "down", "evicting": "down"}


class Node(NamedTuple):
    name: str
    flavor: str
    labels: dict[str, str]
    capacity: Amounts
    used: Amounts
    state: str  # as sinfo's %T
    reason: str | None
    taints: tuple[str, ...] = ()

    @classmethod
    def read(cls, status: Document) -> "Node":
        capacity, used = (
            {name: parse_quantity(name, text) for name, text in status[key].items()}
            for key in ("capacity", "used")
        )
        busy = status["podCount"]
        if status["state"] == "lost":
            state = "down*"
        elif status["state"] != "open":
            state = "draining" if busy else "drained"
        elif busy:
            state = "mixed" if used.get("cpu", 0) < capacity.get("cpu", 0) else "allocated"
        else:
            state = "idle"
        reason = status["reason"] or ("Not responding" if state == "down*" else None)
        name, flavor, labels = status["name"], status["flavor"], status["labels"]
        return cls(
            name, flavor, labels, capacity, used, state, reason, (*status.get("taints", ()),)
        )

    @property
    def is_usable(self) -> bool:
        return self.state in ("idle", "mixed", "allocated")

    @property
    def cpus(self) -> int:
        return wholes(self.capacity, "cpu")

    @property
    def features(self) -> list[str]:
        """Its flavor, and each label whose value is `true`."""
        flags = [key for key, value in self.labels.items() if value == "true"]
        return [self.flavor] * (self.flavor != DEFAULT) + flags

    def gres(self, amounts: Amounts) -> str:
        """Its flavor is the type of its GPUs."""
        kind = {GPU: f"{GPU}:{self.flavor}"} if self.flavor != DEFAULT else {}
        names = gres_names(self.capacity)
        return ",".join(f"{kind.get(name, name)}:{wholes(amounts, name)}" for name in names) or NULL


class Partition(NamedTuple):
    name: str
    availability: str
    default_ms: int | None
    max_ms: int | None
    nodes: list[Node]


def read_partitions(
    queues: Iterable[Document], config: Iterable[Document], nodes: list[Node]
) -> Iterator[Partition]:
    """A partition's nodes are those of the flavors that it may use."""
    manifests = {each["name"]: each for each in config if each["kind"] == "Queue"}
    statuses = {queue["name"]: queue for queue in queues}
    parents = {queue["parent"] for queue in statuses.values()}
    for name in sorted(statuses.keys() - parents):
        path = [name]
        while parent := statuses[path[-1]]["parent"]:
            path.append(parent)
        limits = [manifests.get(each, {}).get("timeLimit", {}) for each in path]
        defaults, maxes = (
            [parse_duration(limit[key]) for limit in limits if key in limit]
            for key in ("default", "max")
        )
        states = [statuses[each]["state"] for each in path if statuses[each]["state"] != "open"]
        yield Partition(
            name,
            _AVAILABILITY[[*states, "open"][0]],
            defaults[0] if defaults else None,
            min(maxes, default=None),
            nodes_of(statuses[name], nodes),
        )


def nodes_of(queue: Document, nodes: list[Node]) -> list[Node]:
    """A flavor whose nodes are all lost has no figures, so such a node is shown in every queue."""
    live = {node.flavor for node in nodes if node.state != "down*"}
    return [node for node in nodes if node.flavor in queue["max"] or node.flavor not in live]
