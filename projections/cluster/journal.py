"""The changes made during a trial, so that they can be undone."""

from collections.abc import Callable, MutableMapping
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")
Record = TypeVar("Record")


@cache
def fields_of(kind: type) -> Callable[[Any], tuple[Any, ...]]:
    """Reads a slotted dataclass as the arguments that would make it."""
    return attrgetter(*vars(kind)["__slots__"])


class Journal:
    """Outside a trial it keeps nothing."""

    __slots__ = ("_marks", "_steps", "keeps_trials", "recording")

    def __init__(self) -> None:
        self._steps: list[tuple[Callable[..., object], tuple[Any, ...]]] = []
        self._marks: list[int] = []
        self.recording = False
        self.keeps_trials = False
        """For a host whose commits always land at once: the outermost trial is not undone."""

    def __enter__(self) -> None:
        self.recording = bool(self._marks) or not self.keeps_trials
        self._marks.append(len(self._steps))

    def __exit__(self, *error: object) -> None:
        mark, steps = self._marks.pop(), self._steps
        self.recording = False
        while len(steps) > mark:
            step, arguments = steps.pop()
            step(*arguments)
        self.recording = len(self._marks) > self.keeps_trials

    @property
    def in_trial(self) -> bool:
        return bool(self._marks)

    def on_undo(self, step: Callable[..., object], *arguments: Any) -> None:
        if self.recording:
            self._steps.append((step, arguments))

    def save(self, record: Record) -> Record:
        """Call before assigning to the fields of a slotted dataclass."""
        if self.recording:
            kind: type = record.__class__
            self._steps.append((record.__init__, fields_of(kind)(record)))  # type: ignore[misc]
        return record

    def put(self, mapping: MutableMapping[Key, Value], key: Key, value: Value) -> None:
        if self.recording:
            if key in mapping:
                self._steps.append((mapping.__setitem__, (key, mapping[key])))
            else:
                self._steps.append((mapping.pop, (key,)))
        mapping[key] = value

    def pop(self, mapping: MutableMapping[Key, Value], key: Key) -> Value | None:
        value = mapping.pop(key, None)
        if self.recording and value is not None:
            self._steps.append((mapping.__setitem__, (key, value)))
        return value
