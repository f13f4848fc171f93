"""What an agent needs to know to act rightly once it hears nothing more."""

from ...events.assignments import Standing
from ...projections.cluster.pausing import cluster_pauses, could_run_again
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod


def standing(state: Cluster, name: str, pods: list[Pod], now_ms: int) -> Standing:
    told = Standing(pauses=cluster_pauses(state), grace_ms=state.config.settings.grace_period_ms)
    if node := state.nodes.get(name):
        report = node.report
        told.holder, told.address = report.holder, report.address
        told.term, told.timeout_ms = report.term, report.timeout_ms
        told.withdrawn = report.withdrawn is not None
    for pod in pods:
        if told.pauses and could_run_again(state, pod):
            told.pausing.append(pod.id)
        if pod.stray:
            continue
        workload = state.workloads[pod.workload_id]
        if workload.ends_ms is not None:
            told.time_left[pod.id] = max(0, workload.ends_ms - now_ms)
        if pod.started_ms is None and (earlier := workload.given_up_on(name)):
            told.reruns[pod.id] = earlier
    return told
