"""Which checks a gang must pass, and when the room that it holds for them must go back."""

from collections.abc import Iterable

from ...events.facts import Placement
from ...events.manifests import Check
from ...events.taints import untolerated
from .closures import closures
from .lines import closed_to
from .state import Cluster
from .tree import TreeQueue
from .workloads import Workload


def checks_for(leaf: TreeQueue, places: Iterable[Placement]) -> list[Check]:
    flavors = {flavor for place in places for flavor in place.flavors.values()}
    return [check for check in leaf.checks if not check.flavors or flavors & set(check.flavors)]


def concerned_checks(state: Cluster, workload: Workload) -> tuple[str, ...]:
    """Those that must hear of its end. One that waits may be getting an allotment just now."""
    if allotment := workload.open_allotment:
        return allotment.names
    if workload.leaf is None and (leaf := state.config.resolve(workload.namespace, workload.queue)):
        return tuple(check.name for check in leaf.checks)
    return ()


def outdated(state: Cluster, workload: Workload, now_ms: int) -> str | None:
    """Why the config or the nodes no longer allow its allotment to become an admission."""
    config, allotment = state.config, workload.open_allotment
    assert allotment
    leaf = config.resolve(workload.namespace, workload.queue)
    if leaf is None or leaf.name != workload.leaf:
        return f"its queue is no longer {workload.leaf}"
    if closed := closed_to(workload, leaf, config):
        return "its queue is held" if closed == "Held" else f"{leaf.name} no longer takes it"
    if {check.name for check in checks_for(leaf, workload.gang)} != set(allotment.names):
        return f"the checks of {leaf.name} have changed"
    for place in workload.gang:
        if why := _unfit(state, workload, place):
            return why
    if workload.ends_ms and leaf.time_limit_ms(workload.time_limit_ms):
        # The queue manager clears the nodes of a window that has started.
        for closure in closures(state, now_ms):
            taken = closure.nodes & {place.node for place in workload.gang}
            if taken and now_ms < closure.start_ms < workload.ends_ms and not closure.is_for(leaf):
                return f"it could run into the window {closure.name} on {min(taken)}"
    return None


def _unfit(state: Cluster, workload: Workload, place: Placement) -> str | None:
    flavor_taints = state.config.flavor_taints
    taints = [taint for each in place.flavors.values() for taint in flavor_taints.get(each, ())]
    # The loss of a node has its own cause, which the queue manager gives.
    if node := state.nodes.get(place.node or ""):
        if node.state != "open":
            return f"the node {node.name} is {node.state}"
        if not set(place.devices).isdisjoint(node.report.failed_gpus):
            return f"a GPU of {node.name} has failed"
        taints += node.taints
    pod_set = workload.pod_set(place.pod_set)
    if pod_set and (barring := untolerated(taints, pod_set.tolerations)):
        return f"its room now has the taint {min(barring)}"
    return None
