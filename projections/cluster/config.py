"""The manifests in force. A change makes a new Config, so an old one stays as it was."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from ...events.manifests import (
    DEFAULT,
    ROOT,
    AnyManifest,
    Flavor,
    LocalQueue,
    Node,
    PriorityClass,
    Queue,
    Settings,
    identity,
)
from ...events.windows import Window
from .tree import TreeQueue, grow_tree

Kind = TypeVar("Kind", bound=AnyManifest)
Manifests = Mapping[tuple[str, str], AnyManifest]


class Config:
    def __init__(self, manifests: Manifests, last_parents: Mapping[str, str]) -> None:
        self.manifests = manifests
        self.last_parents = last_parents  # of deleted queues, whose pods may run on
        self.local_queues = self._all(LocalQueue)
        self.nodes = self._all(Node)
        self.priority_classes = self._all(PriorityClass)
        self.windows = self._all(Window)
        self.settings = self._all(Settings).get("") or Settings(kind="Settings")
        flavors = self._all(Flavor)
        self.external = {name: f for name, f in flavors.items() if f.placement != "nodes"}
        self.remote = {name for name, f in flavors.items() if f.placement == "remote"}
        self.flavor_taints = {name: f.taints for name, f in flavors.items() if f.taints}
        self.queues = grow_tree(self._all(Queue))
        self.root = self.queues[ROOT]
        self.smallest_first = [
            q for q in self.queues.values() if q.manifest.strategy == "SmallestFirst"
        ]
        self.has_half_lives = any(queue.manifest.half_life_ms for queue in self.queues.values())
        self.has_budgets = any(queue.budgets for queue in self.queues.values())
        self.evicting = [m for m in manifests.values() if getattr(m, "state", "") == "evicting"]

    def __reduce__(self) -> tuple[object, ...]:
        return Config, (self.manifests, self.last_parents)

    def _all(self, kind: type[Kind]) -> dict[str, Kind]:
        return {name: m for (_, name), m in self.manifests.items() if isinstance(m, kind)}

    @staticmethod
    def initial() -> "Config":
        default = Queue(kind="Queue", name=DEFAULT)
        return Config({identity(default): default}, {})

    def applied(self, manifests: Iterable[AnyManifest]) -> "Config":
        changed = {identity(manifest): manifest for manifest in manifests}
        return Config({**self.manifests, **changed}, self.last_parents)

    def deleted(self, manifests: Iterable[AnyManifest]) -> "Config":
        gone = set(map(identity, manifests))
        kept = {key: manifest for key, manifest in self.manifests.items() if key not in gone}
        parents = {
            name: queue.parent.name
            for name, queue in self.queues.items()
            if queue.parent and ("Queue", name) in gone
        }
        return Config(kept, {**self.last_parents, **parents})

    def local_queue(self, namespace: str, name: str) -> LocalQueue | None:
        return self.local_queues.get(f"{namespace}/{name}") if self.local_queues else None

    def leaf(self, name: str) -> TreeQueue | None:
        queue = self.queues.get(name)
        return queue if queue and queue.is_leaf else None

    def resolve(self, namespace: str, name: str) -> TreeQueue | None:
        """The leaf that a workload's `queue` means now."""
        local = self.local_queue(namespace, name)
        return self.leaf(local.queue if local else name)

    def home(self, name: str) -> TreeQueue:
        """Where the pods that the leaf `name` admitted are charged."""
        while name not in self.queues:
            name = self.last_parents.get(name, ROOT)
        return self.queues[name]
