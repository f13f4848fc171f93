"""How an attempt, a workload and an array come to their end."""

from ...events.facts import Ended, Outcome, Requeued
from ...events.times import format_duration, format_instant
from ...projections.cluster.checks import concerned_checks
from ...projections.cluster.lifecycle import SEQUELS, comes_back
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, Workload
from ..policy.draft import Draft
from .stops import stop_pods, unallot

FIRST_BACKOFF_MS = 5_000
LONGEST_BACKOFF_MS = 5 * 60_000


def settle(draft: Draft, workload: Workload) -> None:
    """Add the one fact that an unsettled workload lacks."""
    stop = workload.stop
    if stop and workload.in_checks:
        if stop.cause == "Cancelled":
            draft.add(end(draft.state, workload, "Cancelled", stop.cause, stop.message))
        else:
            draft.add(unallot(workload, stop.cause, stop.message))
    elif stop and workload.pods:
        draft.add(stop_pods(draft, workload.staying(), stop.cause, stop.message))
    elif workload.pods:
        draft.add(stop_pods(draft, workload.unwanted(), "Unwanted", "its count was lowered"))
    else:
        draft.add(_end_of_attempt(draft.state, workload, draft.now_ms))


def backoff_ms(earlier: int) -> int:
    """The pause after a setback that has so many before it."""
    return min(FIRST_BACKOFF_MS << earlier, LONGEST_BACKOFF_MS)


def end(
    state: Cluster,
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
        checks=concerned_checks(state, workload),
    )


def end_at_deadline(state: Cluster, workload: Workload) -> Ended:
    deadline = format_instant(workload.spec.deadline_ms or 0)
    message = f"it could no longer end by its deadline, {deadline}"
    if workload.time_limit_ms:
        message += f", with a timeLimit of {format_duration(workload.time_limit_ms)}"
    return end(state, workload, "Failed", "Deadline", message)


def _end_of_attempt(state: Cluster, workload: Workload, now_ms: int) -> Ended | Requeued:
    subject, id, exit_code = workload.subject, workload.id, workload.exit_code
    if (unmet := workload.unmet) and not workload.stop:
        message = f"it waited until {unmet.name} has {unmet.state}, which can no longer happen"
        message += ", nor can any other of its `after`" * workload.spec.any_of
        return end(state, workload, "Cancelled", "Dependency", message)
    stop = workload.stop or (workload.last_stop if exit_code is None else None)
    if stop is None:
        return end(state, workload, "Succeeded", exit_code=0)

    cause, message, sequel = stop.cause, stop.message, SEQUELS[stop.cause]
    if comes_back(workload, cause):
        until_ms = now_ms + backoff_ms(workload.failures) if sequel == "retry" else None
        return Requeued(
            subject=subject, id=id, cause=cause, message=message, backoff_until_ms=until_ms
        )
    phase: Outcome = "Cancelled" if sequel == "cancel" else "Failed"
    return end(state, workload, phase, cause, message, exit_code if cause == "Error" else None)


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
