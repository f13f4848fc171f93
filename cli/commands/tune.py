"""`rota tune`: advice from the cluster's own history."""

import io
from contextlib import redirect_stdout
from typing import Annotated, Literal

from typer import Option

from ...events.plurals import counted
from ...events.queries import Document
from ...events.times import parse_instant
from ...simulator.whatif import tuning
from ...simulator.whatif.recording import Recording
from ..adapt import ConnectionFlags
from ..moments import HELP, parse_time
from ..rendering.progress import progress
from ..rendering.terminal import note, show, show_json, show_table, show_yaml
from ..sources import FromFlag
from .whatif import read_history, rounded_wait

_WAITS = ("meanWaitSeconds", "p95WaitSeconds", "maxWaitSeconds")


async def tune(
    connection: ConnectionFlags,
    since: Annotated[str | None, Option(help=HELP)] = None,
    export: FromFlag = None,
    output: Annotated[
        Literal["table", "yaml", "json"],
        Option("--output", "-o", help="yaml is a file for apply, with the report as comments."),
    ] = "table",
) -> None:
    """Replay the cluster's history under a few changes of policy, and say which cuts waits most.

    It tries strategy, backfill, reserveAfter and order, and says who would have lost. It changes
    nothing.
    """
    recording = Recording(None if since is None else parse_instant(parse_time(since)))
    await read_history(recording, connection, export)

    def trying(name: str) -> tuning.Advancing:
        note(f"Replaying with {name}")
        return progress("arrivals replayed", len(recording.arrivals))

    report = tuning.tune(recording, trying)
    if output == "json":
        show_json(report)
        return
    with redirect_stdout(io.StringIO()) as text:
        _show_report(report)
    for line in text.getvalue().splitlines():
        show(f"# {line}".rstrip() if output == "yaml" else line)
    if report["advice"]:
        show_yaml(report["advice"]["manifests"])


def _show_report(report: Document) -> None:
    trials, advice = report["trials"], report["advice"]
    show(f"{counted(report['workloads'], 'workload')}, {report['since']} to {report['until']}.")
    if unknown := report["unknownRunTimes"]:
        show(f"Of {unknown:,}, the log does not show the full run time.")
    show()
    show_table(
        ["MEAN-WAIT", "P95-WAIT", "LONGEST", "PREEMPTED", "KILLED", "CHANGE"], map(_row, trials)
    )
    show()
    if advice:
        _show_advice(advice, trials[0]["meanWaitSeconds"])
    elif len(trials) == 1:
        show("There is nothing to gain: in the queues of today, work has hardly waited.")
    else:
        show(
            f"Nothing helps: no change cuts the mean wait by {tuning.LEAST_CHANGE:.0%} "
            "without killing more jobs."
        )


def _row(trial: Document) -> list[object]:
    counts = (f"{trial[key]:,}" for key in ("preemptions", "killed"))
    change = ", ".join(trial["changes"]) or "none"
    return [*(rounded_wait(trial[key]) for key in _WAITS), *counts, change]


def _show_advice(advice: Document, today_s: float) -> None:
    mean_s = advice["meanWaitSeconds"]
    span = f"from {rounded_wait(today_s)} to {rounded_wait(mean_s)}"
    show(f"This would have cut the mean wait by {1 - mean_s / today_s:.0%}, {span}:")
    for each in advice["diff"]:
        show(f"  Queue {each['queue']}: {each['key']}: {each['from']} -> {each['to']}")
    show()
    show(
        f"{counted(advice['waitLess'], 'workload')} would have waited less, "
        f"and {advice['waitLonger']} longer."
    )
    if hit := advice["hardestHit"]:
        before, after = _waits(hit)
        show(f"The hardest hit is {hit['name']}: {after} in place of {before}.")
    if advice["losers"]:
        rows = (
            [f"{each['kind']} {each['name']}", each["workloads"], *_waits(each)]
            for each in advice["losers"]
        )
        show()
        show_table(["WOULD HAVE LOST", "WORKLOADS", "MEAN-WAIT", "BECOMES"], rows)
        if advice["moreLosers"]:
            show(f"and {advice['moreLosers']} more")
    else:
        show("No user and no queue would have lost on the whole.")
    show()
    show("Nothing has been changed. To do so, give these to `rota apply -f`:")
    show()


def _waits(loser: Document) -> list[str]:
    return [rounded_wait(loser[key]) for key in ("fromSeconds", "toSeconds")]
