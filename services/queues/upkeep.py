"""What must happen though nobody asks: time limits, lost nodes, drains, windows and strays."""

from collections.abc import Iterator

from ...events.facts import Fact, Updated
from ...events.manifests import AnyManifest, LocalQueue, Node, Queue, identity
from ...events.times import format_duration
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod
from ..policy.draft import Draft
from .budgets import mark_budgets
from .checks import time_out_checks
from .endings import end_at_deadline, end_of_array, settle
from .stops import by_workload, interrupt, release, stop_attempt, stop_pods, unallot
from .windows import clear_windows


def keep_up(draft: Draft) -> None:
    state, agenda = draft.state, draft.state.agenda
    for fact in _due(draft):
        if draft.is_full:
            break
        draft.add(fact)
    if agenda.in_checks:
        time_out_checks(draft)
    # An end can doom the workloads that waited for it, so this may take several rounds.
    while not draft.is_full and (agenda.unsettled or state.spent_arrays):
        for id in sorted(agenda.unsettled):
            if not draft.is_full:
                settle(draft, state.workloads[id])
        for id in sorted(state.spent_arrays):
            draft.add(end_of_array(state.arrays[id]))
    if state.meters:
        mark_budgets(draft)
    if agenda.timers:
        draft.wake_at(agenda.timers[0][0])
    if agenda.check_timers.in_order:
        draft.wake_at(agenda.check_timers.in_order[0][0])
    for pod in agenda.stopping.values():
        if pod.stop and not _has_a_witness(state, pod):
            draft.wake_at(pod.stop.deadline_ms)


def _due(draft: Draft) -> Iterator[Fact]:
    """Each fact is folded before the next is worked out."""
    state, agenda = draft.state, draft.state.agenda
    if state.deserted:
        yield from _give_up_on_lost_nodes(draft)
    if agenda.strays:
        yield from _stop_strays(draft)
    if state.config.evicting:
        yield from _drain(draft)
    if agenda.timers and agenda.timers[0][0] <= draft.now_ms:
        yield from _ring_timers(draft)
    if state.config.windows:
        yield from clear_windows(draft)
    if agenda.stopping:
        yield from _release_the_overdue(draft)


def _give_up_on_lost_nodes(draft: Draft) -> Iterator[Fact]:
    state = draft.state
    # A pod that may have been told to stop can exit with 0 and not have finished.
    untold = {
        id for node in state.deserted for id, pod in state.pods_on[node].items() if not pod.stop
    }
    for node in sorted(state.deserted):
        # An allotment that was given back for one node has left the others too.
        for pods in by_workload(state.pods_on.get(node, {}).values()):
            yield from interrupt(draft, pods, "Lost", f"the node {node} was lost")
            if not (pods := [pod for pod in pods if not pod.allotted]):
                continue
            released = release(draft, pods, None, lost=True)
            released.given_up = pods[0].run_by_agent and untold.issuperset(released.pods)
            yield released


def _stop_strays(draft: Draft) -> Iterator[Fact]:
    for pods in by_workload(pod for pod in draft.state.agenda.strays.values() if not pod.stop):
        yield stop_pods(draft, pods, "Unwanted", "admitted just after the workload had changed")


def _drain(draft: Draft) -> Iterator[Fact]:
    for manifest in sorted(draft.state.config.evicting, key=identity):
        message = "the {} {} is evicting".format(*identity(manifest))
        for pods in by_workload(_pods_under(draft.state, manifest)):
            yield from interrupt(draft, pods, "Drained", message)


def _ring_timers(draft: Draft) -> Iterator[Fact]:
    for id in draft.state.agenda.due(draft.now_ms):
        workload = draft.state.workloads[id]
        if workload.is_too_late(draft.now_ms):
            yield end_at_deadline(draft.state, workload)
        elif workload.in_checks:
            if id in draft.state.agenda.cleared:  # else a check has timed out, which says more
                yield unallot(workload, "Unwanted", "the scheduler did not admit it in time")
        elif workload.ends_ms is None or workload.admitted_ms is None:
            yield Updated(subject=workload.subject, id=id, backoff_over=True)
        elif workload.ends_ms == workload.spec.deadline_ms:
            yield stop_attempt(draft, workload, "TimeLimit", "reached its deadline")
        else:
            limit = format_duration(workload.ends_ms - workload.admitted_ms)
            yield stop_attempt(draft, workload, "TimeLimit", f"reached its time limit of {limit}")


def _has_a_witness(state: Cluster, pod: Pod) -> bool:
    """An agent says when a pod has gone. A frontend is waited for only if it has promised to."""
    if pod.run_by_agent or pod.allotted:  # the second go with their allotment
        return True
    if pod.stray:
        return False
    workload = state.workloads[pod.workload_id]
    # Only a check's answer puts a pod in a dispatcher's hands.
    is_dispatched = pod.place.remote and bool(workload.allotment and workload.allotment.checks)
    return is_dispatched or workload.spec.await_report


def _release_the_overdue(draft: Draft) -> Iterator[Fact]:
    overdue = (
        pod
        for pod in draft.state.agenda.stopping.values()
        if pod.stop
        and pod.stop.deadline_ms <= draft.now_ms
        and not _has_a_witness(draft.state, pod)
    )
    for pods in by_workload(overdue):
        yield release(draft, pods, None)


def _pods_under(state: Cluster, manifest: AnyManifest) -> list[Pod]:
    pods_in = state.agenda.pods_in
    match manifest:
        case Node():
            return list(state.pods_on.get(manifest.name, {}).values())
        case Queue():
            queue, home = state.config.home(manifest.name), state.config.home
            return [
                pod
                for leaf in pods_in
                if queue in home(leaf).path
                for pod in pods_in[leaf].values()
            ]
        case LocalQueue():
            return [
                pod
                for pod in pods_in.get(manifest.queue, {}).values()
                if (workload := state.workloads.get(pod.workload_id))
                and (workload.namespace, workload.queue) == (manifest.namespace, manifest.name)
            ]
    return []
