"""The one cache that the policy has. With it switched off, every decision is the same.

A cached function reads only its arguments. The first owns the answers and forgets them whenever it
changes. The others make up the key, all of them, so no key can leave something out.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Protocol, TypeVar, TypeVarTuple

ANSWERS_KEPT = 100_000  # by one owner, which then starts afresh

Answers = dict[Hashable, Any]


class HasAnswers(Protocol):
    answers: Answers


Owner = TypeVar("Owner", bound=HasAnswers)
Key = TypeVarTuple("Key")
Answer = TypeVar("Answer")

_UNKNOWN = object()
_is_on = True


def cached(rule: Callable[[Owner, *Key], Answer]) -> Callable[[Owner, *Key], Answer]:
    """Callers share an answer, so none of them may change it."""

    @wraps(rule)
    def look_up(owner: Owner, *key: *Key) -> Answer:
        if not _is_on:
            return rule(owner, *key)
        answers = owner.answers
        answer: Answer = answers.get((rule, key), _UNKNOWN)
        if answer is _UNKNOWN:
            if len(answers) >= ANSWERS_KEPT:
                answers.clear()
            answer = answers[rule, key] = rule(owner, *key)
        return answer

    return look_up


def is_on() -> bool:
    return _is_on


@contextmanager
def switched_off() -> Iterator[None]:
    """For the whole process."""
    global _is_on
    was_on, _is_on = _is_on, False
    try:
        yield
    finally:
        _is_on = was_on
