"""The changes of policy that `rota tune` tries. None of them moves a guarantee or a limit."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ...events.manifests import ROOT, Queue
from ...events.models import wire_name
from ...events.times import format_duration
from ...projections.cluster.config import Config
from ...projections.cluster.tree import RESERVE_AFTER_MS, TreeQueue

Value = str | int

# `reserveAfter: never` and `StrictFIFO` are left out: one starves wide work, the other idles nodes.
_TRIED: dict[str, tuple[Value, ...]] = {
    "strategy": ("BestEffortFIFO", "SmallestFirst", "FairUsers"),
    "backfill": ("byTimeLimit", "evictable"),
    "reserve_after_ms": (0, RESERVE_AFTER_MS, 3_600_000),
    "order": ("share", "fair", "fifo"),
}
_AS_TODAY = (*_TRIED, "patience_ms")


class Tweak(NamedTuple):
    field: str
    value: Value
    queues: tuple[str, ...]  # whose manifests must say it

    def __str__(self) -> str:
        return f"{wire_name(self.field)}: {written(self.value)}"


def written(value: Value) -> str:
    return format_duration(value) if isinstance(value, int) else value


def in_force(queue: TreeQueue, field: str) -> Value:
    value: Value | None = getattr(queue.manifest if field == "strategy" else queue, field)
    return "never" if value is None else value


def tweaks_for(config: Config, waited_in: Collection[str]) -> Iterator[Tweak]:
    """Each that would change something for a leaf in which work has waited."""
    leaves = [leaf for name in sorted(waited_in) if (leaf := config.leaf(name))]
    above = list(dict.fromkeys(queue for leaf in leaves for queue in reversed(leaf.path)))
    for field, values in _TRIED.items():
        bound = (
            [queue for queue in above if len(queue.children) > 1] if field == "order" else leaves
        )
        # An inherited key is set at root, and wherever another queue overrides that.
        stating = [q for q in above if q.name == ROOT or getattr(q.manifest, field) is not None]
        for value in values:
            if any(in_force(queue, field) != value for queue in bound):
                places = leaves if field == "strategy" else stating
                yield Tweak(
                    field, value, tuple(q.name for q in places if in_force(q, field) != value)
                )


def tweaked(config: Config, tweaks: Sequence[Tweak]) -> list[Queue]:
    """The manifests that change, whole."""
    manifests: dict[str, Queue] = {}
    for tweak in tweaks:
        for name in tweak.queues:
            before = manifests.get(name) or config.queues[name].manifest
            manifests[name] = before.model_copy(update={tweak.field: tweak.value})
    return list(manifests.values())


def with_policy_of(today: Config, then: Config) -> Config:
    """A past config, with today's values of the keys that are tuned.

    So a trial differs from the present in its tweaks alone, and quotas change when they did.
    """
    return then.applied(
        queue.manifest.model_copy(update={key: getattr(now.manifest, key) for key in _AS_TODAY})
        for name, queue in then.queues.items()
        if (now := today.queues.get(name))
    )
