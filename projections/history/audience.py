"""Who may see a fact, and how a commit is cut down to the facts that they may see."""

from collections.abc import Iterable

from pydantic_core import from_json, to_json

from ...events.facts import BudgetMarked, Fact, WorkloadFact
from ...events.subjects import RESERVED_NAMESPACES, check_namespace

# Quotes inside text are escaped, and no list in a fact holds maps whose keys a user chose.
_START = b'{"specversion":"1.0",'


def audience(fact: Fact) -> str | None:
    """The one namespace that may see it, besides admins and auditors."""
    if isinstance(fact, WorkloadFact):
        return fact.subject.partition("/")[0]
    if isinstance(fact, BudgetMarked):
        return fact.user.partition("/")[0] or None
    asker = fact.asker.who.partition("/")[0] if fact.asker else None
    return None if asker in RESERVED_NAMESPACES else asker


def checks_told(fact: Fact) -> tuple[str, ...]:
    """The checks that may see it too, each as the namespace that it asks under."""
    checks = getattr(fact, "checks", None)
    return tuple(map(check_namespace, checks)) if checks else ()


class Body:
    """A commit's array of CloudEvents. Picking from it copies bytes and decodes nothing."""

    def __init__(self, body: bytes) -> None:
        if body.startswith(b"[" + _START):
            self._tails = body[1 + len(_START) : -1].split(b"," + _START)
            self._start = _START
        else:  # empty, or spaced by another encoder
            self._tails = [to_json(event) for event in from_json(body)]
            self._start = b""

    def pick(self, numbers: Iterable[int]) -> bytes:
        return b"[%b]" % b",".join([self._start + self._tails[number] for number in numbers])
