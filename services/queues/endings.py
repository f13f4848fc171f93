"""How an attempt, a workload and an array come to their end."""

from ...events.facts import Ended, Outcome, Requeued
from ...events.times import format_duration, format_instant
from ...projections.cluster.lifecycle import SEQUELS, comes_back
from ...projections.cluster.workloads import Array, Workload
from ..policy.draft import Draft
from .stops import stop_pods

FIRST_BACKOFF_MS = 5_000
LONGEST_BACKOFF_MS = 5 * 60_000


def settle(draft: Draft, workload: Workload) -> None:
    """Add the one fact that an unsettled workload lacks."""
    if workload.stop and workload.pods:
        draft.add(stop_pods(draft, workload.staying(), workload.stop.cause, workload.stop.message))
    elif workload.pods:
        draft.add(stop_pods(draft, workload.unwanted(), "Unwanted", "its count was lowered"))
    else:
        draft.add(_end_of_attempt(workload, draft.now_ms))


def end(
    workload: Workload,
    phase: Outcome,
    reason: str | None = None,
    message: str | None = None,
    exit_code: int | None = None,
) -> Ended:
    return Ended(
        subject=workload.subject,
        id=workload.id,
        phase=phase,
        reason=reason,
        message=message,
        exit_code=exit_code,
        recap=True,
    )


def end_at_deadline(workload: Workload) -> Ended:
    deadline = format_instant(workload.spec.deadline_ms or 0)
    message = f"it could no longer end by its deadline, {deadline}"
    if workload.time_limit_ms:
        message += f", with a timeLimit of {format_duration(workload.time_limit_ms)}"
    return end(workload, "Failed", "Deadline", message)


def _end_of_attempt(workload: Workload, now_ms: int) -> Ended | Requeued:
    subject, id, exit_code = workload.subject, workload.id, workload.exit_code
    if (unmet := workload.unmet) and not workload.stop:
        message = f"it waited until {unmet.name} has {unmet.state}, which can no longer happen"
        message += ", nor can any other of its `after`" * workload.spec.any_of
        return end(workload, "Cancelled", "Dependency", message)
    stop = workload.stop or (workload.last_stop if exit_code is None else None)
    if stop is None:
        return end(workload, "Succeeded", exit_code=0)

    cause, message, sequel = stop.cause, stop.message, SEQUELS[stop.cause]
    if comes_back(workload, cause):
        backoff_ms = min(FIRST_BACKOFF_MS << workload.failures, LONGEST_BACKOFF_MS)
        until_ms = now_ms + backoff_ms if sequel == "retry" else None
        return Requeued(
            subject=subject, id=id, cause=cause, message=message, backoff_until_ms=until_ms
        )
    phase: Outcome = "Cancelled" if sequel == "cancel" else "Failed"
    return end(workload, phase, cause, message, exit_code if cause == "Error" else None)


def end_of_array(array: Array) -> Ended:
    if not (array.failed or array.cancelled):
        return Ended(subject=array.subject, id=array.id, phase="Succeeded", exit_code=0)
    return Ended(
        subject=array.subject,
        id=array.id,
        phase="Failed" if array.failed else "Cancelled",
        reason="Error" if array.failed else "Cancelled",
        message=f"of {array.size}, {array.failed} failed and {array.cancelled} were cancelled",
        exit_code=array.exit_code,
    )
