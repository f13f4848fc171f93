"""Label expressions, as in a pod set's `where`: `zone in (a,b) and (gpu=h100 or !spot)`.

The log keeps them as text, so what one means today it must mean for ever.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from . import limits
from .errors import Invalid

FLAVOR_LABEL = "rota/flavor"  # in an expression, the node's flavor

_WORD = re.compile(r"[\w./:@+-]+", re.ASCII)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
# A quote that is left open takes the rest, or each quote in that would be tried to the end again.
_TOKEN = re.compile(rf"{_WORD.pattern}|{_QUOTED.pattern}?|[=!]=|\S", re.ASCII)
_NUMBER = re.compile(r"-?[0-9]{1,18}")


class _Term(NamedTuple):
    key: str
    test: Callable[[str | None], bool]  # of the label's value, which is None if it is absent

    def holds(self, labels: Mapping[str, str], partial: bool = False) -> bool:
        value = labels.get(self.key)
        return (partial and value is None) or self.test(value)


class _Group(NamedTuple):
    combine: Callable[[Iterable[bool]], bool]  # `all` or `any`
    parts: list["Expression"]

    def holds(self, labels: Mapping[str, str], partial: bool = False) -> bool:
        """With `partial`, a term passes if `labels` says nothing of its key."""
        return self.combine(part.holds(labels, partial) for part in self.parts)


Expression = _Term | _Group


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> Expression:
    return _Parser(text).whole()


def check_expression(text: str) -> str:
    if len(text) > limits.EXPRESSION_LENGTH:
        raise Invalid(f"has {len(text)} characters; the limit is {limits.EXPRESSION_LENGTH}")
    parse_expression(text)
    return text


def among(key: str, values: Iterable[str], *, negated: bool = False) -> str:
    """The text of a term."""
    words = (value if _WORD.fullmatch(value) else json.dumps(value) for value in values)
    return f"{key} {'notin' if negated else 'in'} ({','.join(words)})"


def joined(word: str, parts: Iterable[str]) -> str:
    """The text of expressions with `and` or `or` between them. Empty ones are left out."""
    texts = list(filter(None, parts))
    if word == "and" and len(texts) > 1:
        texts = [f"({text})" if " or " in text else text for text in texts]
    return f" {word} ".join(texts)


class _Parser:
    def __init__(self, text: str) -> None:
        self._ahead: list[str] = _TOKEN.findall(text)[::-1]
        self._terms = 0

    def whole(self) -> Expression:
        expression = self._any(depth=0)
        if self._ahead:
            raise self._expected("`and` or `or`")
        return expression

    def _any(self, depth: int) -> Expression:
        choices = [[self._part(depth)]]
        while word := self._take("and", ",", "or"):
            if word == "or":
                choices.append([])
            choices[-1].append(self._part(depth))
        return _group(any, [_group(all, parts) for parts in choices])

    def _part(self, depth: int) -> Expression:
        if not self._take("("):
            return self._term()
        if depth == limits.EXPRESSION_DEPTH:
            raise Invalid(f"its brackets are more than {depth} deep")
        inner = self._any(depth + 1)
        self._demand(")")
        return inner

    def _term(self) -> _Term:
        self._terms += 1
        if self._terms > limits.EXPRESSION_TERMS:
            raise Invalid(f"has over {limits.EXPRESSION_TERMS} terms; `in` lists values as one")
        if self._take("!"):
            return _Term(self._next(_WORD, "a label"), lambda value: value is None)
        key = self._next(_WORD, "a label")
        operator = self._take("=", "==", "!=", "in", "notin", "<", ">")
        if operator is None:
            return _Term(key, lambda value: value is not None)
        if operator in ("<", ">"):
            bound, sign = int(self._next(_NUMBER, "a whole number")), 1 if operator == ">" else -1
            return _Term(key, lambda value: _difference(value, bound) * sign > 0)
        values = self._values() if operator.endswith("in") else {self._value()}
        negated = operator in ("!=", "notin")
        return _Term(key, lambda value: (value in values) != negated)

    def _values(self) -> set[str]:
        self._demand("(")
        values = {self._value()}
        while self._take(","):
            values.add(self._value())
        self._demand(")")
        return values

    def _value(self) -> str:
        if not (self._ahead and _QUOTED.fullmatch(self._ahead[-1])):
            return self._next(_WORD, "a value")
        try:
            return str(json.loads(self._ahead.pop()))
        except ValueError:
            raise Invalid("a value in quotes should be a string as in JSON") from None

    def _take(self, *tokens: str) -> str | None:
        return self._ahead.pop() if self._ahead and self._ahead[-1] in tokens else None

    def _demand(self, token: str) -> None:
        if not self._take(token):
            raise self._expected(f"`{token}`")

    def _next(self, pattern: re.Pattern[str], what: str) -> str:
        if not (self._ahead and pattern.fullmatch(self._ahead[-1])):
            raise self._expected(what)
        return self._ahead.pop()

    def _expected(self, what: str) -> Invalid:
        place = f"at {self._ahead[-1][:40]!r}" if self._ahead else "at its end"
        example = "zone in (a,b) and (gpu=h100 or !spot)"
        return Invalid(f"needs {what} {place}; an expression is like '{example}'")


def _group(combine: Callable[[Iterable[bool]], bool], parts: list[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else _Group(combine, parts)


def _difference(value: str | None, bound: int) -> int:
    """What is not a whole number is neither above nor below."""
    return int(value) - bound if value and _NUMBER.fullmatch(value) else 0
