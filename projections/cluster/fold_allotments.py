"""The facts by which a workload holds its room while its checks are asked, and lets go of it."""

from ...events import facts
from .checks import outdated
from .fold_pods import note_guests
from .fold_reservations import consume_reservation
from .fold_workloads import wait_again
from .lifecycle import can_be
from .state import Cluster
from .workloads import Allotment, CheckState, Pod, Stop, Workload


def allotted(state: Cluster, fact: facts.Allotted, time_ms: int) -> None:
    """One that comes after its workload's end or cancel holds nothing, since nothing has begun."""
    if fact.pods[0].id <= state.last_ids.pod:  # no id makes a pod twice
        return
    state.journal.save(state.last_ids).pod = fact.pods[-1].id
    workload = state.workloads.get(fact.id)
    if workload is None or not can_be("allotted", workload):
        return
    state.edit(workload)
    checks = tuple(CheckState(name, time_ms + fact.timeouts[name]) for name in fact.checks)
    retries = workload.allotment.retries if workload.allotment else 0
    workload.allotment = Allotment(fact.allotment, time_ms, checks, retries)
    workload.in_checks, workload.leaf, workload.gang = True, fact.queue, fact.pods
    workload.first_reservation, workload.guests, workload.over_budget = None, (), fact.over_budget
    # Others plan by the latest that it can end.
    workload.ends_ms = workload.end_after(time_ms + max(fact.timeouts.values()), fact.time_limit_ms)
    if workload.reservations:
        consume_reservation(state, workload, fact.pods, grows=False)
    whose = (fact.id, fact.subject, workload.tenant, fact.queue, workload.attempt + 1)
    for place in fact.pods:
        pod = Pod(place.id, *whose, place, time_ms, run_by_agent=False, stray=False, allotted=True)
        state.add_pod(pod)
    if fact.revision != workload.revision or state.has_unseen_limit(workload):
        workload.stop = Stop("Unwanted", "it was updated", time_ms)
    state.refile(workload)
    review(state, workload, time_ms)
    note_guests(state, fact.guest_of, fact.pods)


def checked(state: Cluster, fact: facts.Checked, time_ms: int) -> None:
    workload = state.workloads.get(fact.id)
    allotment = workload.open_allotment if workload else None
    if not (workload and allotment and allotment.number == fact.allotment):
        return
    by = fact.asker.who.partition("/")[2] if fact.asker else None
    checks = tuple(
        check._replace(answer=fact.answer, message=fact.message, by=by)
        if check.name == fact.check
        else check
        for check in allotment.checks
    )
    retries = allotment.retries + (fact.answer == "retry")
    state.edit(workload).allotment = allotment._replace(checks=checks, retries=retries)
    state.refile(workload)


def unallotted(state: Cluster, fact: facts.Unallotted, time_ms: int) -> None:
    """If the admission has landed just ahead of it, that attempt's pods become strays."""
    workload = state.workloads.get(fact.id)
    if workload and can_be("unallotted", workload):
        wait_again(state, workload, fact.backoff_until_ms, time_ms)


def review(state: Cluster, workload: Workload, time_ms: int) -> None:
    """Mark an allotment that no longer stands, for the queue manager to take back."""
    if workload.in_checks and not workload.stop and (why := outdated(state, workload, time_ms)):
        state.edit(workload).stop = Stop("Unwanted", why, time_ms)
        state.refile(workload)


def review_all(state: Cluster, time_ms: int) -> None:
    for workload in list(state.agenda.in_checks.values()):
        review(state, workload, time_ms)


def review_node(state: Cluster, node: str, time_ms: int) -> None:
    for pod in state.pods_on.get(node, {}).values() if state.agenda.in_checks else ():
        if pod.allotted:
            review(state, state.workloads[pod.workload_id], time_ms)
