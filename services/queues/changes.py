"""`workload.update`, `workload.cancel` and `workload.requeue`."""

from math import inf

from ...events import requests
from ...events.errors import Refused
from ...events.facts import Fact, Stopping, Updated
from ...events.models import suggestion
from ...projections.cluster.fold_workloads import resized
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, EndedWorkload, Workload
from ..policy.draft import Draft
from .caller import Caller, Unchanged
from .effort import Effort
from .endings import end
from .priorities import Priority, priority_of
from .sizes import check_size
from .stops import stop_attempt
from .submit import check_queue, check_time_limit
from .timing import check_deadline


def _live(state: Cluster, caller: Caller, target: requests.Target) -> Workload | Array:
    found = caller.find(state, target)
    if isinstance(found, EndedWorkload):
        raise Refused("Ended", f"{found.subject} has ended ({found.phase})")
    return found


def _members(state: Cluster, effort: Effort, target: Workload | Array) -> list[Workload]:
    if isinstance(target, Array):
        effort.spend(target.size * len(target.spec.pod_sets))
    return state.members(target.id)


def _check_attempt(target: Workload | Array, attempt: int | None) -> None:
    if isinstance(target, Workload) and attempt not in (None, target.attempt):
        raise Unchanged("Late", f"{target.subject} is at attempt {target.attempt}, not {attempt}")


def update(draft: Draft, effort: Effort, caller: Caller, ask: requests.Update) -> Updated:
    state = draft.state
    target = _live(state, caller, ask)
    members = _members(state, effort, target)
    priority = None if ask.priority is None else priority_of(state, caller, ask.priority)
    fact = Updated(subject=target.subject, id=target.id)
    wanted = {
        "queue": ask.queue,
        "priority": priority and priority.value,
        "time_limit_ms": ask.time_limit_ms,
        "held": ask.held,
    }
    for key, value in wanted.items():
        if value is not None and any(getattr(member, key) != value for member in members):
            setattr(fact, key, value)
    if ask.counts and members:
        fact.counts = _new_counts(members, ask.counts)
    if fact == Updated(subject=target.subject, id=target.id):
        raise Unchanged("NoChange", f"{target.subject} is like that already")

    first = members[0]
    if fact.queue:
        limit_ms = fact.time_limit_ms or first.time_limit_ms
        pending = [member for member in members if member.phase == "Pending"]
        check_queue(state, caller, first.namespace, fact.queue, len(pending), limit_ms, pending)
    for member in members if fact.queue or fact.priority is not None else ():
        kept = Priority(member.priority, member.beyond_cap or caller.is_admin)
        named = state.config.resolve(member.namespace, fact.queue or member.queue)
        leaves = [named, state.config.leaf(member.leaf) if member.leaf else None]
        fact.beyond_cap |= (priority or kept).exceeds(leaves if priority else [named])
    if fact.queue or fact.counts:
        counts = fact.counts or {}
        pod_sets = tuple(resized(s, counts.get(s.name, s.count)) for s in first.pod_sets)
        check_size(state, first.namespace, fact.queue or first.queue, pod_sets)
    if fact.time_limit_ms:
        for member in members:
            queue = fact.queue or member.queue
            _check_new_limit(state, draft.now_ms, caller, member, queue, fact.time_limit_ms)
    return fact


def _new_counts(members: list[Workload], counts: dict[str, int]) -> dict[str, int] | None:
    first = members[0]
    for name, count in counts.items():
        pod_set = first.pod_set(name)
        if pod_set is None:
            hint = suggestion(name, (pod_set.name for pod_set in first.pod_sets))
            raise Refused("NotFound", f"{first.subject} has no pod set {name!r}{hint}")
        if pod_set.elastic and count < pod_set.min_count:
            raise Refused("Malformed", f"counts.{name}: its minCount is {pod_set.min_count}")
        if not count and pod_set is next((each for each in first.pod_sets if each.once), None):
            raise Refused("Malformed", f"counts.{name}: its first pod runs the command")
    differs = any(counts.get(s.name, s.count) != s.count for m in members for s in m.pod_sets)
    return counts if differs else None


def _check_new_limit(
    state: Cluster, now_ms: int, caller: Caller, workload: Workload, queue: str, limit_ms: int
) -> None:
    is_pending = workload.phase == "Pending"
    start_ms = workload.backoff_until_ms if is_pending else workload.admitted_ms
    check_deadline(workload.spec.deadline_ms, start_ms or now_ms, limit_ms)
    if is_pending:
        if leaf := state.config.resolve(workload.namespace, queue):
            check_time_limit(leaf, limit_ms)
    elif not caller.is_admin and (workload.admitted_ms or 0) + limit_ms > (workload.ends_ms or inf):
        raise Refused(
            "Forbidden", f"only an admin may raise the timeLimit of {workload.subject} now"
        )


def cancel(draft: Draft, effort: Effort, caller: Caller, ask: requests.Cancel) -> Fact:
    target = caller.find(draft.state, ask)
    if isinstance(target, EndedWorkload):
        raise Unchanged("Ended", f"{target.subject} has ended already ({target.phase})")
    _check_attempt(target, ask.attempt)
    members = _members(draft.state, effort, target)
    if all(map(is_being_cancelled, members)):
        raise Unchanged("NoChange", f"{target.subject} is being cancelled already")
    return cancellation(draft, caller, target)


def is_being_cancelled(workload: Workload) -> bool:
    return workload.stop is not None and workload.stop.cause == "Cancelled"


def cancellation(draft: Draft, caller: Caller, target: Workload | Array) -> Fact:
    message = f"cancelled by {caller.principal}"
    if isinstance(target, Workload) and target.phase == "Pending":
        return end(draft.state, target, "Cancelled", "Cancelled", message)
    return stop_attempt(draft, target, "Cancelled", message)


def requeue(draft: Draft, effort: Effort, caller: Caller, ask: requests.Requeue) -> Stopping:
    if ask.lost is not None and not caller.is_admin:
        raise Refused("Forbidden", "only an admin may give an attempt up as lost")
    target = _live(draft.state, caller, ask)
    _check_attempt(target, ask.attempt)
    if not any(member.phase == "Running" for member in _members(draft.state, effort, target)):
        raise Unchanged("NoChange", f"{target.subject} is not running")
    if ask.lost is not None:
        return stop_attempt(draft, target, "Lost", ask.lost)
    return stop_attempt(draft, target, "Requeued", f"requeued by {caller.principal}")
