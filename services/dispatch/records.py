"""What a dispatcher knows of a workload on the hub, the *original*, and of its *copies*."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...events.used import Used


class Ticket(NamedTuple):
    """One allotment of an original. A copy is made for one, and is never used for another."""

    id: int
    allotment: int
    since: str  # a hub that was restored or begun anew may repeat the numbers
    user: str  # namespace/owner, so that nobody else's labels can pass for a copy's


class Place(NamedTuple):
    worker: str
    id: int


class Choice(NamedTuple):
    """It stands in the hub's log, as the message of the check's `ready`."""

    place: Place
    lease_ms: int  # here, so that dispatchers with other settings still agree on it


@dataclass(frozen=True, slots=True)
class Original:
    ticket: Ticket
    subject: str
    stage: Literal["unplaced", "chosen", "running", "stopping"]
    attempt: int = 0
    choice: Choice | None = None
    has_started: bool = False
    time_limit: str | None = None


@dataclass(frozen=True, slots=True)
class Ending:
    exit_code: int | None  # None: it did not end by its own doing
    message: str
    used: Used | None = None


@dataclass(frozen=True, slots=True)
class Copy:
    place: Place
    ticket: Ticket
    subject: str
    stage: Literal["waiting", "has room", "admitted", "stopping", "ended"]
    allotment: int = 0  # on its worker
    time_limit: str | None = None
    ending: Ending | None = None
    reason: str | None = None  # for which it waits
