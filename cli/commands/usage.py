"""`rota usage`: resource-hours over a period."""

import csv
import sys
from typing import Annotated, Literal

from typer import BadParameter, Option

from ...events.quantities import WHOLE, base_units
from ...events.queries import QueuesQuery, UsageQuery
from ..adapt import ConnectionFlags
from ..moments import HELP, parse_time
from ..rendering.tables import show_budgets
from ..rendering.terminal import note, plain, show_json, show_table
from ..sources import FromFlag, open_source

_HOUR_S = 3600
_GIB = 2**30
_USED = {
    "cpuSeconds": ("cpu-hours-used", _HOUR_S),
    "gpuSeconds": ("gpu-hours-used", _HOUR_S),
    "peakMemory": ("peak-memory-GiB", _GIB),
}


async def usage(
    connection: ConnectionFlags,
    by: Annotated[Literal["queue", "namespace", "user", "account"], Option()] = "queue",
    since: Annotated[str | None, Option(help=HELP)] = None,
    until: Annotated[str | None, Option(help="A time, as for --since.")] = None,
    export: FromFlag = None,
    output: Annotated[Literal["table", "json", "csv"], Option("--output", "-o")] = "table",
) -> None:
    """Report what pods held, in resource-hours (memory in GiB-hours), and what they used of it."""
    since, until = since and parse_time(since), until and parse_time(until)
    if since and until and since > until:
        raise BadParameter("is later than --until", param_hint="--since")
    async with open_source(connection, export) as source:
        asked = source.ask(UsageQuery, by=by, since=since, until=until, namespace=source.namespace)
        groups = [group async for group in asked]
        queues = [queue async for queue in source.ask(QueuesQuery)] if output == "table" else []
    for group in groups:
        seconds = group["resourceSeconds"]
        group["resourceHours"] = {name: _hours(name, each) for name, each in seconds.items()}
    if output == "json":
        show_json(groups)
        return

    resources = sorted({resource for group in groups for resource in group["resourceHours"]})
    headers = [by, *(f"{r}-{'GiB-' if _in_bytes(r) else ''}hours" for r in resources)]
    rows = [(g["name"], [g["resourceHours"].get(r, 0) for r in resources]) for g in groups]
    totals = [sum(hours[n] for _, hours in rows) for n in range(len(resources))]
    for key, (header, unit) in _USED.items():
        if any(key in group.get("used", ()) for group in groups):
            column = [group.get("used", {}).get(key, 0) / unit for group in groups]
            headers.append(header)
            totals.append(max(column) if key == "peakMemory" else sum(column))
            for (_, figures), figure in zip(rows, column, strict=True):
                figures.append(figure)
    if output == "csv":
        lines = csv.writer(sys.stdout, lineterminator="\n")
        lines.writerow(map(_as_text, headers))
        lines.writerows([_as_text(name), *(f"{h:.6f}" for h in hours)] for name, hours in rows)
    elif rows:
        rows.append(("TOTAL", totals))
        table = ([name, *(f"{each:.3f}" for each in hours)] for name, hours in rows)
        show_table([header.upper() for header in headers], table)
    else:
        note("Nothing was held in that period.")
    show_budgets(queues)


def _in_bytes(resource: str) -> bool:
    return base_units(resource) != WHOLE


def _hours(resource: str, seconds: float) -> float:
    return seconds / _HOUR_S / (_GIB if _in_bytes(resource) else 1)


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and a name may start with `-`."""
    return "'" * cell.startswith(("=", "+", "-", "@")) + plain(cell)
