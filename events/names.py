"""What a name may be. Commands check one without loading the models."""

import re
from collections.abc import Callable

from . import limits
from .errors import Invalid


def _checker(pattern: str, longest: int, what: str, marks: str) -> Callable[[str], str]:
    allowed = re.compile(f"{pattern}{{1,{longest}}}").fullmatch

    def check(text: str) -> str:
        if not allowed(text):
            raise Invalid(
                f"{text[:80]!r} is not {what}: use 1 to {longest} letters, digits, {marks}"
            )
        return text

    return check


check_name = _checker(r"[A-Za-z0-9_.-]", limits.NAME_LENGTH, "a name", "'-', '_' and '.'")
check_token = _checker(r"[A-Za-z0-9_-]", limits.TOKEN_LENGTH, "a namespace", "'-' and '_'")
check_check = _checker(r"[A-Za-z0-9_-]", limits.TOKEN_LENGTH, "a check's name", "'-' and '_'")
check_principal = _checker(
    r"[A-Za-z0-9_.-]", limits.TOKEN_LENGTH, "a principal", "'-', '_' and '.'"
)
check_key = _checker(
    r"[A-Za-z0-9_./-]", limits.NAME_LENGTH, "a label or resource", "'-', '_', '.' and '/'"
)
