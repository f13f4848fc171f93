"""The dashboard's list of nodes."""

from collections.abc import Iterable
from functools import partial

from pydantic_core import to_json

from ....events.natural import natural_order
from ....events.quantities import parse_quantity
from ....events.queries import At, Document, Query, Who
from ....events.values import Count, ShortText
from ....projections.cluster.nodes import Node
from ....projections.cluster.state import Cluster
from ....projections.cluster.window_status import node_status_at
from ....projections.history.words import node_trouble
from ..view import View

_ROWS = 50


class NodeSearch(Query):
    """Each word must be part of a node's name, flavor, state, trouble or labels."""

    what = "node-search"
    at: At | None = None
    text: ShortText = ""
    sort: ShortText = "name"  # or `state`, `pods`, `fullness`, or a resource for its own fullness
    skip: Count = 0


async def search_nodes(view: View, who: Who, query: NodeSearch) -> bytes:
    state, now_ms = await view.moment(query.at)
    return to_json(node_page(state, query, now_ms))


def node_page(state: Cluster, query: NodeSearch, now_ms: int) -> Document:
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
    words += ["drained draining"] * (node["drained"] or node["state"] in ("held", "evicting"))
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
