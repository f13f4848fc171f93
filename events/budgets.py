"""A budget as an admin writes it, and the periods in which it is spent."""

import re
from datetime import datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from . import limits
from .errors import Invalid
from .models import Model
from .quantities import WHOLE, base_units
from .times import UNITS_MS
from .values import Key, PositiveDuration, TimeZone, either

_TIME_HELD = re.compile(r"(\d{1,12}(?:\.\d{1,3})?)([hms])", re.ASCII)
_GIB = 2**30
_QUARTER_HOUR_MS = 900_000  # every zone's midnight falls on one


def _check_time_held(text: str) -> str:
    match = _TIME_HELD.fullmatch(text)
    if not (match and Fraction(match[1])):
        raise Invalid(f"{text[:60]!r} is not an amount of time above 0, such as 2000h or 90m")
    return text


class Budget(Model):
    resources: Annotated[
        dict[Key, Annotated[str, AfterValidator(_check_time_held)]],
        Field(min_length=1, max_length=limits.RESOURCES),
    ]
    per_ms: Annotated[
        Literal["day", "week", "month"] | PositiveDuration,
        either("'day', 'week', 'month' or a duration such as 12h"),
    ]
    time_zone: TimeZone = "UTC"
    when_spent: Literal["wait", "borrow"] = "wait"

    @classmethod
    def expand(cls, data: Any) -> Any:
        """`{gpu: 2000h, per: month}`: any key that is not the budget's own names a resource."""
        if not isinstance(data, dict) or "resources" in data:
            return data
        # `timezone` is a slip, and is refused as an unknown key.
        known = {key.casefold() for key in cls.known_keys}
        own = {key: value for key, value in data.items() if str(key).casefold() in known}
        if len(own) == len(data):
            raise Invalid("it names no resource; write {gpu: 2000h, per: month}")
        return own | {"resources": {key: data[key] for key in data if key not in own}}

    def amount(self, resource: str) -> int:
        """In the resource's base units times milliseconds."""
        return time_held_ms(self.resources[resource]) * _unit(resource)

    def period(self, now_ms: int) -> tuple[int, int]:
        """Its start and its end. One of a fixed length is counted from the start of 1970, UTC."""
        if isinstance(self.per_ms, int):
            start_ms = now_ms - now_ms % self.per_ms
            return start_ms, start_ms + self.per_ms
        return _by_calendar(self.per_ms, self.time_zone, now_ms - now_ms % _QUARTER_HOUR_MS)


def in_hours(resource: str, amount: int) -> float:
    return amount / (_unit(resource) * UNITS_MS["h"])


def _unit(resource: str) -> int:
    return WHOLE if base_units(resource) == WHOLE else _GIB


@lru_cache(maxsize=1024)
def time_held_ms(text: str) -> int:
    return int(Fraction(text[:-1]) * UNITS_MS[text[-1]])


@lru_cache(maxsize=1024)
def _by_calendar(per: str, zone: str, now_ms: int) -> tuple[int, int]:
    now = datetime.fromtimestamp(now_ms // 1000, ZoneInfo(zone))
    start = now.replace(hour=0, minute=0, second=0, fold=0)
    if per == "month":
        start = start.replace(day=1)
        end = (start + timedelta(days=31)).replace(day=1)
    else:
        start -= timedelta(days=now.weekday() if per == "week" else 0)
        end = start + timedelta(days=7 if per == "week" else 1)
    return int(start.timestamp()) * 1000, int(end.timestamp()) * 1000
