"""A pod that was given up, with its node or its cluster, turns out to have succeeded."""

from ...events.facts import Fact, Updated
from ...events.requests import Finish
from ...events.subjects import node_name
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Workload
from .caller import Caller
from .endings import end


def is_success(caller: Caller, ask: Finish) -> bool:
    """Only a node's agent can tell a pod that finished from one that was stopped."""
    return caller.is_agent and bool(ask.pods) and not (ask.exit_code or ask.lost)


def outran_its_stop(workload: Workload, exited: list[Pod]) -> bool:
    """A dispatcher reports a copy that was stopped as lost, so one that exited had finished."""
    if not workload.stop or workload.stop.cause == "Cancelled":
        return False
    return all(pod.place.remote and pod in exited for pod in workload.pods.values())


def hear_late_success(state: Cluster, caller: Caller, ask: Finish) -> list[Fact]:
    """Nothing, unless a live workload has given those pods up."""
    workload, node = state.find(caller.subject_of(ask)), node_name(caller.principal)
    if not (isinstance(workload, Workload) and workload.given_up):
        return []
    heard = tuple(pod for pod in workload.given_up_on(node) if pod in (ask.pods or ()))
    if not heard:
        return []
    subject, id = workload.subject, workload.id
    facts: list[Fact] = [Updated(subject=subject, id=id, succeeded_late=heard)]
    attempt = workload.given_up[0].attempt
    is_whole = len(heard) == len(workload.given_up) and workload.cut_short < attempt
    if is_whole and _rerun_has_not_begun(state, workload, attempt, node):
        message = f"attempt {attempt} had succeeded on {node}, which was cut off"
        ended = end(state, workload, "Succeeded", message=message, exit_code=0)
        ended.recap = False  # its gang, if it has one, is not the one that succeeded
        facts.append(ended)
    return facts


def _rerun_has_not_begun(state: Cluster, workload: Workload, attempt: int, node: str) -> bool:
    if workload.stop:
        return False
    if workload.phase == "Pending":
        return workload.attempt == attempt
    # Another node may have started a pod that it has yet to report. An agent that holds this
    # node's name starts none until its late report has been answered.
    return (
        workload.attempt == attempt + 1
        and not workload.has_started
        and all(pod.place.node == node for pod in workload.pods.values())
        and node in state.nodes
        and state.nodes[node].report.holder is not None
    )
