"""The dashboard's timeline: what runs on each node, and what is reserved there."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from ....events.facts import Placement
from ....events.quantities import format_amounts
from ....events.queries import Document, Who
from ....projections.cluster.state import Cluster
from ....projections.cluster.workloads import Pod
from ...foresight.lacks import end_ms_of
from ..view import View
from .nodes import NodeSearch, node_page

_BARS = 12  # of what runs on one node


class TimelineQuery(NodeSearch):
    what = "timeline"


async def answer_timeline(view: View, who: Who, query: TimelineQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    page, reserved = node_page(state, query, now_ms), _reserved(state, who, now_ms)
    for node in page["items"]:
        running = sorted(_running(state, who, node["name"]), key=lambda bar: not bar["mine"])
        node["bars"] = [*running[:_BARS], *reserved[node["name"]]]
        node["moreBars"] = len(running[_BARS:])
    return to_json(page | {"timeMs": now_ms})


def _running(state: Cluster, who: Who, node: str) -> Iterator[Document]:
    by_workload: dict[int, list[Pod]] = defaultdict(list)
    for pod in state.pods_on.get(node, {}).values():
        by_workload[pod.workload_id].append(pod)
    for id, pods in by_workload.items():
        first, ends_ms = pods[0], [end_ms_of(state, pod) or 0 for pod in pods]
        yield _bar(state, who, id, first.subject, [pod.place for pod in pods]) | {
            "kind": _kind(pods),
            "queue": first.queue,
            "fromMs": min(pod.admitted_ms for pod in pods),
            "toMs": max(ends_ms) if all(ends_ms) else None,
        }


def _kind(pods: list[Pod]) -> str:
    if pods[0].allotted:
        return "allotted"
    return "stopping" if all(pod.stop for pod in pods) else "running"


def _reserved(state: Cluster, who: Who, now_ms: int) -> dict[str, list[Document]]:
    """One that waits for pods with no time limit has no start."""
    bars: dict[str, list[Document]] = defaultdict(list)
    for fact in (reservation.fact for reservation in state.reservations.values()):
        workload = state.workloads[fact.id]
        from_ms, limit_ms = fact.start_ms if fact.backfill else now_ms, workload.time_limit_ms
        by_node: dict[str, list[Placement]] = defaultdict(list)
        for place in fact.pods:
            by_node[place.node or ""].append(place)
        for node, places in by_node.items():
            bar = _bar(state, who, fact.id, workload.subject, places)
            times = {"fromMs": from_ms, "toMs": from_ms and limit_ms and from_ms + limit_ms}
            bars[node].append(bar | {"kind": "reserved", "queue": fact.queue} | times)
    return bars


def _bar(state: Cluster, who: Who, id: int, subject: str, places: Iterable[Placement]) -> Document:
    """As in an explanation, another namespace's workload has no name."""
    holds: Counter[str] = Counter()
    for place in places:
        holds.update(place.resources)
    visible = who.scope(None) in (None, subject.partition("/")[0])
    workload = state.workloads.get(id)
    return {
        "id": id if visible else None,
        "name": subject if visible else None,
        "mine": bool(visible and workload and workload.spec.owner == who.principal),
        "holds": format_amounts(holds),
    }
