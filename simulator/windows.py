"""What must hold of windows."""

from ..events.commits import Commit
from ..events.facts import Admitted, Allotted, Placement
from ..projections.cluster.closures import nodes_in
from ..projections.cluster.state import Cluster
from ..projections.cluster.workloads import Pod


def trespass(
    state: Cluster, commit: Commit, admission: Admitted | Allotted, pod: Placement
) -> str | None:
    """The window that an admitted pod's time limit reaches into."""
    ends_ms = commit.time_ms + (admission.time_limit_ms or 1)
    return _closed_by(state, pod.node, admission.queue, commit.time_ms, ends_ms)


def overstay(state: Cluster, pod: Pod, now_ms: int) -> str | None:
    """The window that should have stopped a pod by now."""
    if pod.stop or pod.admitted_ms > now_ms:
        return None
    return _closed_by(state, pod.place.node, pod.queue, now_ms, now_ms + 1)


def _closed_by(
    state: Cluster, node: str | None, queue: str, start_ms: int, end_ms: int
) -> str | None:
    """Straight from the manifests, and not by what the deciders have worked out."""
    above = {each.name for each in state.config.home(queue).path}
    nodes = [state.nodes[node]] if node in state.nodes else []
    for name, window in state.config.windows.items():
        span = next(window.spans(start_ms), None)
        is_closed = span and span.start_ms < end_ms and above.isdisjoint(window.queues or ())
        if is_closed and nodes_in(window, nodes):
            return name
    return None
