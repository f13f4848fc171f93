"""How the cost of a decision grows with ten times the nodes, the queues or the backlog."""

from collections.abc import AsyncIterator
from dataclasses import replace

from .decisions import costs_ms
from .figures import Figure
from .full_cluster import TINY, Size

BASE = Size(nodes=1_000, queues=100, running=10_000, pending=10_000)


async def measure(quick: bool) -> AsyncIterator[Figure]:
    base, samples = (TINY, 3) if quick else (BASE, 31)
    larger = {
        "nodes, all full": replace(base, nodes=10 * base.nodes, running=10 * base.running),
        "queues": replace(base, queues=10 * base.queues),
        "backlog": replace(base, pending=10 * base.pending),
    }
    before = costs_ms(base, samples)
    for grown, size in larger.items():
        costs = zip(("an admission", "a preemption"), before, costs_ms(size, samples), strict=True)
        for what, before_ms, after_ms in costs:
            yield Figure(
                f"{what}, with ten times the {grown}",
                after_ms / before_ms,
                "times",
                at_most=2,
                note=f"{before_ms:.1f} to {after_ms:.1f} ms of CPU",
            )
