"""The dashboard's list of nodes, and their timeline: what runs on each, and what is reserved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from pydantic_core import to_json

from ....events.facts import Placement
from ....events.natural import natural_order
from ....events.quantities import format_amounts, parse_quantity
from ....events.queries import At, Document, Query, Who
from ....events.values import Count, ShortText
from ....projections.cluster.nodes import Node
from ....projections.cluster.state import Cluster
from ....projections.cluster.window_status import node_status_at
from ....projections.cluster.workloads import Pod
from ....projections.history.words import node_trouble
from ...foresight.lacks import end_ms_of
from ..view import View

_ROWS = 50
_BARS = 12  # of what runs on one node


class NodeSearch(Query):
    """Each word must be part of a node's name, flavor, state, trouble or labels."""

    what = "node-search"
    at: At | None = None
    text: ShortText = ""
    sort: ShortText = "name"  # or `state`, `pods`, `fullness`, or a resource for its own fullness
    skip: Count = 0


class TimelineQuery(NodeSearch):
    what = "timeline"


async def search_nodes(view: View, who: Who, query: NodeSearch) -> bytes:
    state, now_ms = await view.moment(query.at)
    return to_json(_page(state, query, now_ms))


async def answer_timeline(view: View, who: Who, query: TimelineQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    page, reserved = _page(state, query, now_ms), _reserved(state, who, now_ms)
    for node in page["items"]:
        running = sorted(_running(state, who, node["name"]), key=lambda bar: not bar["mine"])
        node["bars"] = [*running[:_BARS], *reserved[node["name"]]]
        node["moreBars"] = len(running[_BARS:])
    return to_json(page | {"timeMs": now_ms})


def _page(state: Cluster, query: NodeSearch, now_ms: int) -> Document:
    nodes, words = state.lost_nodes | state.nodes, query.text.lower().split()
    names = sorted(nodes, key=natural_order)
    if words or query.sort != "name":  # otherwise only a page of them need be looked at
        statuses = (_row(state, nodes[name], now_ms) for name in names)
        found = (each for each in statuses if all(word in _text(each) for word in words))
        names = [each["name"] for each in sorted(found, key=partial(_rank, query.sort))]
    start = min(query.skip, max(0, len(names) - 1) // _ROWS * _ROWS)
    end = start + _ROWS
    return {
        "items": [_row(state, nodes[name], now_ms) for name in names[start:end]],
        "total": len(names),
        "start": start,
        "previous": max(0, start - _ROWS) if start else None,
        "next": end if end < len(names) else None,
    }


def _row(state: Cluster, node: Node, now_ms: int) -> Document:
    """Only an admin's word drains a node: one that has withdrawn itself is held all the same."""
    status, word = node_status_at(state, node, now_ms), state.config.nodes.get(node.name)
    return status | {
        "trouble": node_trouble(status),
        "fullness": _fullness(status, node.capacity),
        "drained": word is not None and word.state != "open",
    }


def _text(node: Document) -> str:
    words = [node[key] or "" for key in ("name", "flavor", "state", "trouble")]
    words += [f"{key}={value}" for key, value in node["labels"].items()]
    words += ["drained draining"] * node["drained"]
    return " ".join(words).lower()


def _rank(sort: str, node: Document) -> float:
    """The most notable first."""
    match sort:
        case "name":
            return 0
        case "state":
            return -sum([node["state"] == "lost", node["state"] != "open", bool(node["trouble"])])
        case "pods":
            return -int(node["podCount"])
    return -float(node["fullness"] if sort == "fullness" else _fullness(node, [sort]))


def _fullness(node: Document, resources: Iterable[str]) -> float:
    """By whichever of these it has least left of."""
    shares = (
        parse_quantity(resource, node["used"][resource]) / capacity
        for resource in resources
        if (capacity := parse_quantity(resource, node["capacity"].get(resource, 0)))
    )
    return max(shares, default=0)


def _running(state: Cluster, who: Who, node: str) -> Iterator[Document]:
    by_workload: dict[int, list[Pod]] = defaultdict(list)
    for pod in state.pods_on.get(node, {}).values():
        by_workload[pod.workload_id].append(pod)
    for id, pods in by_workload.items():
        first, ends_ms = pods[0], [end_ms_of(state, pod) or 0 for pod in pods]
        yield _bar(state, who, id, first.subject, [pod.place for pod in pods]) | {
            "kind": "stopping" if all(pod.stop for pod in pods) else "running",
            "queue": first.queue,
            "fromMs": min(pod.admitted_ms for pod in pods),
            "toMs": max(ends_ms) if all(ends_ms) else None,
        }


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
