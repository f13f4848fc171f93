"""The facts that make, stop and release pods."""

from ...events import facts
from ...events.used import combined
from .dependencies import tell_dependents
from .fold_reservations import consume_reservation, note_victims_told
from .lifecycle import can_be
from .state import Cluster
from .workloads import GivenUp, Pod, Stop, Tenant, Workload, run_by_agent


def admitted(state: Cluster, fact: facts.Admitted, time_ms: int) -> None:
    workload = state.workloads.get(fact.id)
    wanted = False
    if workload:
        state.edit(workload)
        if fact.allotment:
            stands = workload.in_checks
            if stands:
                state.close_allotment(workload)
        else:
            stands = fact.revision == workload.revision and can_be("admitted", workload)
        begins = workload.leaf is None and fact.attempt > workload.attempt
        if begins and stands:
            if allotment := workload.allotment:
                passed = allotment.checks if fact.allotment else ()
                workload.allotment = allotment._replace(checks=passed, retries=0)
            workload.leaf, workload.admitted_ms, workload.exit_code = fact.queue, time_ms, None
            workload.gang, workload.first_reservation, workload.used = fact.pods, None, None
            workload.guests, workload.over_budget = (), fact.over_budget
            # A new limit that the scheduler had not seen counts as if it had come just after.
            unseen = state.has_unseen_limit(workload)
            limit_ms = workload.time_limit_ms if unseen else fact.time_limit_ms
            workload.ends_ms = workload.end_after(time_ms, limit_ms)
        if begins:
            workload.attempt, workload.waiting_since_ms = fact.attempt, time_ms
        wanted = workload.leaf is not None and workload.attempt == fact.attempt
        if wanted and workload.reservations:
            consume_reservation(state, workload, fact.pods, grows=not begins)
    ended = state.ended.get(fact.id)
    tenant = workload.tenant if workload and wanted else Tenant.of_strays(fact.id)
    for place in fact.pods:
        if place.id > state.last_ids.pod:
            state.journal.save(state.last_ids).pod = place.id
        elif not fact.allotment or place.id in state.pods:
            continue
        by_agent = (
            run_by_agent(workload.pod_set(place.pod_set))
            if workload
            else ended and ended.run_by_agent
        )
        pod = Pod(
            place.id,
            fact.id,
            fact.subject,
            tenant,
            fact.queue,
            fact.attempt,
            place,
            time_ms,
            run_by_agent=bool(by_agent and place.node),
            stray=not wanted,
        )
        state.add_pod(pod)
        state.note_usage(pod, 1, time_ms)
    if workload:
        state.refile(workload)
    if fact.guest_of:
        note_guests(state, fact.guest_of, fact.pods)


def note_guests(
    state: Cluster, hosts: tuple[int, ...], pods: tuple[facts.AdmittedPod, ...]
) -> None:
    for host in map(state.workloads.get, hosts):
        if host and host.leaf is None:
            staying = (id for id in host.guests if id in state.pods)
            state.edit(host).guests = (*staying, *(pod.id for pod in pods))
            state.refile(host)


def _live_pods(state: Cluster, workload_id: int, ids: tuple[int, ...]) -> list[Pod]:
    pods = map(state.pods.get, ids if len(ids) == 1 else dict.fromkeys(ids))
    return [pod for pod in pods if pod and pod.workload_id == workload_id]


def _owner(state: Cluster, pods: list[Pod]) -> Workload | None:
    """The workload of some pods, ready to be changed, unless they are strays."""
    for pod in pods:
        if not pod.stray:
            return state.edit(state.workloads[pod.workload_id])
    return None


def started(state: Cluster, fact: facts.Started, time_ms: int) -> None:
    pods = _live_pods(state, fact.id, fact.pods)
    for pod in pods:
        state.journal.save(pod).started_ms = time_ms
    workload = _owner(state, pods)
    if workload is None:
        return
    first_ever = workload.started_ms is None
    if workload.started_ms is None or workload.started_ms < (workload.admitted_ms or 0):
        workload.started_ms = time_ms
    if first_ever:
        tell_dependents(state, workload.id, time_ms)
        if array := state.arrays.get(workload.spec.id):
            state.journal.save(array).started += 1
            if array.started >= array.size:
                tell_dependents(state, array.id, time_ms)


def preempted(state: Cluster, fact: facts.Preempted, time_ms: int) -> None:
    note_victims_told(state, fact.reservation)
    pods = [pod for pod in _live_pods(state, fact.id, fact.pods) if pod.stop is None]
    stop = Stop("Preempted", f"preempted for {fact.claimant} ({fact.rule})", fact.deadline_ms)
    workload = _owner(state, pods)
    for pod in pods:
        state.stop_pod(pod, stop)
    if workload is None:
        return
    workload.preempted += len(pods)
    if workload.in_checks:  # an allotment is given back whole
        workload.stop = workload.stop or stop
    elif fact.whole and can_be("stopped", workload):
        workload.stop = stop
    claimant = state.workloads.get(fact.claimant_id)
    chain = workload.evicted_by | {fact.claimant_id} | (claimant.evicted_by if claimant else set())
    workload.evicted_by = frozenset(id for id in chain if id in state.workloads)
    state.refile(workload)

    if rate := state.config.settings.preemption_rate:
        state.journal.on_undo(setattr, state, "evictions", state.evictions)
        recent = [entry for entry in state.evictions if entry[0] + rate.per_ms > time_ms]
        for place in (pod.place for pod in pods):
            recent += [
                (time_ms, flavor, resource, place.resources.get(resource, 0))
                for resource, flavor in place.flavors.items()
            ]
        state.evictions = tuple(recent)


def stopping(state: Cluster, fact: facts.Stopping, time_ms: int) -> None:
    stop = Stop(fact.cause, fact.message, fact.deadline_ms)
    workloads = [state.edit(workload) for workload in state.members(fact.id)]
    for pod in _live_pods(state, fact.id, fact.pods):
        if pod.stop is None:
            state.stop_pod(pod, stop)
    for workload in workloads:
        if fact.whole and can_be("cancelled" if fact.cause == "Cancelled" else "stopped", workload):
            workload.stop = stop
        state.refile(workload)


def released(state: Cluster, fact: facts.Released, time_ms: int) -> None:
    pods = _live_pods(state, fact.id, fact.pods)
    workload = _owner(state, pods)
    for pod in pods:
        state.remove_pod(pod)
        state.note_usage(pod, -1, time_ms)
        if workload and not pod.stray:
            workload.last_stop = pod.stop
            if pod.stop is None and not workload.exit_code:
                workload.exit_code = fact.exit_code
            if fact.given_up and pod.place.node:
                fellows = (each for each in workload.given_up if each.attempt == pod.attempt)
                workload.given_up = (*fellows, GivenUp(pod.id, pod.place.node, pod.attempt))
            elif pod.stop or fact.exit_code != 0:
                workload.cut_short = pod.attempt
            if not fact.replace:
                workload.spent += (pod.place.pod_set,)
    if workload:
        if fact.used:
            workload.used = combined(workload.used, fact.used)
        state.refile(workload)
