"""The indexes of an array, as they are written."""

import re

from . import limits
from .errors import Invalid

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", re.ASCII)


def index_ranges(text: str) -> list[range]:
    spans = []
    listed = 0
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not span:
            raise Invalid(f"{part[:60]!r} is not an index or a range such as 0-99 or 0-20:4")
        listed += len(span)
        if listed > limits.ARRAY_SIZE:
            raise Invalid(f"an array has at most {limits.ARRAY_SIZE} workloads")
        spans.append(span)
    return spans


def parse_indexes(text: str) -> list[int]:
    """The indexes of an array such as `0-99`, `1,3,5` or `0-20:4`, in order."""
    return sorted({index for span in index_ranges(text) for index in span})
