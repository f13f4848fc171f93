"""What a workload's owner may ask to be told of, and where."""

import re
from typing import Literal

from . import limits
from .errors import Invalid

Occasion = Literal[
    "started", "limit50", "limit80", "limit90", "requeued", "timedOut", "unmet", "failed", "ended"
]

# Far less than mail allows. Quotes, comments, encoded words and the routing marks % and ! could
# each make an address lead elsewhere than it seems to.
_WORD = r"[\w+-][\w+'-]*"
_RECIPIENT = re.compile(rf"{_WORD}(\.{_WORD})*(@[^\W_][\w-]*(\.[\w-]+)*)?", re.ASCII)


def is_recipient(text: str) -> bool:
    """An address, or a user's name alone."""
    return len(text) <= limits.ADDRESS_LENGTH and bool(_RECIPIENT.fullmatch(text))


def check_recipient(text: str) -> str:
    if not is_recipient(text):
        raise Invalid(f"{text[:80]!r} is neither a user's name nor an address like ann@example.org")
    return text
