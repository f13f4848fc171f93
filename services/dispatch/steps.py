"""What a dispatcher can do. Any step may be lost, repeated, or arrive long after it was sent."""

from dataclasses import dataclass, field
from typing import Literal

from .records import Choice, Copy, Ending, Original, Place, Ticket


@dataclass(frozen=True, slots=True)
class Offer:
    """Submit a copy."""

    worker: str
    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Choose:
    """Answer the hub's check with `ready`. The choice counts once the hub has admitted on it."""

    original: Original
    choice: Choice


@dataclass(frozen=True, slots=True)
class Decline:
    """Answer the hub's check in any other way. `pending` only tells the owner why it waits."""

    original: Original
    answer: Literal["pending", "retry", "reject"]
    message: str


@dataclass(frozen=True, slots=True)
class Lease:
    place: Place
    until_ms: int  # on that worker's clock


@dataclass(frozen=True, slots=True)
class Permit:
    """Answer the worker's check with `ready`."""

    copy: Copy


@dataclass(frozen=True, slots=True)
class SetLimit:
    copy: Copy
    time_limit: str


@dataclass(frozen=True, slots=True)
class Withdraw:
    copy: Copy


@dataclass(frozen=True, slots=True)
class Seek:
    """Read a copy, though no fact about it has been heard."""

    place: Place


@dataclass(frozen=True, slots=True)
class Start:
    original: Original


@dataclass(frozen=True, slots=True)
class GiveUp:
    """Have the hub stop the attempt as lost. No dispatcher renews its lease after that."""

    original: Original
    message: str


@dataclass(frozen=True, slots=True)
class Finish:
    """Tell the hub that the copy will never run again. Only then can another attempt begin."""

    original: Original
    ending: Ending = field(hash=False)


HubStep = Choose | Decline | Start | GiveUp | Finish
WorkerStep = Permit | SetLimit | Withdraw
Step = HubStep | WorkerStep | Offer | Lease | Seek
