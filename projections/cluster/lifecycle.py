"""The life of a workload, as two tables. Those in docs/concepts.md are tested against them."""

from typing import Literal

from ...events.facts import Cause
from .workloads import Workload

Stage = Literal["Pending", "Checks", "Cancelling", "Running", "Stopping", "Ended"]
"""`Cancelling` is a waiting workload whose array was cancelled, and `Checks` one that holds an
allotment. Users see both as `Pending`."""

Event = Literal["allotted", "unallotted", "admitted", "stopped", "cancelled", "requeued", "ended"]
Sequel = Literal["cancel", "requeue", "requeue if allowed", "retry"]

# A fact whose event is not listed for the workload's stage has lost a race, and does not move it.
TRANSITIONS: dict[Stage, dict[Event, Stage]] = {
    "Pending": {
        "allotted": "Checks",
        "admitted": "Running",
        "cancelled": "Cancelling",
        "ended": "Ended",
    },
    "Checks": {
        "unallotted": "Pending",
        "admitted": "Running",
        "cancelled": "Checks",
        "ended": "Ended",
    },
    "Cancelling": {"cancelled": "Cancelling", "ended": "Ended"},
    "Running": {
        "stopped": "Stopping",
        "cancelled": "Stopping",
        "requeued": "Pending",
        "unallotted": "Pending",
        "ended": "Ended",
    },
    "Stopping": {
        "cancelled": "Stopping",
        "requeued": "Pending",
        "unallotted": "Pending",
        "ended": "Ended",
    },
    "Ended": {},
}

# What follows an attempt that was stopped, once its pods are gone.
SEQUELS: dict[Cause, Sequel] = {
    "Cancelled": "cancel",
    "Requeued": "requeue",
    "Unwanted": "requeue",
    "Preempted": "requeue if allowed",
    "Drained": "requeue if allowed",
    "Lost": "requeue if allowed",
    "TimeLimit": "retry",
    "Error": "retry",
}


def stage_of(workload: Workload | None) -> Stage:
    if workload is None:
        return "Ended"
    if workload.leaf is None:
        return "Cancelling" if workload.stop else "Pending"
    if workload.in_checks:
        return "Checks"
    return "Stopping" if workload.stop else "Running"


def can_be(event: Event, workload: Workload) -> bool:
    return event in TRANSITIONS[stage_of(workload)]


def comes_back(workload: Workload, cause: Cause) -> bool:
    """Whether it waits for another attempt once this one has stopped."""
    sequel = SEQUELS[cause]
    return (
        sequel == "requeue"
        or (sequel == "requeue if allowed" and workload.spec.requeue)
        or (sequel == "retry" and workload.failures < workload.spec.retries)
    )
