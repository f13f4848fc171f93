"""`rota check`."""

from typing import Annotated, Literal

import typer

from ...client.checks import Allotment
from ...client.client import connect
from ...events.bus.settings import Connection
from ...events.errors import Refused
from ...events.models import suggestion
from ...events.requests import CheckAnswer
from ...projections.history.words import value_words
from ..flags import reading
from ..rendering.terminal import note, show, show_json, show_table

_COLUMNS = ["WORKLOAD", "ALLOTMENT", "OWNER", "QUEUE", "RESOURCES", "ANSWER", "UNTIL", "MESSAGE"]


async def check(
    connection: Connection,
    name: Annotated[str, typer.Argument(help="The check, as its queue lists it.")],
    workload: Annotated[str | None, typer.Argument(help="As NAMESPACE/NAME.")] = None,
    answer: Annotated[
        Literal["ready", "retry", "reject", "pending"] | None, typer.Argument()
    ] = None,
    message: Annotated[str | None, typer.Option("--message", "-m", help="For its owner.")] = None,
    after: Annotated[str | None, typer.Option(help="The pause before a retry: 0s, 10m.")] = None,
    allotment: Annotated[int | None, typer.Option(help="Answer for this one alone.")] = None,
    output: Annotated[Literal["table", "json"], typer.Option("--output", "-o")] = "table",
) -> None:
    """Answer a workload's admission check, or with only NAME, list the workloads that have it.

    `ready` lets it start, `retry` gives its room back for a while, and `reject` ends it.
    `pending` only leaves a message.
    """
    if workload is None and (message, after, allotment) == (None, None, None):
        return await _list(connection, name, output)
    if workload is None or answer is None:
        raise typer.BadParameter("give a workload, and ready, retry, reject or pending")
    said = {"message": message, "after": after, "allotment": allotment}
    with reading():
        CheckAnswer.parse({"name": workload, "check": name, "answer": answer, **said})
    async with connect(connection) as rota:
        if await rota.check(
            name, workload, answer, message=message, after=after, allotment=allotment
        ):
            return show(f"{workload} {name} {answer}")
        # An answer that came too late must not look like one that counted.
        full_name = workload if "/" in workload else f"{connection.scope or 'default'}/{workload}"
        for each in await rota.allotments(name):
            if (each.workload, each.answer) == (full_name, answer) and allotment in (
                None,
                each.number,
            ):
                return note(f"{workload}: nothing to change")
        which = "" if allotment is None else f" in allotment {allotment}"
        raise Refused("Late", f"{workload} does not wait for the check {name}{which}")


async def _list(connection: Connection, name: str, output: str) -> None:
    async with connect(connection) as rota:
        allotments = await rota.allotments(name)
        config = [] if allotments else await rota.get("config")
    listed = {check["name"] for each in config for check in each.get("checks", ())}
    if not allotments and name not in listed:
        raise Refused("NotFound", f"no queue has the check {name!r}{suggestion(name, listed)}")
    if output == "json":
        show_json([each.status for each in allotments])
    elif allotments:
        show_table(_COLUMNS, list(map(_row, allotments)))
    else:
        note(f"no workload waits for the check {name}")


def _row(allotment: Allotment) -> list[str]:
    status = allotment.status
    own = next(each for each in status["allotment"]["checks"] if each["name"] == allotment.check)
    return [
        allotment.workload,
        str(allotment.number),
        status["owner"],
        status["queue"],
        value_words(status["resources"]),
        allotment.answer,
        own["deadline"] if allotment.answer == "pending" else "",
        own["message"] or "",
    ]
