"""The order in which nodes are tried: the fullest that fits (`pack`) or the emptiest (`spread`)."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from itertools import chain
from typing import NamedTuple

from ...events.quantities import GPU, WHOLE
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.nodes import Rank, Room

Preference = tuple[int, int, int, int, str]
POD_COUNT = "pod count"  # what a node lacks that has as many pods as it takes; no resource's name


class Pattern(NamedTuple):
    """What one pod needs of its node."""

    resources: tuple[tuple[str, int], ...]
    gpu: int
    cpu: int
    memory: int
    spread: bool
    exclusive: bool

    @staticmethod
    def of(ledger: Ledger, on_node: tuple[tuple[str, int], ...], exclusive: bool) -> "Pattern":
        amount, spread = dict(on_node).get, ledger.config.settings.packing == "spread"
        gpu, cpu, memory = amount(GPU, 0), amount("cpu", 0), amount("memory", 0)
        return Pattern(on_node, gpu, cpu, memory, spread, exclusive)

    def lacking(self, room: Room) -> list[str]:
        """The resources of which the room has too little."""
        short = [name for name, amount in self.resources if room.free.get(name, 0) < amount]
        if self.gpu and GPU not in short:
            each = min(self.gpu, WHOLE)
            if sum(left >= each for left in room.devices) * each < self.gpu:
                short.append(GPU)
        pods = room.node.most_pods if self.exclusive else 1
        return short if room.pods_left >= pods else [*short, POD_COUNT]

    def devices(self, room: Room, present: Room) -> tuple[int, ...]:
        """A fraction takes the fullest device that holds it, so that whole ones stay whole.

        A reservation prefers devices that are busy at present, and so leaves the idle ones usable.
        """
        if not self.gpu:
            return ()
        each = min(self.gpu, WHOLE)
        roomy = sorted(
            (left, present.devices[device], device)
            for device, left in enumerate(room.devices)
            if left >= each
        )
        return tuple(sorted(device for _, _, device in roomy[: self.gpu // each]))

    def stranding(self, rank: Rank) -> int:
        """For a pod without GPUs: 1 if it lands by free ones, 2 if it leaves them unusable."""
        gpu, cpu, memory, _ = rank
        if self.gpu or gpu <= 0:
            return 0
        return 2 if 0 < cpu <= self.cpu or 0 < memory <= self.memory else 1

    def preference(self, rank: Rank) -> Preference:
        gpu, cpu, memory, name = rank
        if self.spread:
            return self.stranding(rank), -gpu, -cpu, -memory, name
        return self.stranding(rank), gpu, cpu, memory, name


def nodes_in_order(
    ledger: Ledger, flavor: str, pattern: Pattern, present: Iterator[Rank]
) -> Iterator[str]:
    """By preference: those that have room at `present`, and those that a fork gives room."""
    if not ledger.changed:
        return (rank[-1] for rank in present)
    changed = [
        room.rank
        for room in ledger.changed.values()
        if room.node.flavor == flavor and room.node.state == "open" and not pattern.lacking(room)
    ]
    unchanged = (rank for rank in present if rank[-1] not in ledger.changed)
    both = merge(sorted(changed, key=pattern.preference), unchanged, key=pattern.preference)
    return (rank[-1] for rank in both)


def by_preference(ranked: list[Rank], pattern: Pattern) -> Iterator[Rank]:
    """Those that may have room."""
    if not pattern.spread:
        ranks = _fullest_first(ranked, pattern)
    elif pattern.gpu:
        ranks = _emptiest_first(ranked, pattern, bisect_left(ranked, (pattern.gpu,)), len(ranked))
    else:
        with_gpus = bisect_left(ranked, (1,))
        ranks = chain(
            _emptiest_first(ranked, pattern, 0, with_gpus),
            _emptiest_first(ranked, pattern, with_gpus, len(ranked)),
        )
    last_resort = []
    for rank in ranks:
        if pattern.stranding(rank) == 2:
            last_resort.append(rank)
        else:
            yield rank
    yield from last_resort


def _fullest_first(ranked: list[Rank], pattern: Pattern) -> Iterator[Rank]:
    """Jumps over each run of nodes with too little CPU or memory."""
    at = bisect_left(ranked, (pattern.gpu,)) if pattern.gpu else 0
    while at < len(ranked):
        gpu, cpu, memory, _ = rank = ranked[at]
        if pattern.cpu and cpu < pattern.cpu:
            at = bisect_left(ranked, (gpu, pattern.cpu), at)
        elif pattern.memory and memory < pattern.memory:
            at = bisect_left(ranked, (gpu, cpu, pattern.memory), at)
        else:
            yield rank
            at += 1


def _emptiest_first(ranked: list[Rank], pattern: Pattern, start: int, end: int) -> Iterator[Rank]:
    while end > start:
        gpu, cpu, memory, _ = ranked[end - 1]
        if pattern.cpu and cpu < pattern.cpu:
            end = bisect_left(ranked, (gpu,), start, end)
        elif pattern.memory and memory < pattern.memory:
            end = bisect_left(ranked, (gpu, cpu), start, end)
        else:
            equals = bisect_left(ranked, (gpu, cpu, memory), start, end)
            yield from map(ranked.__getitem__, range(equals, end))
            end = equals
