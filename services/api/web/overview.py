"""The dashboard's first page: the queue tree in numbers, and where it stands in time."""

from collections import Counter

from pydantic_core import to_json

from ....events.manifests import Check
from ....events.queries import At, Document, Query, Who
from ....projections.cluster.budget_status import budget_status
from ....projections.cluster.closures import closures
from ....projections.cluster.figures import queue_figures
from ....projections.cluster.state import Cluster
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.window_status import node_status_at
from ..view import View
from .workloads import awaited_checks


class OverviewQuery(Query):
    what = "overview"
    at: At | None = None


async def answer_overview(view: View, who: Who, query: OverviewQuery) -> bytes:
    [(first_ms,)] = await (await view.database()).select("SELECT min(time_ms) FROM commits")
    state, time_ms = await view.moment(query.at)
    in_checks, awaiting = state.agenda.in_checks.values(), _awaiting_checks(state)
    queues = [
        {
            "name": queue.name,
            "parent": queue.parent.name if queue.parent else None,
            "depth": len(queue.path) - 1,
            "state": queue.manifest.state,
            "pending": pending,
            "running": running,
            "shares": [share._asdict() for share in shares],
            "checks": [
                _check(check, awaiting[queue, check.name]) for check in queue.manifest.checks or ()
            ],
            "budgets": budget_status(state, queue, time_ms, who.scope(None)),
        }
        for queue, pending, running, shares in queue_figures(state)
    ]
    return to_json(
        {
            "position": state.position,
            "timeMs": time_ms,
            "firstMs": first_ms or time_ms,
            "nowMs": view.now_ms(),
            "queues": queues,
            "nodes": _node_states(state, time_ms),
            "withdrawnGpus": sum(len(node.report.failed_gpus) for node in state.nodes.values()),
            "pods": len(state.pods) - sum(len(each.pods) for each in in_checks),
            "inChecks": len(in_checks),
        }
    )


def _awaiting_checks(state: Cluster) -> Counter[tuple[TreeQueue, str]]:
    """How many workloads in each queue's subtree wait for each check."""
    return Counter(
        (queue, check)
        for workload in state.agenda.in_checks.values()
        for check in awaited_checks(workload)
        for queue in state.config.home(workload.leaf or "").path
    )


def _check(check: Check, waiting: int) -> Document:
    return {
        "name": check.name,
        "timeoutMs": check.timeout_ms,
        "whenSilent": check.when_silent,
        "flavors": check.flavors or [],
        "waiting": waiting,
    }


def _node_states(state: Cluster, now_ms: int) -> Counter[str]:
    """A whole status is dear, and only a window that is under way makes its state another."""
    active = (each for each in closures(state, now_ms) if each.start_ms <= now_ms)
    taken = {name for closure in active for name in closure.nodes}
    live = Counter(
        node_status_at(state, node, now_ms)["state"] if name in taken else node.state
        for name, node in state.nodes.items()
    )
    return live + Counter(lost=len(state.lost_nodes))
