"""`rota get`."""

from functools import partial
from typing import Annotated, Any, Literal

import typer
from typer import Option

from ...events.clock import wall_clock_ms
from ...events.errors import Refused
from ...events.manifests import DEFAULT
from ...events.models import suggestion
from ...events.queries import (
    ConfigQuery,
    Document,
    LocalQueuesQuery,
    NodesQuery,
    QueuesQuery,
    StatusQuery,
    WindowsQuery,
    WorkloadsQuery,
)
from .. import moments
from ..adapt import ConnectionFlags
from ..flags import Names, QueueFlag, SelectorFlag, UserFlag, reading
from ..references import find_workloads, home_namespace, shortest_reference
from ..rendering import tables
from ..rendering.terminal import show_json, show_yaml
from ..sources import FromFlag, Source, open_source

STATUS_QUERIES: dict[str, type[StatusQuery]] = {
    query.what: query
    for query in (
        WorkloadsQuery,
        QueuesQuery,
        LocalQueuesQuery,
        NodesQuery,
        WindowsQuery,
        ConfigQuery,
    )
}
_SHORT = {"jobs": "workloads", "wl": "workloads", "lq": "localqueues", "q": "queues"}
# The manifests that a kind's `--config` writes: its own first, then those that go with them.
_MANIFESTS = {
    "queues": ("Queue", "Flavor", "LocalQueue"),
    "localqueues": ("LocalQueue",),
    "nodes": ("Node",),
    "windows": ("Window",),
}


def _kinds() -> list[str]:
    return list(STATUS_QUERIES)


async def get(
    connection: ConnectionFlags,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=", ".join(STATUS_QUERIES), autocompletion=_kinds)
    ],
    names: Names = None,
    all: Annotated[bool, Option("--all", help="Ended workloads too.")] = False,
    selector: SelectorFlag = None,
    queue: QueueFlag = None,
    user: UserFlag = None,
    phase: Annotated[list[str] | None, Option(help="Those in this phase.")] = None,
    at: Annotated[str | None, Option(help=f"As it was at a position. Or: {moments.HELP}")] = None,
    export: FromFlag = None,
    config: Annotated[bool, Option("--config", help="Print manifests that `apply` reads.")] = False,
    output: Annotated[Literal["table", "wide", "json", "yaml"], Option("--output", "-o")] = "table",
) -> None:
    """List workloads, queues, localqueues, nodes or windows, or print the whole config."""
    kind, names = _read_kind(kind), names or []
    if config and kind == "workloads":
        raise typer.BadParameter("workloads are no part of the config", param_hint="--config")
    phases = [word.capitalize() for word in phase or ()]
    asked = "config" if config else kind
    filters = _check_filters(
        asked,
        names,
        all=all or bool(phases),
        selector=selector,
        queue=queue,
        user=user,
        phases=phases,
        at=None if at is None else moments.parse_at(at),
    )
    async with open_source(connection, export) as source:
        fetch = partial(_fetch, source)
        home = (source.namespace or DEFAULT) if export else home_namespace(connection.resolve())
        if asked == "workloads":
            documents, unknown = await find_workloads(fetch, home, names, filters)
        else:
            everything = asked == "config"
            documents = await fetch(asked, *(() if everything else names), **filters)
            documents = _manifests_of(kind, documents, names, home) if everything else documents
            unknown = [name for name in names if not any(_is(d, name, home) for d in documents)]
    if output == "json":
        show_json(documents)
    elif output == "yaml" or asked == "config":
        show_yaml(documents)
    elif documents or not unknown:
        now_ms = None if at or export else wall_clock_ms()
        _show_table(kind, documents, home, now_ms, wide=output == "wide")
    if unknown and not (selector or queue or user or phases):
        what = "manifest of" if asked == "config" else kind.removesuffix("s")
        raise Refused("NotFound", f"there is no {what} {', '.join(unknown)}")


def _read_kind(word: str) -> str:
    for form in (word.lower(), f"{word.lower()}s"):
        if (kind := _SHORT.get(form, form)) in STATUS_QUERIES:
            return kind
    kinds = ", ".join(STATUS_QUERIES)
    raise typer.BadParameter(
        f"{word[:60]!r} is not one of {kinds}{suggestion(word, STATUS_QUERIES)}"
    )


def _check_filters(kind: str, names: list[str], **flags: Any) -> dict[str, Any]:
    query = STATUS_QUERIES[kind]
    given = {key: value for key, value in flags.items() if value is not None}
    if "all" not in query.known_keys:
        del given["all"]  # there is no more of anything else to be had
    if not given["phases"]:
        del given["phases"]
    for key in given.keys() - query.known_keys:
        raise typer.BadParameter(f"--{key.removesuffix('s')} does not go with {kind}")
    with reading():
        query.parse(given | {"names": names})
    return given


async def _fetch(source: Source, kind: str, *names: str, **filters: Any) -> list[Document]:
    query = STATUS_QUERIES[kind]
    namespace = source.namespace if "namespace" in query.known_keys else None
    return [each async for each in source.ask(query, names=names, namespace=namespace, **filters)]


def _is(document: Document, name: str, home: str) -> bool:
    own = document.get("name")
    if "queue" not in document and document.get("kind") != "LocalQueue":
        return name == own
    namespace = document.get("namespace", DEFAULT)
    return name in (f"{namespace}/{own}", shortest_reference(home, namespace, str(own)))


def _manifests_of(
    kind: str, manifests: list[Document], names: list[str], home: str
) -> list[Document]:
    if kind in _MANIFESTS:
        wanted = _MANIFESTS[kind][:1] if names else _MANIFESTS[kind]
        manifests = [manifest for manifest in manifests if manifest["kind"] in wanted]
    if names:
        manifests = [m for m in manifests if any(_is(m, name, home) for name in names)]
    # What it is comes first, for whoever edits the file.
    return [
        {key: m[key] for key in ("kind", "namespace", "name") if key in m} | m for m in manifests
    ]


def _show_table(
    kind: str, documents: list[Document], home: str, now_ms: int | None, *, wide: bool
) -> None:
    match kind:
        case "workloads":
            tables.show_workloads(documents, home, now_ms, wide)
        case "queues":
            tables.show_queues(documents)
        case "localqueues":
            tables.show_local_queues(documents)
        case "nodes":
            tables.show_nodes(documents, wide)
        case "windows":
            tables.show_windows(documents, wide)
