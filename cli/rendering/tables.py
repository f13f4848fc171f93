"""Status documents as tables in the manner of squeue and sinfo. Only a last column has spaces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from ...events.natural import natural_order
from ...events.quantities import WHOLE, base_units, parse_quantity
from ...events.queries import Document
from ...events.times import parse_duration, parse_instant
from ...projections.history.words import node_trouble
from ..references import shortest_reference
from .terminal import show, show_table

NODES_LISTED = 6

_FIGURES = ("used", "guarantee", "max", "borrowed")


def show_workloads(workloads: list[Document], home: str, now_ms: int | None, wide: bool) -> None:
    """With no `now_ms`, as for the past, the time of those that run is left out."""
    headers = ["ID", "NAME", "QUEUE", "USER", "PHASE", "TIME", "LIMIT", "PODS", "NODES(REASON)"]
    if wide:
        headers += ["PRIORITY", "ATTEMPT", "EXIT", "RESOURCES", "LABELS", "MESSAGE"]

    def row(workload: Document) -> list[object]:
        limit, reason = workload["timeLimit"], workload["reason"]
        holds_nodes = workload["podCount"] and workload["nodes"]
        return [
            workload["id"],
            shortest_reference(home, workload["namespace"], workload["name"]),
            *(workload[key] for key in ("queue", "owner", "phase")),
            _elapsed(workload, now_ms),
            limit and clock(parse_duration(limit)),
            workload["podCount"],
            f"({reason})" if reason and not holds_nodes else ",".join(workload["nodes"]),
            *(workload[key] for key in ("priority", "attempt", "exitCode")),
            _amounts(workload["resources"]),
            _pairs(workload["labels"]),
            workload["message"],
        ][: len(headers)]

    show_table(headers, map(row, workloads))


def show_queues(queues: list[Document]) -> None:
    def rows() -> Iterator[list[object]]:
        for _, queue in in_tree_order(queues):
            counts = [queue[key] for key in ("state", "runningCount", "pendingCount")]
            for flavor in flavors_of(queue) or [""]:
                figures = [queue.get(key, {}).get(flavor, {}) for key in _FIGURES]
                yield [queue["name"], queue["parent"], *counts, flavor, *map(_amounts, figures)]

    headers = ["NAME", "PARENT", "STATE", "RUNNING", "PENDING"]
    show_table([*headers, "FLAVOR", *map(str.upper, _FIGURES)], rows())
    show_budgets(queues)


def show_budgets(queues: list[Document]) -> None:
    """Below another table, and only if there are any."""
    rows = [
        [
            *(queue["name"], budget["user"], budget["resource"]),
            *(f"{budget[key]:.3f}" for key in ("hours", "spentHours", "leftHours")),
            *(budget["whenSpent"], budget["renewsAt"]),
        ]
        for _, queue in in_tree_order(queues)
        for budget in queue.get("budgets", ())
    ]
    if rows:
        show("")
        headers = ["BUDGET-OF", "USER", "RESOURCE", "HOURS", "SPENT", "LEFT", "THEN", "RENEWS"]
        show_table(headers, rows)


def show_local_queues(queues: list[Document]) -> None:
    keys = ("namespace", "name", "queue", "state", "pendingCount")
    rows = ([queue[key] for key in keys] for queue in queues)
    show_table(["NAMESPACE", "NAME", "QUEUE", "STATE", "PENDING"], rows)


def show_nodes(nodes: list[Document], wide: bool) -> None:
    def row(node: Document) -> list[object]:
        usage = {
            name: f"{rounded(name, node['used'].get(name, '0'))}/{rounded(name, capacity)}"
            for name, capacity in node["capacity"].items()
        }
        labels = [_pairs(node["labels"]), ",".join(node.get("taints", ()))] if wide else []
        cells = [node[key] for key in ("name", "state", "flavor", "podCount")]
        abilities = [node.get("memoryLimit"), node.get("engine")]
        return [*cells, _pairs(usage), *abilities, *labels, node_trouble(node) or _coming(node)]

    nodes = sorted(nodes, key=lambda node: natural_order(node["name"]))
    headers = ["NAME", "STATE", "FLAVOR", "PODS", "USED/CAPACITY", "MEMORY-LIMIT", "ENGINE"]
    show_table([*headers, *(["LABELS", "TAINTS"] if wide else []), "REASON"], map(row, nodes))


def _coming(node: Document) -> str | None:
    window = node.get("window")
    return window and f"the window {window['name']} takes it at {window['start']}"


def show_windows(windows: list[Document], wide: bool) -> None:
    """Soonest first, each by the clocks of its own zone."""

    def row(window: Document) -> list[object]:
        zone, nodes = ZoneInfo(window["timeZone"]), window["nodes"]
        times = (datetime.fromisoformat(window[key]).astimezone(zone) for key in ("start", "end"))
        more = [f"+{len(nodes) - NODES_LISTED}"] if len(nodes) > NODES_LISTED and not wide else []
        return [
            *(window["name"], window["state"], *(f"{time:%Y-%m-%dT%H:%M:%S}" for time in times)),
            *(window["timeZone"], window["repeat"], ",".join(window["queues"]) or "(maintenance)"),
            ",".join(nodes[:NODES_LISTED] + more if more else nodes),
            window["reason"],
        ]

    headers = ["NAME", "STATE", "START", "END", "ZONE", "REPEAT", "FOR", "NODES", "REASON"]
    show_table(headers, map(row, sorted(windows, key=lambda window: window["start"])))


def in_tree_order(queues: list[Document]) -> Iterator[tuple[int, Document]]:
    """Each with its depth, and before its children."""
    names = {queue["name"] for queue in queues}
    children: defaultdict[str | None, list[Document]] = defaultdict(list)
    for queue in queues:
        children[queue["parent"] if queue["parent"] in names else None].append(queue)

    def below(parent: str | None, depth: int) -> Iterator[tuple[int, Document]]:
        for queue in children[parent]:
            yield depth, queue
            yield from below(queue["name"], depth + 1)

    return below(None, 0)


def flavors_of(queue: Document) -> list[str]:
    return list(queue["guarantee"] | queue["max"] | queue["used"])


def clock(duration_ms: int) -> str:
    """As Slurm prints it: 4:07, 1:04:07 or 2-01:04:07."""
    minutes, seconds = divmod(duration_ms // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}-{hours:02}:{minutes:02}:{seconds:02}"
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def rounded(resource: str, quantity: str) -> str:
    """For the eye: 1.5 and 15.6Gi. JSON has the exact quantity."""
    amount = parse_quantity(resource, quantity)
    if base_units(resource) == WHOLE:
        return f"{amount // WHOLE}.{amount % WHOLE:03}".rstrip("0").rstrip(".")
    power = min(max(amount.bit_length() - 1, 0) // 10, 6)
    size, suffix = 1024**power, ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")[power]
    return f"{amount / size:.1f}".removesuffix(".0") + suffix


def _amounts(resources: Mapping[str, str]) -> str:
    return _pairs({name: rounded(name, q) for name, q in resources.items() if q != "0"})


def _pairs(values: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in values.items())


def _elapsed(workload: Document, now_ms: int | None) -> str | None:
    if workload["phase"] == "Pending" or not workload["admittedAt"]:
        return clock(0)
    end_ms = parse_instant(workload["endedAt"]) if workload["endedAt"] else now_ms
    return None if end_ms is None else clock(max(0, end_ms - parse_instant(workload["admittedAt"])))
