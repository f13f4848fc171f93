"""`StrictFIFO`: nothing passes a head that waits for room."""

from collections.abc import Iterable, Iterator

from ...projections.cluster.lines import Head, Line
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Workload
from .asks import ask_of
from .fit import never_fits
from .leaf_order import heads_in_turn
from .order import Usage


def within_reach(
    state: Cluster, usage: Usage, leaf: TreeQueue, heads: Iterable[Head]
) -> Iterable[Head]:
    """Of a leaf's heads in turn, those that may be tried."""
    return _up_to_a_blocker(state, usage, heads) if _is_strict(leaf) else heads


def blocker(state: Cluster, usage: Usage, line: Line) -> Workload | None:
    """The workload that no other gang of this line may pass, if there is one."""
    leaf = line.leaf
    heads = heads_in_turn(state, usage, leaf) if _is_strict(leaf) and not line.grows else ()
    return next((head.workload for head in heads if _waits_for_room(state, usage, head)), None)


def _is_strict(leaf: TreeQueue) -> bool:
    return leaf.manifest.strategy == "StrictFIFO"


def _waits_for_room(state: Cluster, usage: Usage, head: Head) -> bool:
    *_, line, workload = head
    return not (line.grows or never_fits(state, ask_of(state, workload, line, usage.now_ms)))


def _up_to_a_blocker(state: Cluster, usage: Usage, heads: Iterable[Head]) -> Iterator[Head]:
    for head in heads:
        yield head
        if _waits_for_room(state, usage, head):
            return
