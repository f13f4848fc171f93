"""Where a workload stands among all that wait in its leaf."""

from math import inf

from ...events.queries import Document
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..policy.smallest_first import bulk


def place_of(state: Cluster, workload: Workload, now_ms: int) -> Document | None:
    """By priority, then size under `SmallestFirst`, then age."""
    leaf = state.config.resolve(workload.namespace, workload.queue)
    if leaf is None:
        return None
    by_size = leaf.manifest.strategy == "SmallestFirst"

    def rank(each: Workload) -> tuple[int, tuple[float, ...], int]:
        lines = state.lines.of(each.id) if by_size else ()
        size = bulk(state.ledger.guarantees, each, lines[0], now_ms) if lines else (inf, inf)
        return -each.priority, size, each.id

    ranks = [
        rank(other)
        for key, waiting in state.agenda.pending.items()
        if state.config.resolve(*key) is leaf
        for other in waiting.values()
    ]
    own = rank(workload)
    return {"queue": leaf.name, "position": sum(each <= own for each in ranks), "of": len(ranks)}
