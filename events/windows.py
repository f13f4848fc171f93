"""A Window as an admin writes it, and the spans of time for which it takes its nodes."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import count
from typing import Annotated, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from .errors import Invalid
from .models import Model
from .selectors import SelectorText
from .times import UNITS_MS
from .values import FailFastList, Name, PositiveDuration, ShortText, TimeZone

WEEK_MS = 7 * UNITS_MS["d"]
_YEARS = range(1971, 3000)


class Span(NamedTuple):
    start_ms: int
    end_ms: int


def _check_time(text: str) -> str:
    try:
        year = datetime.fromisoformat(text).year
    except ValueError:
        raise Invalid(f"{text[:60]!r} is not a time such as 2030-01-31T08:00") from None
    if year not in _YEARS:
        raise Invalid(f"{text} is not between the years {_YEARS[0]} and {_YEARS[-1]}")
    return text


LocalTime = Annotated[ShortText, AfterValidator(_check_time)]
"""By the clocks of the window's `timeZone`, unless it states an offset."""
Names = Annotated[FailFastList[Name], Field(min_length=1)]


class Window(Model):
    kind: Literal["Window"]
    name: Name
    start: LocalTime | None = None  # a delete gives only the name
    end: LocalTime | None = None
    duration_ms: PositiveDuration | None = None
    time_zone: TimeZone = "UTC"
    repeat: Literal["weekly"] | None = None
    until: LocalTime | None = None
    nodes: Names | None = None
    selector: SelectorText | None = None
    queues: Names | None = None
    reason: ShortText | None = None

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if self.model_fields_set <= {"kind", "name"}:
            return self
        title = f"the window {self.name}"
        if not self.start or bool(self.end) == bool(self.duration_ms):
            raise Invalid(f"{title} needs a start, and either an end or a duration")
        if self.nodes and self.selector:
            raise Invalid(f"{title} has both nodes and a selector; give one, or neither for all")
        if self.until and not self.repeat:
            raise Invalid(f"{title} has an until, which goes with `repeat: weekly`")
        start_ms, end_ms = self._span(0)
        if end_ms <= start_ms:
            said = f"{title} ends at {self.end}, which is not after its start, {self.start}"
            raise Invalid(said + _if_skipped(self.start, self.time_zone))
        if self.repeat and end_ms - start_ms >= WEEK_MS:
            raise Invalid(f"{title} repeats weekly, so it must be shorter than a week")
        if self.until and _instant_ms(self.until, self.time_zone) <= start_ms:
            raise Invalid(f"{title} repeats until {self.until}, which is not after its start")
        return self

    def spans(self, after_ms: int = 0) -> Iterator[Span]:
        """In order, those that have not ended by then. They may go on for ever."""
        first = self._span(0)
        if not self.repeat:
            yield from [first] * (first.end_ms > after_ms)
            return
        until_ms = self.until and _instant_ms(self.until, self.time_zone)
        for week in count(max(0, (after_ms - first.end_ms) // WEEK_MS)):
            start_ms, end_ms = self._span(week)
            if until_ms and start_ms >= until_ms:
                return
            if end_ms <= start_ms:  # the clocks skipped the hour in which it starts
                end_ms = start_ms + first.end_ms - first.start_ms
            if end_ms > after_ms:
                yield Span(start_ms, end_ms)

    def is_over(self, now_ms: int) -> bool:
        return next(self.spans(now_ms), None) is None

    def _span(self, week: int) -> Span:
        assert self.start
        start_ms = _instant_ms(self.start, self.time_zone, week)
        if self.end:
            return Span(start_ms, _instant_ms(self.end, self.time_zone, week))
        return Span(start_ms, start_ms + (self.duration_ms or 0))


def _if_skipped(text: str, zone: str) -> str:
    written = datetime.fromisoformat(text)
    meant = datetime.fromtimestamp(_instant_ms(text, zone) / 1000, ZoneInfo(zone))
    if written.tzinfo or written.hour == meant.hour:
        return ""
    return f": the clocks of {zone} skip that time, so it counts as {meant:%H:%M}"


@lru_cache(maxsize=4096)
def _instant_ms(text: str, zone: str, weeks_later: int = 0) -> int:
    """A week later the zone's clocks show the same time, whatever daylight saving has done."""
    time = datetime.fromisoformat(text)
    time = time.astimezone(ZoneInfo(zone)) if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))
    if weeks_later:
        time += timedelta(weeks=weeks_later)
    return round(time.timestamp() * 1000)
