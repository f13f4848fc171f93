"""The dashboard's first page: the queue tree in numbers, and where it stands in time."""

from collections import Counter

from pydantic_core import to_json

from ....events.queries import At, Query, Who
from ....projections.cluster.budget_status import budget_status
from ....projections.cluster.figures import queue_figures
from ..view import View


class OverviewQuery(Query):
    what = "overview"
    at: At | None = None


async def answer_overview(view: View, who: Who, query: OverviewQuery) -> bytes:
    [(first_ms,)] = await (await view.database()).select("SELECT min(time_ms) FROM commits")
    state, time_ms = await view.moment(query.at)
    queues = [
        {
            "name": queue.name,
            "parent": queue.parent.name if queue.parent else None,
            "depth": len(queue.path) - 1,
            "state": queue.manifest.state,
            "pending": pending,
            "running": running,
            "shares": [share._asdict() for share in shares],
            "budgets": budget_status(state, queue, time_ms, who.scope(None)),
        }
        for queue, pending, running, shares in queue_figures(state)
    ]
    nodes = Counter(node.state for node in state.nodes.values())
    return to_json(
        {
            "position": state.position,
            "timeMs": time_ms,
            "firstMs": first_ms or time_ms,
            "nowMs": view.now_ms(),
            "queues": queues,
            "nodes": {**nodes, "lost": len(state.lost_nodes)},
            "pods": len(state.pods),
        }
    )
