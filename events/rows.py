"""A workload as one short JSON array, for those who list thousands and have no time to lose."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .used import Used


class WorkloadRow(NamedTuple):
    """Keys that its status document has too mean the same. Later releases may add to the end."""

    id: int
    subject: str
    array: int | None  # the id of the one that it belongs to
    max_running: int | None  # of that array, until it ends
    owner: str
    queue: str | None
    priority: int
    labels: dict[str, str] | None
    phase: str
    reason: str | None
    held: bool
    attempt: int
    pods: int
    resources: dict[str, int]  # in bytes and thousandths
    time_limit_ms: int | None  # its queue's, if it gave none
    submitted_ms: int
    admitted_ms: int | None  # these two are of the attempt under way, or of the last
    nodes: list[str] | None
    ended: Ending | None
    account: str | None = None
    begins_ms: int | None = None  # if it waits for its `notBefore`, or for a retry


class Ending(NamedTuple):
    time_ms: int
    exit_code: int | None
    message: str | None
    used: Used | None
