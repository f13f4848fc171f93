"""`SmallestFirst`: within a priority, by resources times time limit, until patience runs out."""

from collections.abc import Sequence
from math import inf

from ...projections.cluster.cache import cached
from ...projections.cluster.guarantees import Guarantees
from ...projections.cluster.lines import Head, Line, Size
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from .order import Usage


def smallest_first(usage: Usage, heads: Sequence[Head]) -> list[Head]:
    """For heads in order of age, which so decides among equals."""
    guarantees, now_ms = usage.ledger.guarantees, usage.now_ms
    return sorted(heads, key=lambda h: (h.urgency, bulk(guarantees, h.workload, h.line, now_ms)))


def bulk(guarantees: Guarantees, workload: Workload, line: Line, now_ms: int) -> tuple[float, ...]:
    """The least goes first."""
    if _out_of_patience_ms(workload, line) <= now_ms:
        return (-inf,)
    part, limit_ms = _part(guarantees, line.least), line.time_limit_ms
    return (part * limit_ms,) if limit_ms else (inf, part)


def next_reordering_ms(state: Cluster, now_ms: int) -> int | None:
    """When time alone will next change the order of such a leaf."""
    waiting = (state.lines.heads.get(leaf, ()) for leaf in state.config.smallest_first)
    times = (_out_of_patience_ms(head.workload, head.line) for heads in waiting for head in heads)
    return min((time_ms for time_ms in times if time_ms > now_ms), default=None)


def _out_of_patience_ms(workload: Workload, line: Line) -> int:
    return workload.submitted_ms + line.leaf.patience_ms


@cached
def _part(guarantees: Guarantees, size: Size) -> float:
    """Of the cluster, in the resource of which it takes most."""
    totals = guarantees.grand_totals
    return max((amount / totals[name] for name, amount in size if name in totals), default=0.0)
