"""The facts that tell pods to stop, and that release them."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from ...events.facts import Cause, Fact, Released, Stopping, Unallotted
from ...projections.cluster.workloads import Array, Pod, Workload
from ..policy.draft import Draft


def stop_attempt(draft: Draft, target: Workload | Array, cause: Cause, message: str) -> Stopping:
    """An array's pods are named later, as each of its workloads is settled."""
    pods = target.staying() if isinstance(target, Workload) else []
    return Stopping(
        subject=target.subject,
        id=target.id,
        pods=tuple(pod.id for pod in pods),
        whole=True,
        cause=cause,
        deadline_ms=draft.stop_deadline_ms,
        message=message,
    )


def stop_pods(draft: Draft, pods: list[Pod], cause: Cause, message: str) -> Stopping:
    """Some pods of one workload, which goes on without them."""
    return Stopping(
        subject=pods[0].subject,
        id=pods[0].workload_id,
        pods=tuple(pod.id for pod in pods),
        whole=False,
        cause=cause,
        deadline_ms=draft.stop_deadline_ms,
        message=message,
    )


def unallot(
    workload: Workload, cause: Cause | Literal["Checks"], message: str, until_ms: int | None = None
) -> Unallotted:
    assert workload.allotment
    return Unallotted(
        subject=workload.subject,
        id=workload.id,
        allotment=workload.allotment.number,
        checks=workload.allotment.names,
        cause=cause,
        message=message,
        backoff_until_ms=until_ms,
    )


def interrupt(draft: Draft, pods: list[Pod], cause: Cause, message: str) -> list[Fact]:
    """Stop some pods of one workload, and with them the rest unless it can spare them."""
    pods = [pod for pod in pods if pod.stop is None]
    if not pods:
        return []
    workload = draft.state.workloads.get(pods[0].workload_id)
    own = [pod for pod in pods if not pod.stray]
    if workload and own and workload.in_checks:
        # One that is marked to go is settled for its own cause, which may be a cancel.
        taken_back: list[Fact] = [] if workload.stop else [unallot(workload, cause, message)]
        return taken_back + interrupt(draft, [pod for pod in pods if pod.stray], cause, message)
    if workload and own and not workload.stop and not _can_spare(workload, own):
        return [stop_attempt(draft, workload, cause, message)]
    return [stop_pods(draft, pods, cause, message)]


def _can_spare(workload: Workload, pods: list[Pod]) -> bool:
    for name, going in Counter(pod.place.pod_set for pod in pods).items():
        pod_set = workload.pod_set(name)
        if not (pod_set and pod_set.elastic):
            return False
        if len(workload.staying(name)) - going < pod_set.min_count:
            return False
    return len(pods) < len(workload.staying())


def release(draft: Draft, pods: list[Pod], exit_code: int | None, lost: bool = False) -> Released:
    """Some pods of one workload are gone."""
    workload = draft.state.workloads.get(pods[0].workload_id)
    causes = {pod.stop.cause if pod.stop else "Lost" if lost else None for pod in pods}
    comes_back = workload is not None and workload.spec.requeue
    return Released(
        subject=pods[0].subject,
        id=pods[0].workload_id,
        pods=tuple([pod.id for pod in pods]),
        exit_code=exit_code,
        replace=None not in causes and (comes_back or causes == {"Unwanted"}),
    )


def by_workload(pods: Iterable[Pod]) -> list[list[Pod]]:
    groups: dict[int, list[Pod]] = {}
    for pod in sorted(pods, key=lambda pod: pod.id):
        groups.setdefault(pod.workload_id, []).append(pod)
    return list(groups.values())
