"""The things that the frontend can do about one object and its workload."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .objects import Json


@dataclass(frozen=True, slots=True)
class Notice:
    """An Event, for `kubectl describe`. As a step, it says why nothing else is done."""

    reason: str
    message: str
    is_warning: bool = False


@dataclass(frozen=True, slots=True)
class Submit:
    workload: Json
    notice: Notice | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """A method of the client, called for the workload's id."""

    verb: Literal["start", "finish", "requeue", "cancel", "update"]
    keys: dict[str, Any] = field(default_factory=dict)
    notice: Notice | None = None


@dataclass(frozen=True, slots=True)
class Shrink:
    """Give back the quota of all but so many pods."""

    keep: int


@dataclass(frozen=True, slots=True)
class Patch:
    """It fails on any version but the one it was worked out from, so one for each is enough."""

    version: str
    body: Json = field(compare=False)
    notice: Notice | None = field(default=None, compare=False)
    of_status: bool = False
    if_refused: "Patch | None" = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class OncePodsAreGone:
    then: Request
    evict: bool = False  # no Job controller will delete them


Step = Notice | Submit | Request | Shrink | Patch | OncePodsAreGone
