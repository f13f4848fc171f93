"""Durations and instants. Inside rota both are whole milliseconds."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache

from . import limits
from .errors import Invalid

UNITS_MS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}
_PART = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)(ms|[dhms])", re.ASCII)
_DURATION = re.compile(rf"0|(?:{_PART.pattern}){{1,5}}", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def parse_duration(value: object) -> int:
    return _parse_duration(str(value).strip())


@lru_cache(maxsize=1024)
def _parse_duration(text: str) -> int:
    if not _DURATION.fullmatch(text):
        raise Invalid(f"{text[:60]!r} is not a duration; write 500ms, 90s, 1h30m or 2d")
    total_ms = sum(
        (Fraction(number) if "." in number else int(number)) * UNITS_MS[unit]
        for number, unit in _PART.findall(text)
    )
    if total_ms > limits.DURATION_MS:
        raise Invalid(f"{text} is longer than 100 years")
    return int(total_ms)


@lru_cache(maxsize=1024)
def format_duration(duration_ms: int) -> str:
    text = ""
    for unit, size_ms in UNITS_MS.items():
        count, duration_ms = divmod(duration_ms, size_ms)
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def parse_instant(text: str) -> int:
    """An RFC 3339 time, which must state its offset."""
    try:
        return (datetime.fromisoformat(text) - _EPOCH) // _MILLISECOND
    except (TypeError, ValueError):
        raise Invalid(f"{text!r} is not a time such as 2030-01-31T12:00:00Z") from None


def parse_moment(text: str, now_ms: int) -> int:
    """An instant, or a duration from now."""
    if _DURATION.fullmatch(text):
        return now_ms + parse_duration(text)
    try:
        return parse_instant(text)
    except Invalid:
        forms = "a time such as 2030-01-31T12:00:00Z, nor a duration such as 2h"
        raise Invalid(f"{text[:60]!r} is neither {forms}") from None


@lru_cache(maxsize=1024)
def format_instant(instant_ms: int) -> str:
    moment = _EPOCH + instant_ms * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
