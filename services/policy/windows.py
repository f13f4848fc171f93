"""Windows: nothing starts on a node that will be closed to it before its time limit ends.

Work with no limit keeps off only the nodes that are closed now, and picks the others last.
"""

from ...projections.cluster.cache import cached
from ...projections.cluster.closures import Closure, closures
from ...projections.cluster.guarantees import Guarantees
from ...projections.cluster.lines import Line, Shape
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload

NodeSets = tuple[frozenset[str], ...]


def in_the_way(state: Cluster, workload: Workload, line: Line, start_ms: int) -> list[Closure]:
    """Those whose nodes it may not have, if it starts then."""
    ends_ms = _ends_ms(workload, line, start_ms) or start_ms + 1
    return [
        closure
        for closure in closures(state, start_ms)
        if closure.start_ms < ends_ms and not closure.is_for(line.leaf)
    ]


def around_windows(
    state: Cluster, workload: Workload, line: Line, shape: Shape, start_ms: int
) -> Shape:
    """The shape with the nodes that it must keep off, and those that it would rather."""
    ahead, guarantees = closures(state, start_ms), state.ledger.guarantees
    closing = tuple(each.nodes for each in ahead if not each.is_for(line.leaf))
    own = tuple(
        each.nodes for each in ahead if each.is_for(line.leaf) and each.start_ms <= start_ms
    )
    barring = tuple(each.nodes for each in in_the_way(state, workload, line, start_ms))
    barred = _union(guarantees, barring)
    shunned = _shunned(guarantees, () if _ends_ms(workload, line, start_ms) else closing, own)
    return tuple(need._replace(barred=barred, shunned=shunned) for need in shape)


def next_window_change_ms(state: Cluster, now_ms: int) -> int | None:
    """When time alone will next open nodes to some waiting work, or close them."""
    if not (ahead := closures(state, now_ms)):
        return None
    heads = state.lines.heads.values()
    limits_ms = {head.line.longest_stay_ms or 1 for each in heads for head in each}
    times = (
        time_ms
        for closure in ahead
        for limit_ms in limits_ms
        for time_ms in (closure.start_ms - limit_ms + 1, closure.end_ms)
    )
    return min((time_ms for time_ms in times if time_ms > now_ms), default=None)


def _ends_ms(workload: Workload, line: Line, start_ms: int) -> int | None:
    stay_ms = line.longest_stay_ms
    return workload.ends_ms if line.grows else stay_ms and start_ms + stay_ms


@cached
def _union(guarantees: Guarantees, sets: NodeSets) -> frozenset[str]:
    return frozenset[str]().union(*sets)


@cached
def _shunned(guarantees: Guarantees, closing: NodeSets, own: NodeSets) -> frozenset[str]:
    """A queue fills its own window first, since nobody else can."""
    everywhere = frozenset(node.name for node in guarantees.nodes)
    shunned = everywhere - _union(guarantees, own) if own else _union(guarantees, closing)
    return frozenset() if shunned == everywhere else shunned
