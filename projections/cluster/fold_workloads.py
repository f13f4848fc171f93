"""The facts that make, change and end a workload."""

from collections.abc import Sequence
from dataclasses import replace
from sys import intern

from ...events import facts
from ...events.stored import stored_indexes
from ...events.subjects import ADMIN
from .dependencies import await_dependencies, by_index, tell_dependents
from .lifecycle import can_be
from .state import Cluster
from .workloads import (
    Array,
    EndedWorkload,
    Stop,
    Tenant,
    Workload,
    count_by_node,
    flavors_by_pod_set,
    run_by_agent,
)


def queued(state: Cluster, fact: facts.Queued, time_ms: int) -> None:
    if fact.id <= state.last_ids.workload:
        return
    journal = state.journal
    if fact.secrets:
        state.set_secrets(fact.id, fact.secrets)
    if fact.indexes is None:
        _add(state, fact, fact.id, None, fact.after, time_ms)
        journal.save(state.last_ids).workload = fact.id
        return
    indexes = stored_indexes(fact.indexes)
    size = len(indexes)
    journal.put(state.arrays, fact.id, Array(fact.id, fact.subject, fact, time_ms, size, size))
    journal.put(state.names, fact.subject, fact.id)
    choices = [(each, by_index(state, each)) for each in fact.after]
    for id, index in enumerate(indexes, fact.id + 1):
        after = [members.get(index, whole) for whole, members in choices]
        _add(state, fact, id, index, after, time_ms)
    journal.save(state.last_ids).workload = fact.id + size


def _add(
    state: Cluster,
    fact: facts.Queued,
    id: int,
    index: int | None,
    after: Sequence[facts.Dependency],
    time_ms: int,
) -> None:
    subject = fact.subject if index is None else f"{fact.subject}.{index}"
    namespace, _, name = subject.partition("/")
    user = intern(f"{namespace}/{fact.owner}")
    workload = Workload(
        id,
        intern(namespace),
        name,
        subject,
        fact,
        Tenant(id, user, fact.id if fact.max_running else None),
        submitted_ms=time_ms,
        waiting_since_ms=time_ms,
        index=index,
        queue=fact.queue,
        priority=fact.priority,
        time_limit_ms=fact.time_limit_ms,
        held=fact.held,
        pod_sets=fact.pod_sets,
        backoff_until_ms=fact.not_before_ms,
        beyond_cap=fact.beyond_cap,
        placed_by_admin=fact.asker is not None and fact.asker.who == f"{ADMIN}/{fact.owner}",
    )
    state.journal.on_undo(state.refile, workload)
    state.journal.put(state.workloads, id, workload)
    state.journal.put(state.names, subject, id)
    if after or fact.singleton:
        await_dependencies(state, workload, after)
    state.refile(workload)


def updated(state: Cluster, fact: facts.Updated, time_ms: int) -> None:
    for workload in state.members(fact.id):
        state.edit(workload)
        if fact.queue is not None or fact.held is not None or fact.counts:
            workload.revision += 1
        if fact.backoff_over or (workload.held and fact.held is False):
            workload.waiting_since_ms = time_ms
        if fact.backoff_over:
            workload.backoff_until_ms = None
        if heard := fact.succeeded_late:
            workload.given_up = tuple(each for each in workload.given_up if each.pod not in heard)
        if fact.queue is not None:
            workload.queue = fact.queue
            workload.placed_by_admin = bool(fact.asker and fact.asker.who.startswith(f"{ADMIN}/"))
        if fact.priority is not None:
            state.set_priority(workload, fact.priority)
        if fact.priority is not None or fact.beyond_cap:
            workload.beyond_cap = fact.beyond_cap
        if fact.held is not None:
            workload.held = fact.held
        if fact.time_limit_ms is not None:
            workload.time_limit_ms = fact.time_limit_ms
            workload.limit_updated_at = state.position_of_fact
            if workload.phase != "Pending" and workload.admitted_ms is not None:
                workload.ends_ms = workload.end_after(workload.admitted_ms, fact.time_limit_ms)
        if fact.counts:
            workload.pod_sets = tuple(
                resized(pod_set, fact.counts.get(pod_set.name, pod_set.count))
                for pod_set in workload.pod_sets
            )
        reshaped = fact.queue or fact.held or fact.counts or fact.time_limit_ms
        if workload.in_checks and reshaped and not workload.stop:
            workload.stop = Stop(
                "Unwanted", "it is held" if fact.held else "it was updated", time_ms
            )
        state.refile(workload)


def resized(pod_set: facts.PodSetSpec, count: int) -> facts.PodSetSpec:
    rigid = not pod_set.elastic and pod_set.min_count == pod_set.count
    return replace(
        pod_set, count=count, min_count=count if rigid else min(pod_set.min_count, count)
    )


def requeued(state: Cluster, fact: facts.Requeued, time_ms: int) -> None:
    workload = state.workloads.get(fact.id)
    if workload is None or not can_be("requeued", workload):
        return
    wait_again(state, workload, fact.backoff_until_ms, time_ms)
    workload.failures += fact.backoff_until_ms is not None


def wait_again(state: Cluster, workload: Workload, until_ms: int | None, time_ms: int) -> None:
    _disown_pods(state, state.edit(workload), time_ms)
    workload.leaf = workload.stop = workload.last_stop = workload.ends_ms = None
    workload.spent = workload.gang = ()
    workload.waiting_since_ms = time_ms
    workload.backoff_until_ms = until_ms
    state.refile(workload)


def ended(state: Cluster, fact: facts.Ended, time_ms: int) -> None:
    journal = state.journal
    workload = state.workloads.get(fact.id)
    if workload and can_be("ended", workload):
        _disown_pods(state, state.edit(workload), time_ms)
        journal.pop(state.workloads, fact.id)
        state.refile(workload)
        journal.put(state.ended, fact.id, _remember(state, workload, fact, time_ms))
        if array := state.arrays.get(workload.spec.id):
            _count_end(journal.save(array), workload, fact)
            if not array.live:
                journal.put(state.spent_arrays, array.id, array)
            elif array.started >= array.size and workload.started_ms is None:
                tell_dependents(state, array.id, time_ms)
    elif array := journal.pop(state.spent_arrays, fact.id):
        journal.pop(state.arrays, fact.id)
        journal.put(state.ended, fact.id, _remember_array(state, array, fact, time_ms))
    else:
        return
    if fact.id in state.secrets:
        state.set_secrets(fact.id, None)
    tell_dependents(state, fact.id, time_ms)


def _disown_pods(state: Cluster, workload: Workload, time_ms: int) -> None:
    """Pods whose admission landed just ahead of this fact, unseen by its writer, are strays."""
    if workload.in_checks:
        state.close_allotment(workload)
        workload.gang, workload.ends_ms = (), None
    for _, pod in sorted(workload.pods.items()):
        stray = replace(pod, stray=True, tenant=Tenant.of_strays(workload.id))
        state.remove_pod(pod)
        state.add_pod(stray)
        state.note_usage(pod, -1, time_ms)
        state.note_usage(stray, 1, time_ms)


def _count_end(array: Array, workload: Workload, fact: facts.Ended) -> None:
    array.live -= 1
    array.started += workload.attempt > 0 and workload.started_ms is None
    array.failed += fact.phase == "Failed"
    array.cancelled += fact.phase == "Cancelled"
    if fact.phase == "Failed" and not array.exit_code:
        array.exit_code = fact.exit_code


def _leaf_name(state: Cluster, subject: str, queue: str) -> str | None:
    leaf = state.config.resolve(subject.partition("/")[0], queue)
    return leaf.name if leaf else None


def _remember(state: Cluster, workload: Workload, fact: facts.Ended, time_ms: int) -> EndedWorkload:
    return EndedWorkload(
        workload.id,
        workload.subject,
        workload.spec.owner,
        workload.leaf or _leaf_name(state, workload.subject, workload.queue),
        workload.priority,
        workload.spec.labels,
        fact.phase,
        fact.reason,
        fact.message,
        workload.attempt,
        fact.exit_code,
        workload.preempted,
        workload.submitted_ms,
        workload.admitted_ms,
        workload.started_ms,
        time_ms,
        run_by_agent(workload.pod_sets[0]),
        used=workload.used,
        resources=workload.resources if fact.recap else None,
        time_limit_ms=workload.limit_in_force_ms if fact.recap else None,
        nodes=count_by_node(workload.gang) if fact.recap else None,
        flavors=flavors_by_pod_set(workload.gang) if fact.recap else None,
        account=workload.spec.account,
    )


def _remember_array(state: Cluster, array: Array, fact: facts.Ended, time_ms: int) -> EndedWorkload:
    spec = array.spec
    return EndedWorkload(
        array.id,
        array.subject,
        spec.owner,
        _leaf_name(state, array.subject, spec.queue),
        spec.priority,
        spec.labels,
        fact.phase,
        fact.reason,
        fact.message,
        attempt=int(array.started > 0),
        exit_code=fact.exit_code,
        preempted=0,
        submitted_ms=array.submitted_ms,
        admitted_ms=None,
        started_ms=None,
        ended_ms=time_ms,
        run_by_agent=False,
        array_size=array.size,
        account=spec.account,
    )
