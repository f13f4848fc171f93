"""`rota whatif`: the cluster's own history, under another config."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ...events.commits import Record
from ...events.times import format_duration, parse_instant
from ...formats.config import read_config
from ...simulator.whatif.figures import summarize
from ...simulator.whatif.recording import Recording
from ..adapt import ConnectionFlags
from ..moments import HELP, parse_time
from ..rendering.html_report import HtmlFlag, Table, check_target, write_report
from ..rendering.progress import progress
from ..rendering.terminal import note, show, show_json, show_table
from ..sources import FromFlag
from .audit import open_log

_HEADERS = (
    "QUEUE",
    "CONFIG",
    "QUEUED",
    "ENDED",
    "PREEMPTED",
    "CPU",
    "GPU",
    "MEAN-WAIT",
    "P95-WAIT",
)


async def whatif(
    connection: ConnectionFlags,
    file: Annotated[list[str], Option("--file", "-f", help="Config, as for apply; - is stdin.")],
    more: Annotated[list[str] | None, Argument(metavar="FILE")] = None,
    on_nodes: Annotated[bool, Option("--on-nodes", help="As for apply.")] = False,
    since: Annotated[str | None, Option(help=HELP)] = None,
    export: FromFlag = None,
    html: HtmlFlag = None,
    output: Annotated[Literal["table", "json"], Option("--output", "-o")] = "table",
) -> None:
    """Replay the cluster's history under another config, and compare. It changes nothing."""
    recording = Recording(None if since is None else parse_instant(parse_time(since)))
    check_target(html)
    config = read_config([*file, *(more or ())], on_nodes=on_nodes)
    for remark in config.notes:
        note(remark)
    await read_history(recording, connection, export)
    with progress("arrivals replayed", len(recording.arrivals)) as advance:
        comparison = recording.replay(config.manifests, advance)
    summary = summarize(comparison)
    if output == "json":
        show_json(summary)
    else:
        show_table(*_table(summary))
        for remark in _remarks(summary):
            show(remark)
    if html:
        timelines = {"As recorded": comparison.recorded, "What if": comparison.replayed}
        write_report(html, "What if", _remarks(summary), _table(summary), timelines)


async def read_history(recording: Recording, flags: ConnectionFlags, export: Path | None) -> None:
    def take(record: Record) -> None:
        recording.take(record)
        advance(record.position)

    with progress("commits read", None) as advance:
        async with open_log(flags, export) as replay:
            await replay(take)


def _table(summary: dict[str, Any]) -> Table:
    queues = list(summary["recorded"]["queues"])
    sides = ("recorded", "whatif")
    rows = [_row(q, side, summary[side]["queues"][q]) for q in queues for side in sides]
    return _HEADERS, rows + [_row("all", side, summary[side]) for side in sides if len(queues) > 1]


def _row(queue: str, side: str, figures: dict[str, Any]) -> list[str]:
    return [
        queue,
        side,
        *(f"{figures[key]:,}" for key in ("queued", "ended", "preemptions")),
        *(f"{figures['utilization'][resource]:.1%}" for resource in ("cpu", "gpu")),
        *(rounded_wait(figures[key]) for key in ("meanWaitSeconds", "p95WaitSeconds")),
    ]


def rounded_wait(seconds: float) -> str:
    unit_ms = 60_000 if seconds >= 3_600 else 1_000 if seconds >= 1 else 1
    return format_duration(round(seconds * 1000 / unit_ms) * unit_ms)


def _remarks(summary: dict[str, Any]) -> list[str]:
    changed = summary["changed"]
    listed = ", ".join(changed[:10]) + f" and {len(changed) - 10} more" * (len(changed) > 10)
    remarks = [f"From {summary['since']} to {summary['until']}. Changed: {listed or 'nothing'}."]
    if summary["refused"]:
        first = summary["refusals"][0]
        remarks.append(
            f"Submits that would have been refused: {summary['refused']:,}. "
            f"The first is {first['name']}: {first['message']}."
        )
    if unknown := summary["unknownRunTimes"]:
        remarks.append(f"Workloads whose full run time the log does not show: {unknown:,}.")
    return remarks
