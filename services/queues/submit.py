"""`workload.submit`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import islice

from ...events import limits, workloads
from ...events.errors import Refused
from ...events.facts import (
    Dependency,
    Membership,
    NotifySpec,
    OriginSpec,
    PodSetSpec,
    Queued,
    WarningSpec,
)
from ...events.heartbeats import CONTAINERS_LABEL, IMAGE_FILES_LABEL
from ...events.indexes import index_ranges, parse_indexes
from ...events.models import Model
from ...events.plurals import counted
from ...events.times import format_duration
from ...projections.cluster.pausing import cluster_pauses
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Workload, size_of_array
from .caller import Caller
from .effort import Effort
from .priorities import priority_of
from .secrets import Vault
from .sizes import check_size
from .timing import times_of

LEAVES_LISTED = 10


def _shared_keys(given: type[Model], stored: type[Queued | PodSetSpec], but: str) -> list[str]:
    """Those that a submit copies as they are. The others it works out."""
    names = {field.name for field in fields(stored)} & given.model_fields.keys()
    return sorted(names.difference(but.split()))


_WORKLOAD_KEYS = _shared_keys(
    workloads.Workload, Queued, but="owner pod_sets priority labels after warning notify origin"
)
_POD_SET_KEYS = _shared_keys(
    workloads.PodSet,
    PodSetSpec,
    but="min_count resources together flavors node_selector tolerations",
)


def submit(
    state: Cluster,
    now_ms: int,
    vault: Vault,
    effort: Effort,
    caller: Caller,
    ask: workloads.Workload,
) -> Queued:
    if caller.is_agent:
        raise Refused("Forbidden", "an agent cannot submit")
    namespace = caller.acts_in(ask.namespace)
    if ask.await_report and not caller.is_admin:  # or anyone could outstay a preemption
        raise Refused("Forbidden", "only an admin may submit with awaitReport")
    origin = _origin(state, caller, ask.origin) if ask.origin else None
    if ask.owner:
        if not (caller.is_admin or ask.owner == caller.principal):
            raise Refused("Forbidden", "only an admin may submit for another owner")
        caller = Caller(namespace, ask.owner)
    id = state.last_ids.workload + 1
    if ask.array or ask.after:
        _afford(effort, ask)
    indexes = parse_indexes(ask.array.indexes) if ask.array else []
    subject = _free_name(state, namespace, ask.name, id, indexes)
    count = len(indexes) or 1
    check_backlog(state, namespace, count)
    check_queue(state, caller, namespace, ask.queue, count, ask.time_limit_ms)
    pod_sets = tuple([_spec(pod_set) for pod_set in ask.pod_sets])
    check_size(state, namespace, ask.queue, pod_sets)
    priority = priority_of(state, caller, ask.priority)
    not_before_ms, deadline_ms = (
        times_of(ask, now_ms) if ask.not_before or ask.deadline else (None, None)
    )
    after = _dependencies(state, effort, namespace, ask) if ask.after else ()
    kept = vault.keep(ask)
    return Queued(
        subject=subject,
        id=id,
        owner=caller.principal,
        pod_sets=pod_sets,
        priority=priority.value,
        beyond_cap=priority.exceeds([state.config.resolve(namespace, ask.queue)]),
        labels=ask.labels or None,
        after=after,
        not_before_ms=not_before_ms,
        deadline_ms=deadline_ms,
        indexes=ask.array.indexes if ask.array else None,
        max_running=ask.array.max_running if ask.array else None,
        warning=WarningSpec(**dict(ask.warning)) if ask.warning else None,
        notify=NotifySpec(**dict(ask.notify)) if ask.notify else None,
        origin=origin,
        secrets=kept.key,
        secrets_entry=kept.entry,
        **{key: getattr(ask, key) for key in _WORKLOAD_KEYS},
    )


def _origin(state: Cluster, caller: Caller, given: workloads.Origin) -> OriginSpec:
    if not caller.is_admin:
        raise Refused("Forbidden", "only an admin may submit with an origin")
    if not cluster_pauses(state):  # or a lost node's copy would run on beside its next attempt
        raise Refused("Closed", "a cluster takes copies only under the setting whenCutOff: pause")
    array = Membership(**dict(given.array)) if given.array else None
    return OriginSpec(id=given.id, attempt=given.attempt, array=array)


def _afford(effort: Effort, ask: workloads.Workload) -> None:
    count = sum(map(len, index_ranges(ask.array.indexes))) if ask.array else 1
    waits = count * len(ask.after or ())
    if waits > limits.ARRAY_DEPENDENCIES:
        raise Refused(
            "TooLarge",
            f"{count} workloads that each wait for {waits // count} others are above the limit of "
            f"{limits.ARRAY_DEPENDENCIES} in all",
        )
    effort.spend(count * len(ask.pod_sets) + waits // 2)


def _free_name(
    state: Cluster, namespace: str, name: str | None, id: int, indexes: list[int]
) -> str:
    def taken(subject: str) -> str | None:
        for bearer in (subject, *(f"{subject}.{index}" for index in indexes)):
            last = state.names.get(bearer)
            if last in state.workloads or last in state.arrays:
                return bearer
        return None

    if name is None:
        subject = f"{namespace}/job-{id}"
        while taken(subject):
            subject += "-again"
        return subject
    if indexes and len(f"{name}.{indexes[-1]}") > limits.NAME_LENGTH:
        raise Refused("Malformed", f"name: with its index it is over {limits.NAME_LENGTH} long")
    if clash := taken(f"{namespace}/{name}"):
        raise Refused("NameTaken", f"{clash} has not ended yet; choose another name, or none")
    return f"{namespace}/{name}"


def _spec(pod_set: workloads.PodSet) -> PodSetSpec:
    together, selector = pod_set.together, pod_set.node_selector or None
    if pod_set.image:
        needed = IMAGE_FILES_LABEL if pod_set.image.startswith("/") else CONTAINERS_LABEL
        selector = (selector or {}) | {needed: "true"}
    return PodSetSpec(
        min_count=pod_set.count if pod_set.min_count is None else pod_set.min_count,
        resources={name: amount for name, amount in pod_set.resources.items() if amount},
        together=together.label if together else None,
        together_required=together.required if together else True,
        flavors=tuple(pod_set.flavors) if pod_set.flavors else None,
        node_selector=selector,
        tolerations=tuple(pod_set.tolerations or ()),
        has_script=pod_set.script is not None,
        **{key: getattr(pod_set, key) for key in _POD_SET_KEYS},
    )


def _dependencies(
    state: Cluster, effort: Effort, namespace: str, ask: workloads.Workload
) -> tuple[Dependency, ...]:
    dependencies, members_in_all = [], 0
    for after in ask.after or ():
        found = state.find(f"{namespace}/{after.name}")
        if found is None:
            raise Refused("NotFound", f"after: there is no workload {namespace}/{after.name}")
        name = found.subject.partition("/")[2]
        if members := size_of_array(found) if after.each and ask.array else 0:
            members_in_all += members
            effort.steps += members // 8  # now, since a refusal below costs as much
            if members_in_all > limits.ARRAY_DEPENDENCIES:
                limit = limits.ARRAY_DEPENDENCIES
                raise Refused("TooLarge", f"after: those with `each` have over {limit} workloads")
            if not all(map(state.by_id, range(found.id + 1, found.id + 1 + members))):
                raise Refused("NotFound", f"after: some of {name} ended too long ago for `each`")
        dependencies.append(Dependency(id=found.id, name=name, state=after.state, members=members))
    return tuple(dependencies)


def check_backlog(state: Cluster, namespace: str, count: int) -> None:
    pending = state.agenda.pending_in_namespace.get(namespace, 0)
    if pending + count > limits.PENDING_PER_NAMESPACE:
        raise Refused(
            "TooMany",
            f"the namespace {namespace} has {counted(pending, 'pending workload')}; the limit is "
            f"{limits.PENDING_PER_NAMESPACE}",
        )


def check_queue(
    state: Cluster,
    caller: Caller,
    namespace: str,
    name: str,
    count: int,
    limit_ms: int | None,
    moving: Sequence[Workload] = (),
) -> None:
    """Whether `count` more workloads may name this queue. One that names nothing yet waits.

    Those of them that are `moving` here are pending already, perhaps under the same parent.
    """
    local = state.config.local_queue(namespace, name)
    if local and local.state == "closed":
        raise Refused("Closed", f"the LocalQueue {namespace}/{name} is closed")
    named = state.config.queues.get(local.queue if local else name)
    if named is None or (local and not named.is_leaf):
        return
    if not named.is_leaf:
        below = ", ".join(islice(_leaves(named), LEAVES_LISTED))
        advice = f"; use one below it, such as {below}" if below else ""
        raise Refused("NotLeaf", f"the queue {name} takes no workloads{advice}")
    check_time_limit(named, limit_ms)
    user = f"{namespace}/{caller.principal}"
    for queue in named.path:
        manifest = queue.manifest
        if manifest.state == "closed":
            raise Refused("Closed", f"the queue {queue.name} is closed")
        if not (local or caller.is_admin or queue.accepts(user)):
            raise Refused("Forbidden", f"{user} is not among the submitters of {queue.name}")
        if manifest.max_pending is not None:
            pending = _pending_under(state, queue)
            more = count - sum(_leads_under(state, (w.namespace, w.queue), queue) for w in moving)
            if more and pending + more > manifest.max_pending:
                raise Refused(
                    "TooMany",
                    f"the queue {queue.name} has {counted(pending, 'pending workload')}, and its "
                    f"maxPending is {manifest.max_pending}",
                )


def check_time_limit(leaf: TreeQueue, limit_ms: int | None) -> None:
    _, max_ms = leaf.time_limits
    if limit_ms and max_ms and limit_ms > max_ms:
        raise Refused(
            "TooLong",
            f"a timeLimit of {format_duration(limit_ms)} is above the {format_duration(max_ms)} "
            f"that the queue {leaf.name} allows",
        )


def _pending_under(state: Cluster, queue: TreeQueue) -> int:
    config, pending = state.config, state.agenda.pending
    keys: Iterable[tuple[str, str]] = pending
    if queue.is_leaf and len(config.local_queues) < len(pending):  # the shorter search
        keys = {(namespace, queue.name) for namespace in state.agenda.pending_in_namespace} | {
            (local.namespace, local.name)
            for local in config.local_queues.values()
            if local.queue == queue.name
        }
    return sum(len(pending.get(key, ())) for key in keys if _leads_under(state, key, queue))


def _leads_under(state: Cluster, key: tuple[str, str], queue: TreeQueue) -> bool:
    leaf = state.config.resolve(*key)
    return leaf is not None and queue in leaf.path


def _leaves(queue: TreeQueue) -> Iterator[str]:
    if queue.is_leaf:
        yield queue.name
    for child in queue.children:
        yield from _leaves(child)
