"""Taking nodes out of service, and putting them back."""

from typing import Any
from zlib import crc32

from ..events.errors import Refused
from ..events.times import format_duration, format_instant
from .client import Client


async def set_node_state(rota: Client, nodes: list[str], state: dict[str, str]) -> None:
    """An apply replaces a manifest whole, so the rest of each is read and written back."""
    manifests = await _manifests_of(rota, nodes)
    if state["state"] == "open":
        for manifest in manifests:
            manifest.pop("reason", None)
    await rota.apply(manifest | state for manifest in manifests)


async def plan_maintenance(
    rota: Client, nodes: list[str], start_ms: int, length_ms: int, reason: str | None
) -> str:
    """The Window's name. It goes by the nodes and the start, so a second plan amends the first."""
    nodes = sorted(manifest["name"] for manifest in await _manifests_of(rota, nodes))
    start = format_instant(start_ms)
    name = f"drain-{start[:10]}-{crc32(' '.join([start, *nodes]).encode()):08x}"
    window = {"kind": "Window", "name": name, "nodes": nodes}
    window |= {"start": start, "duration": format_duration(length_ms)}
    await rota.apply([window | ({"reason": reason} if reason else {})])
    return name


async def _manifests_of(rota: Client, nodes: list[str]) -> list[dict[str, Any]]:
    nodes = list(dict.fromkeys(nodes))
    manifests: dict[str, dict[str, Any]] = {
        node["name"]: {"kind": "Node", "name": node["name"]}
        for node in await rota.get("nodes", *nodes)
    }
    manifests |= {each["name"]: each for each in await rota.get("config") if each["kind"] == "Node"}
    if unknown := [node for node in nodes if node not in manifests]:
        raise Refused("NotFound", f"there is no node {', '.join(unknown)}")
    return [manifests[node] for node in nodes]
