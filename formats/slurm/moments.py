"""Moments as Slurm's flags take them."""

import re
from datetime import datetime, timedelta

from ...events import limits
from ...events.errors import Invalid

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_NAMED_CLOCKS = {"midnight": "00:00", "noon": "12:00", "fika": "15:00", "teatime": "16:00"}
_NAMED_DAYS = {"today": 0, "tomorrow": 1}
_DATES = ("", "%Y-%m-%d", "%m%d", "%m/%d", "%m.%d", "%m%d%y", "%m/%d/%y", "%m.%d.%y")
_CLOCKS = ("", "%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p", "%I:%M:%S%p")


def parse_moment(text: str, now_ms: int, *, ahead: bool = False) -> int:
    """`2030-01-31T12:00`, `01/31`, `12:00`, `noon` or `now-2days`, in local time.

    What it leaves out of the date is today's, or with `ahead` the next that has yet to come.
    """
    now = datetime.fromtimestamp(now_ms / 1000)
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    word = text.lower().replace(" ", "")
    if word in _NAMED_DAYS:
        return _in_ms(today + timedelta(days=_NAMED_DAYS[word]))
    if match := re.fullmatch(r"now(?:([-+][0-9]{1,9})([a-z]*))?", word):
        for unit, seconds in _SECONDS.items():
            if unit.startswith(match[2] or ""):
                offset_ms = 1000 * seconds * int(match[1] or 0)
                if offset_ms > limits.DURATION_MS:
                    raise Invalid(f"{text} is over 100 years away")
                return max(0, now_ms + offset_ms)
    word = _NAMED_CLOCKS.get(word, word)
    for date, clock in ((date, clock) for date in _DATES for clock in _CLOCKS):
        for between in "T-" if date and clock else [""]:
            known = "" if "y" in date.lower() else "%Y " if date else "%Y %m %d "
            try:
                found = datetime.strptime(
                    today.strftime(known) + word, known + date + between + clock
                )
                if ahead and known and found < now:
                    found = found.replace(found.year + 1) if date else found + timedelta(days=1)
                return _in_ms(found)
            except ValueError:
                continue
    forms = "2030-01-31T12:00, 01/31, 16:00 or " + ("now+1hour" if ahead else "now-2days")
    raise Invalid(f"{text[:40]!r} is not a time such as {forms}")


def _in_ms(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)
