"""A window's times, moved to the clock of a scenario or a trace."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ..events.times import format_instant, parse_duration
from ..events.windows import Window

_UNTIMED = ("kind", "nodes", "selector", "queues", "reason")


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
