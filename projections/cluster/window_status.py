"""Windows as users see them: each by itself, on a node, and ahead of a workload."""

from itertools import islice

from ...events import limits
from ...events.times import format_instant
from ...events.windows import Span, Window
from .closures import Closure, closures, nodes_in
from .nodes import Node
from .state import Cluster
from .status import Document, node_status
from .workloads import Workload


def window_status(state: Cluster, window: Window, now_ms: int) -> Document:
    coming = list(islice(window.spans(now_ms), limits.SPANS_LISTED))
    shown = coming[0] if coming else max(window.spans())
    nodes = window.nodes or nodes_in(window, (state.lost_nodes | state.nodes).values())
    return {
        "name": window.name,
        "state": "over" if not coming else "coming" if shown.start_ms > now_ms else "active",
        **_times(shown),
        "spans": list(map(_times, coming)),
        "repeat": window.repeat,
        "timeZone": window.time_zone,
        "nodes": sorted(set(nodes)),
        "queues": window.queues or [],
        "reason": window.reason,
    }


def _times(span: Span | Closure) -> Document:
    return {"start": format_instant(span.start_ms), "end": format_instant(span.end_ms)}


def node_status_at(state: Cluster, node: Node, now_ms: int) -> Document:
    """With the window that has it, or will have it next. Under maintenance it shows as held."""
    status = node_status(state, node)
    taking = [each for each in closures(state, now_ms) if node.name in each.nodes]
    if not taking:
        return status | {"window": None}
    closure = min(taking, key=lambda each: (max(each.start_ms, now_ms), bool(each.queues)))
    is_active = closure.start_ms <= now_ms
    if is_active:
        whose = f" for {', '.join(closure.queues)}" if closure.queues else ""
        words = f"in the window {closure.name}{whose} until {format_instant(closure.end_ms)}"
        why = state.config.windows[closure.name].reason
        status["reason"] = "; ".join(filter(None, (status["reason"], why, words)))
        if status["state"] == "open" and not closure.queues:
            status["state"] = "held"
    window = {"name": closure.name, "active": is_active, "queues": list(closure.queues)}
    return status | {"window": window | _times(closure)}


def window_notice(state: Cluster, workload: Workload, now_ms: int) -> str | None:
    """For one that a window will stop, or that has no time limit and may come to run into one."""
    config, pods = state.config, workload.staying()
    if workload.leaf:
        leaf = config.home(workload.leaf)
    elif found := config.resolve(workload.namespace, workload.queue):
        leaf = found
    else:
        return None
    if workload.stop or (not pods and leaf.time_limit_ms(workload.time_limit_ms)):
        return None
    fate = "requeued" if workload.spec.requeue else "stopped for good"
    for closure in closures(state, now_ms):
        if not now_ms < closure.start_ms < (workload.ends_ms or closure.end_ms):
            continue
        if closure.is_for(leaf):
            continue
        name, start = f"the window {closure.name}", format_instant(closure.start_ms)
        if not pods:
            return f"it has no time limit, and is {fate} if it is on a node of {name} at {start}"
        if taken := closure.nodes.intersection(pod.place.node for pod in pods):
            return f"it is {fate} if it is still on {min(taken)} when {name} starts, at {start}"
    return None
