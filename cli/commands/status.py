"""`rota status`."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from ...client.client import connect
from ...events.bus.queries import ask, troubles_of
from ...events.bus.settings import Connection
from ...events.errors import RotaError
from ...events.quantities import parse_quantity
from ...events.queries import Document, ServicesQuery
from ...events.subjects import WRITERS
from ..rendering.tables import flavors_of, in_tree_order, rounded
from ..rendering.terminal import show, show_json, show_table

_SERVICES = (*WRITERS, "api")
_BAR_WIDTH = 24
_LEGEND = (
    "# used within the guarantee   + borrowed   - guaranteed, idle   . the rest of the cluster"
)


async def status(
    connection: Connection,
    output: Annotated[Literal["table", "json"], typer.Option("--output", "-o")] = "table",
) -> None:
    """Show services, nodes and the queue tree. Exits 1 if a service is down or cannot store.

    A service's lag is the number of commits that it has yet to read.
    """
    async with connect(connection) as rota:
        roll_call = await ask(rota.bus, ServicesQuery.what, ServicesQuery())
        nodes, queues = await rota.get("nodes"), await rota.get("queues")
    head = roll_call["position"]
    services = [each | {"lag": max(0, head - each["position"])} for each in roll_call["items"]]
    if output == "json":
        show_json({"position": head, "services": services, "nodes": nodes, "queues": queues})
    else:
        show(f"{connection.address}, at position {head}")
        show()
        show_table(["SERVICE", "STATE", "HOST", "PID", "LAG"], _service_rows(services))
        show()
        show(_count_nodes(nodes))
        show()
        headers = ["QUEUE", "RUNNING", "PENDING", "RESOURCE", "USED", "GUARANTEE", "MAX", "USAGE"]
        show_table(headers, _queue_rows(queues), blank="")
        show()
        show(_LEGEND)
    faults = troubles_of(services) + [each["warning"] for each in services if "warning" in each]
    if absent := [name for name in _SERVICES if all(s["service"] != name for s in services)]:
        faults.append(f"no answer from {', '.join(absent)}")
    if faults:
        raise RotaError("\n".join(faults))


def _service_rows(services: list[Document]) -> Iterator[list[object]]:
    for name in dict.fromkeys([*_SERVICES, *(each["service"] for each in services)]):
        instances = [each for each in services if each["service"] == name]
        for each in instances:
            yield [
                name,
                "FAILING" if "trouble" in each else "standby" if each.get("standby") else "up",
                each["host"],
                each["pid"],
                each["lag"],
            ]
        if not instances:
            yield [name, "DOWN", None, None, None]


def _count_nodes(nodes: list[Document]) -> str:
    states = Counter(node["state"] for node in nodes)
    counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
    return f"Nodes: {counts or 'none'}"


def _queue_rows(queues: list[Document]) -> Iterator[list[object]]:
    root = next(queue for queue in queues if queue["parent"] is None)
    for depth, queue in in_tree_order(queues):
        state = "" if queue["state"] == "open" else f" ({queue['state']})"
        title = f"{'  ' * depth}{queue['name']}{state}"
        lead: list[object] = [title, queue["runningCount"], queue["pendingCount"]]
        for cells in list(_usage_cells(queue, root)) or [[""] * 5]:
            yield lead + cells
            lead = [""] * 3


def _usage_cells(queue: Document, root: Document) -> Iterator[list[object]]:
    """Whatever it uses or is guaranteed; for the root, all there is."""
    for flavor in flavors_of(queue):
        figures = [queue[key].get(flavor, {}) for key in ("used", "guarantee", "max")]
        for resource in sorted(figures[0] | figures[1]):
            texts = [figure.get(resource, "0") for figure in figures]
            used, guarantee, _ = (parse_quantity(resource, text) for text in texts)
            if used or guarantee:
                total = parse_quantity(resource, root["max"].get(flavor, {}).get(resource, "0"))
                name = f"{resource} ({flavor})" if len(flavors_of(root)) > 1 else resource
                borrowed = queue.get("borrowed", {}).get(flavor, {}).get(resource, "0")
                own = max(guarantee, used - parse_quantity(resource, borrowed))
                yield [name, *(rounded(resource, t) for t in texts), bar(used, own, total)]


def bar(used: int, guarantee: int, total: int) -> str:
    """Anything at all takes a cell, so that a small queue does not look idle."""
    scale = max(total, used, guarantee)
    used_cells, guaranteed_cells = (-(-x * _BAR_WIDTH // scale) for x in (used, guarantee))
    cells = "#" * min(used_cells, guaranteed_cells)
    return f"[{cells.ljust(used_cells, '+').ljust(guaranteed_cells, '-').ljust(_BAR_WIDTH, '.')}]"
