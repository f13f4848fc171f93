"""A workload's `notBefore` and `deadline`."""

from ...events import limits
from ...events.errors import Refused
from ...events.times import format_duration, format_instant, parse_moment
from ...events.workloads import Workload


def times_of(ask: Workload, now_ms: int) -> tuple[int | None, int | None]:
    """Both as instants. A `notBefore` that has passed is none."""
    not_before_ms = _instant("notBefore", ask.not_before, now_ms)
    deadline_ms = _instant("deadline", ask.deadline, now_ms)
    start_ms = max(now_ms, not_before_ms or 0)
    check_deadline(deadline_ms, start_ms, ask.time_limit_ms)
    return start_ms if start_ms > now_ms else None, deadline_ms


def _instant(key: str, text: str | None, now_ms: int) -> int | None:
    if text is None:
        return None
    instant_ms = parse_moment(text, now_ms)
    if instant_ms > now_ms + limits.DURATION_MS:
        raise Refused("Malformed", f"{key}: {text} is over 100 years away")
    return max(instant_ms, 0)


def check_deadline(deadline_ms: int | None, start_ms: int, limit_ms: int | None) -> None:
    if deadline_ms is not None and start_ms + (limit_ms or 0) >= deadline_ms:
        limit = f" and a timeLimit of {format_duration(limit_ms)}" if limit_ms else ""
        raise Refused(
            "TooLong",
            f"with a start at {format_instant(start_ms)}{limit}, it cannot end before its "
            f"deadline, {format_instant(deadline_ms)}",
        )
