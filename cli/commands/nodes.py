"""`rota drain` and `rota resume`."""

from typing import Annotated

import typer

from ...client.client import connect
from ...client.nodes import set_node_state
from ...events.bus.settings import Connection
from ..rendering.terminal import show

Nodes = Annotated[list[str], typer.Argument(metavar="NODE")]


async def drain(
    connection: Connection,
    nodes: Nodes,
    reason: Annotated[str | None, typer.Option(help="Shown by `rota get nodes`.")] = None,
    evict: Annotated[bool, typer.Option("--evict", help="Also requeue what runs there.")] = False,
) -> None:
    """Give nodes no new pods. What runs there may finish, unless --evict."""
    state = {"state": "evicting" if evict else "held"}
    await _set_state(connection, nodes, state | ({"reason": reason} if reason else {}))


async def resume(connection: Connection, nodes: Nodes) -> None:
    await _set_state(connection, nodes, {"state": "open"})


async def _set_state(connection: Connection, nodes: list[str], state: dict[str, str]) -> None:
    async with connect(connection) as rota:
        await set_node_state(rota, nodes, state)
        # An admin's word does not open a node that has withdrawn itself.
        found = await rota.get("nodes", *nodes) if state["state"] == "open" else []
    held = {node["name"]: node["reason"] for node in found if node["state"] == "held"}
    for node in dict.fromkeys(nodes):
        show(f"{node} stays held, {held[node]}" if node in held else f"{node} {state['state']}")
