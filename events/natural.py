"""The order in which people expect names."""

import re


def natural_order(name: str) -> list[str | int]:
    """A key by which `n2` comes before `n10`."""
    parts = re.split("([0-9]+)", name)
    return [int(part) if number % 2 else part for number, part in enumerate(parts)]
