"""A taint on a node or a flavor keeps off every pod set that does not tolerate it.

A taint is `key` or `key=value`. A toleration is `key=value`, `key` for any value, or `*` for all.
"""

import re
from collections.abc import Collection, Iterable

from .errors import Invalid

EVERY = "*"
_TAINT = re.compile(r"[\w./-]{1,253}(=[\w./-]{0,253})?", re.ASCII)


def check_taint(text: str) -> str:
    if not _TAINT.fullmatch(text):
        effect = "; it has no effect such as :NoSchedule" if ":" in text else ""
        raise Invalid(f"{text[:80]!r} is not a key or key=value, such as spot or team=ml{effect}")
    return text


def check_toleration(text: str) -> str:
    return text if text == EVERY else check_taint(text)


def untolerated(taints: Iterable[str], tolerations: Collection[str]) -> list[str]:
    def is_tolerated(taint: str) -> bool:
        key, _, value = taint.partition("=")
        return EVERY in tolerations or key in tolerations or f"{key}={value}" in tolerations

    return [taint for taint in taints if not is_tolerated(taint)]
