"""A fact in a line, for `rota history` and `rota watch`. Every time in it is local."""

import re
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from ...projections.history.words import fact_words

Data = dict[str, Any]

_ZONE = "/".join(dict.fromkeys(time.tzname))
COLUMNS = ("POSITION", f"TIME({_ZONE})", "FACT", "SUBJECT", "ASKED BY", "DETAILS")
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)


def fact_cells(position: int, event: Data) -> tuple[str, ...]:
    """One for each of `COLUMNS`, from a fact's CloudEvent."""
    happened, details = fact_words(event)
    return (
        str(position),
        _local(event["time"]),
        happened,
        event.get("subject") or event["data"].get("name", ""),
        event.get("asker", ""),
        _INSTANT.sub(lambda instant: _local(instant[0]), details),
    )


def fact_line(position: int, event: Data) -> str:
    """In columns of fixed widths, for output that comes a little at a time."""
    return align(cell or "-" for cell in fact_cells(position, event))


def align(cells: Iterable[str]) -> str:
    return "  ".join(map(str.ljust, cells, (8, 23, 16, 24, 16, 0)))


def _local(instant: str) -> str:
    try:
        return datetime.fromisoformat(instant).astimezone().isoformat(timespec="milliseconds")[:23]
    except (ValueError, OverflowError):  # a user's text only looked like one
        return instant
