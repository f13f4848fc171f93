"""Which pods a node that is cut off must pause, so that none runs beside its next attempt."""

from .state import Cluster
from .workloads import Pod


def cluster_pauses(state: Cluster) -> bool:
    """As its admin says. Until then, a cluster from before there was a choice lets pods run on."""
    chosen = state.config.settings.when_cut_off
    return chosen == "pause" if chosen else state.pauses_by_default is not False


def could_run_again(state: Cluster, pod: Pod) -> bool:
    workload = state.workloads.get(pod.workload_id)
    if not workload or workload.spec.origin:  # whether a copy does is up to its hub
        return True
    return workload.spec.requeue or workload.failures < workload.spec.retries


def pausing_takes_ms(state: Cluster, name: str) -> int:
    """The silence after which a live node is sure to have paused all that it must."""
    timeout_ms = state.nodes[name].report.timeout_ms
    pods = state.pods_on.get(name, {}).values()
    if timeout_ms and cluster_pauses(state) and any(could_run_again(state, pod) for pod in pods):
        return timeout_ms
    return 0
