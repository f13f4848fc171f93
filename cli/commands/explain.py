"""`rota explain`, and what `rota apply --dry-run` prints."""

from typing import Annotated, Literal

from typer import Argument, Option

from ...events.queries import Document, ExplainQuery
from ...services.foresight.words import explanation_words
from ..adapt import ConnectionFlags
from ..moments import parse_at
from ..rendering.terminal import note, show, show_json, show_table
from ..sources import FromFlag, open_source


async def explain(
    connection: ConnectionFlags,
    name: Annotated[str, Argument(help="`name` or `namespace/name`.")],
    at: Annotated[str | None, Option(help="As it was then: a position or a time.")] = None,
    export: FromFlag = None,
    output: Annotated[Literal["text", "json"], Option("--output", "-o")] = "text",
) -> None:
    """Say why a workload waits and when it will start, or why it was preempted."""
    moment = None if at is None else parse_at(at)
    async with open_source(connection, export) as source:
        asked = source.ask(ExplainQuery, workload=name, at=moment, namespace=source.namespace)
        (explanation,) = [item async for item in asked]
    if output == "json":
        show_json(explanation)
    else:
        _show_explanation(explanation)


def _show_explanation(explanation: Document) -> None:
    for title, lines in explanation_words(explanation):
        if title:
            show()
            show(f"{title}:")
        for text, command in lines:
            show(f"  {text}" if title else text)
            if command:
                show(f"    {command}")


def show_preview(preview: Document) -> None:
    for warning in preview["warnings"]:
        note(f"warning: {warning}")
    tables = {
        "guarantees": ("Guarantees that would change", "queue", "flavor", "resource", "from", "to"),
        "evicted": ("Evicted now", "name", "pods", "message"),
        "admitted": ("Admitted now", "name", "queue", "pods"),
    }
    for key, (title, *columns) in tables.items():
        rows, count = preview[key], preview["counts"][key]
        nothing = "none" if preview["complete"] or key == "guarantees" else "not known"
        show()
        show(
            f"{title}: {count or nothing}"
            + f", of which the first {len(rows)}" * (count > len(rows))
        )
        if rows:
            show_table([c.upper() for c in columns], ([row[c] for c in columns] for row in rows))
    if not preview["complete"]:
        note("There was too much to work through: more may be evicted or admitted than is listed.")
