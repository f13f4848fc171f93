"""--constraint as a label expression. A feature is a node's flavor, or a label that is `true`."""

import re
from typing import NamedTuple

from ...events.errors import Invalid
from ...events.expressions import FLAVOR_LABEL, joined

_FEATURE = re.compile(r"[\w./-]+", re.ASCII)
_TOKEN = re.compile(rf"{_FEATURE.pattern}|\S", re.ASCII)
_JOINS = {"&": "and", ",": "and", "|": "or"}
_CLOSERS = {"(": ")", "[": "]"}
_DEEPEST = 4


class Constraint(NamedTuple):
    where: str
    features: list[str]


def parse_constraint(text: str) -> Constraint:
    """As Slurm does, it reads `a|b&c` from the left."""
    ahead = _TOKEN.findall(text)[::-1]

    def malformed() -> Invalid:
        return Invalid(f"{text[:60]!r} is not of features such as a100, a100|h100 or (a|b)&ib")

    def operand(depth: int) -> str:
        token = ahead.pop() if ahead else ""
        if _FEATURE.fullmatch(token):
            return f"{FLAVOR_LABEL}={token} or {token}=true"
        if token in _CLOSERS and depth < _DEEPEST:
            inner = chain(depth + 1)
            if ahead and ahead.pop() == _CLOSERS[token]:
                return inner
        raise malformed()

    def chain(depth: int) -> str:
        word, parts = "and", [operand(depth)]
        while ahead and ahead[-1] in _JOINS:
            if (next_word := _JOINS[ahead.pop()]) != word:
                word, parts = next_word, [joined(word, parts)]
            parts.append(operand(depth))
        return joined(word, parts)

    where = chain(0)
    if ahead:
        raise malformed()
    return Constraint(where, list(dict.fromkeys(_FEATURE.findall(text))))
