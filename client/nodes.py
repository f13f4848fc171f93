"""Taking nodes out of service, and putting them back."""

from typing import Any

from ..events.errors import Refused
from .client import Client


async def set_node_state(rota: Client, nodes: list[str], state: dict[str, str]) -> None:
    """An apply replaces a manifest whole, so the rest of each is read and written back."""
    nodes = list(dict.fromkeys(nodes))
    manifests: dict[str, dict[str, Any]] = {
        node["name"]: {"kind": "Node", "name": node["name"]}
        for node in await rota.get("nodes", *nodes)
    }
    for manifest in await rota.get("config"):
        if manifest["kind"] == "Node":
            if state["state"] == "open":
                manifest.pop("reason", None)
            manifests[manifest["name"]] = manifest
    if unknown := [node for node in nodes if node not in manifests]:
        raise Refused("NotFound", f"there is no node {', '.join(unknown)}")
    await rota.apply(manifests[node] | state for node in nodes)
