"""Windows on a stage: moving their times to its clock, and what must hold of them."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ..events.commits import Commit
from ..events.facts import Admitted, Allotted, Placement
from ..events.times import format_instant, parse_duration
from ..events.windows import Window
from ..projections.cluster.closures import nodes_in
from ..projections.cluster.state import Cluster
from ..projections.cluster.workloads import Pod


def dated(manifest: Any, now_ms: int) -> Any:
    """In a scenario, a window's `start: +1h` is an hour after the step."""
    if not (isinstance(manifest, dict) and manifest.get("kind") == "Window"):
        return manifest
    return manifest | {
        key: format_instant(now_ms + parse_duration(text[1:]))
        for key in ("start", "end", "until")
        if (text := str(manifest.get(key))).startswith("+")
    }


def moved(
    window: Window, since_ms: int, until_ms: int, now_ms: int, speed: float
) -> Iterator[dict[str, Any]]:
    """A window for each span in that period, on a clock that shows `since_ms` now.

    One that does not repeat is kept even if it comes later.
    """
    keys = {key: value for key, value in window.wire().items() if key in _UNTIMED}
    spans = window.spans(since_ms)
    if window.repeat:
        spans = takewhile(lambda span: span.start_ms < until_ms, spans)
    for number, span in enumerate(spans, 1):
        start_ms, end_ms = (now_ms + int(max(0, ms - since_ms) / speed) for ms in span)
        yield keys | {
            "name": f"{window.name}.{number}" if window.repeat else window.name,
            "start": format_instant(start_ms),
            "end": format_instant(max(end_ms, start_ms + 1)),
        }


_UNTIMED = ("kind", "nodes", "selector", "queues", "reason")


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
