"""`rota drain` and `rota resume`."""

from typing import Annotated

import typer

from ...client.client import connect
from ...client.nodes import plan_maintenance, set_node_state
from ...events.bus.settings import Connection
from ...events.clock import wall_clock_ms
from ...events.errors import Invalid
from ...events.times import format_instant, parse_duration, parse_moment
from ..flags import read_moment, reading
from ..rendering.terminal import note, show

Nodes = Annotated[list[str], typer.Argument(metavar="NODE")]
_AT = "With --for, plan a Window: 2030-01-31T08:00 (local unless it says), 2h from now, or now."


async def drain(
    connection: Connection,
    nodes: Nodes,
    reason: Annotated[str | None, typer.Option(help="Shown by `rota get nodes`.")] = None,
    evict: Annotated[bool, typer.Option("--evict", help="Also requeue what runs there.")] = False,
    at: Annotated[str | None, typer.Option(metavar="TIME", help=_AT)] = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="How long it lasts: 4h.")
    ] = None,
) -> None:
    """Give nodes no new pods. What runs there may finish, unless --evict or a window starts."""
    if at is None and length is None:
        state = {"state": "evicting" if evict else "held"}
        await _set_state(connection, nodes, state | ({"reason": reason} if reason else {}))
        return
    start_ms, length_ms = _read_span(at, length)
    async with connect(connection) as rota:
        name = await plan_maintenance(rota, nodes, start_ms, length_ms, reason)
    start, end = format_instant(start_ms), format_instant(start_ms + length_ms)
    show(f"Window {name} takes {', '.join(dict.fromkeys(nodes))} from {start} to {end}")
    note(f"What still runs there then is requeued. To call it off: rota delete window {name}")


def _read_span(at: str | None, length: str | None) -> tuple[int, int]:
    if at is None or length is None:
        raise typer.BadParameter("--at and --for go together, as in --at 2h --for 4h")
    now_ms = wall_clock_ms()
    with reading("--for"):
        if not (length_ms := parse_duration(length)):
            raise Invalid("must be longer than 0s")
    with reading("--at"):
        start_ms = now_ms if at == "now" else parse_moment(read_moment("--at", at) or "", now_ms)
        if start_ms + length_ms <= now_ms:
            raise Invalid(f"{length} from {at} is over already")
    return start_ms, length_ms


async def resume(connection: Connection, nodes: Nodes) -> None:
    await _set_state(connection, nodes, {"state": "open"})


async def _set_state(connection: Connection, nodes: list[str], state: dict[str, str]) -> None:
    async with connect(connection) as rota:
        await set_node_state(rota, nodes, state)
        # An admin's word does not open a node that has withdrawn itself, or that a window has.
        found = await rota.get("nodes", *nodes) if state["state"] == "open" else []
    held = {node["name"]: node["reason"] for node in found if node["state"] == "held"}
    for node in dict.fromkeys(nodes):
        show(f"{node} stays held, {held[node]}" if node in held else f"{node} {state['state']}")
