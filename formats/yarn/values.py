"""The forms that a CapacityScheduler's values take."""

import re
from collections.abc import Callable
from fractions import Fraction

from ...events.errors import Invalid
from ...events.names import check_key
from ...events.quantities import parse_quantity
from ...events.shares import Part

Capacity = Part | dict[str, Part]

_NUMBER = re.compile(r"[-+]?(\d{1,12}(\.\d{0,18})?|\.\d{1,18})", re.ASCII)
_RESOURCES = {"memory-mb": "memory", "vcores": "cpu", "yarn.io/gpu": "gpu"}


def number(text: str) -> Fraction:
    text = text.strip()
    if not _NUMBER.fullmatch(text):
        raise Invalid(f"{text[:60]!r} is not a number")
    return Fraction(text)


def integer(text: str) -> int:
    value = number(text)
    if value.denominator != 1:
        raise Invalid(f"{text} is not a whole number")
    return int(value)


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise Invalid(f"{text[:60]!r} is not one of {', '.join(choices)}")
        return text.lower()

    return parse


def boolean(text: str) -> bool:
    return one_of("true", "false")(text) == "true"


def names(text: str) -> list[str]:
    """A list with commas."""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def percent(text: str) -> Part:
    value = number(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise Invalid(f"{text} is not between 0 and 100")
    return Part("percent", value)


def capacity(text: str) -> Capacity | None:
    """`12.5`, `3w` or `[memory=10240,vcores=50%]`. -1 stands for none."""
    if text.startswith("[") and text.endswith("]"):
        return dict(map(_entry, names(text[1:-1])))
    if text.endswith("w"):
        return _weight(text)
    return None if number(text.removesuffix("%")) == -1 else percent(text)


def ceiling(text: str) -> Capacity | None:
    """None if it is no lower than the parent's."""
    value = capacity(text)
    parts = value.values() if isinstance(value, dict) else [value]
    if any(part and part.kind == "weight" for part in parts):
        raise Invalid("a maximum cannot be a weight")
    return None if value == Part("percent", Fraction(100)) else value


def _weight(text: str) -> Part:
    value = number(text.removesuffix("w"))
    if value < 0:
        raise Invalid(f"the weight {text} is negative")
    return Part("weight", value)


def _entry(text: str) -> tuple[str, Part]:
    name, _, amount = map(str.strip, text.partition("="))
    resource = check_key(_RESOURCES.get(name, name))
    if amount.endswith("%"):
        return resource, percent(amount)
    if amount.endswith("w"):
        return resource, _weight(amount)
    if resource == "memory" and _NUMBER.fullmatch(amount):
        amount += "Mi"
    return resource, Part("quantity", Fraction(parse_quantity(resource, amount)))
