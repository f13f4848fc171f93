"""A workload's `notice`: what may stop it before its time, that its owner would not expect."""

from ...projections.cluster.state import Cluster
from ...projections.cluster.window_status import window_notice
from ...projections.cluster.workloads import Workload


def notice_of(state: Cluster, workload: Workload, now_ms: int) -> str | None:
    threats = (
        window_notice(state, workload, now_ms) if state.config.windows else None,
        _over_budget(state, workload),
        _as_guest(state, workload),
    )
    return "; ".join(filter(None, threats)) or None


def _over_budget(state: Cluster, workload: Workload) -> str | None:
    if workload.leaf is None:
        if any(line.over_budget for line in state.lines.of(workload.id)):
            return "its budget is spent, so it goes after all other work, and is evicted first"
    elif workload.over_budget and not workload.stop:
        return "it began when its budget was spent, and is evicted first until that renews"
    return None


def _as_guest(state: Cluster, workload: Workload) -> str | None:
    if not workload.pods or workload.stop:
        return None
    if state.config.home(workload.leaf or "").backfill != "evictable":
        return None
    hosts = (state.workloads.get(each.fact.id) for each in state.reservations.values())
    if any(id in workload.pods for host in hosts if host for id in host.guests):
        return "it is a guest in reserved room, and is requeued when that room is needed"
    return None
