"""`workload.start` and `workload.finish`: what an agent or a frontend says of its pods."""

from ...events import requests
from ...events.errors import Refused
from ...events.facts import Cause, Fact, Started
from ...events.subjects import node_name
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, Pod, Workload
from ..policy.draft import Draft
from .caller import Caller, Unchanged
from .endings import end
from .late import hear_late_success, is_success, outran_its_stop
from .stops import by_workload, interrupt, release, stop_attempt, stop_pods


def _reported_pods(state: Cluster, caller: Caller, report: requests.Report) -> list[Pod]:
    """The live pods that a report speaks of. They are all one workload's."""
    subject = caller.subject_of(report)
    first = state.pods.get(report.pods[0]) if report.pods else None
    found = state.find(subject)
    if first and first.subject == subject and found and found.id != first.workload_id:
        # A stray pod outlives its workload, whose name another may bear by now.
        report = report.model_copy(update={"id": report.id or first.workload_id})
    found = found if caller.is_agent else caller.find(state, report)
    subject = found.subject if found else subject
    if isinstance(found, Array) and report.pods is None:
        raise Refused("Malformed", f"{subject} is an array; report on each of its workloads")
    if report.pods is not None:
        named = map(state.pods.get, set(report.pods))
        pods = [pod for pod in named if pod and pod.subject == subject]
    else:
        pods = list(found.pods.values()) if isinstance(found, Workload) else []
        pods += [pod for pod in state.agenda.strays.values() if pod.subject == subject]
    pods = [
        pod
        for pod in pods
        if report.attempt in (None, pod.attempt) and report.id in (None, pod.workload_id)
        if not pod.allotted
    ]
    if caller.is_agent:
        node = node_name(caller.principal)
        if report.pods is not None and any(pod.place.node != node for pod in pods):
            raise Refused("Forbidden", f"the agent of {node} speaks only for its own pods")
        pods = [pod for pod in pods if pod.place.node == node]
    elif not caller.is_admin and any(pod.place.remote for pod in pods):
        raise Refused("Forbidden", f"{subject} runs elsewhere: only its dispatcher reports")
    if not pods:
        raise Unchanged("Late", f"{subject} has no such pods now")
    return pods if len(pods) == 1 else by_workload(pods)[-1]


def start(state: Cluster, caller: Caller, ask: requests.Start) -> Started:
    pods = [pod for pod in _reported_pods(state, caller, ask) if pod.started_ms is None]
    if not pods:
        raise Unchanged("NoChange", "those pods have started already")
    ids = tuple([pod.id for pod in pods])
    return Started(subject=pods[0].subject, id=pods[0].workload_id, pods=ids)


def finish(draft: Draft, caller: Caller, ask: requests.Finish) -> list[Fact]:
    try:
        pods = _reported_pods(draft.state, caller, ask)
    except Unchanged as late:
        if not is_success(caller, ask):
            raise
        if recorded := hear_late_success(draft.state, caller, ask):
            return recorded
        raise Unchanged(late.reason, f"{late.message}; they had exited with 0") from None
    workload = draft.state.workloads.get(pods[0].workload_id)
    released = release(draft, pods, None if ask.lost else ask.exit_code, lost=ask.lost)
    released.used = ask.used.as_used() if ask.used else None
    if ask.lost:
        # An attempt of which nothing has run comes back even without `requeue`.
        never_ran = caller.is_agent and ask.exit_code and workload and not workload.has_started
        cause: Cause = "Requeued" if never_ran else "Lost"
        stops = interrupt(draft, pods, cause, ask.message or "a pod vanished from its node")
        return [*stops, released]
    facts: list[Fact] = [released]
    if ask.exit_code and workload and any(not (pod.stop or pod.stray) for pod in pods):
        stop = stop_attempt(draft, workload, "Error", ask.message or f"exit code {ask.exit_code}")
        stop.pods = tuple(sorted(set(stop.pods) - {pod.id for pod in pods}))
        facts.append(stop)
    elif workload and not ask.exit_code and outran_its_stop(workload, pods):
        facts.append(end(draft.state, workload, "Succeeded", message=ask.message, exit_code=0))
    elif workload and any(workload.leads(pod) and not pod.stray for pod in pods):
        idle = [pod for pod in workload.staying() if workload.follows(pod) and pod not in pods]
        if idle:
            facts.append(stop_pods(draft, idle, "Unwanted", "its command has ended"))
    return facts
