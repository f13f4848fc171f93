"""Heartbeats become facts only when a node joins, changes or is lost."""

from typing import Any

from ...events.facts import NodeChanged, NodeJoined, NodeLost
from ...events.heartbeats import Heartbeat
from ...projections.cluster.pausing import cluster_pauses
from ...projections.cluster.state import Cluster
from ..policy.draft import Draft
from .inbox import Inbox


def is_usurper(state: Cluster, name: str, heartbeat: Heartbeat) -> bool:
    """Whether another agent holds the name. It does so until its node is lost."""
    node = state.nodes.get(name)
    if node is None or node.report.holder is None:
        return False
    if heartbeat.holder is None:  # the same machine may have gone back to an earlier release
        return heartbeat.address != node.report.address
    return node.report.holder not in (heartbeat.holder, heartbeat.succeeds)


def is_news(state: Cluster, name: str, heartbeat: Heartbeat) -> bool:
    node = state.nodes.get(name)
    if node is None:
        return True
    said = _report(state, name, heartbeat).items()
    differs = any(getattr(node.report, key) != value for key, value in said)
    return differs and not is_usurper(state, name, heartbeat)


def hear_nodes(draft: Draft, inbox: Inbox) -> None:
    state = draft.state
    heard = {
        name: said for name, said in inbox.heartbeats.items() if not is_usurper(state, name, said)
    }
    for name, heartbeat in heard.items():
        if not draft.is_full and is_news(state, name, heartbeat):
            report = _report(state, name, heartbeat)
            if name in state.nodes:
                draft.add(NodeChanged(subject=name, name=name, **report))
            else:
                is_first = state.pauses_by_default is None
                draft.add(NodeJoined(subject=name, name=name, pauses_by_default=is_first, **report))
    for name in inbox.silent:
        if not draft.is_full and name in state.nodes and name not in heard:
            draft.add(NodeLost(subject=name, name=name))


def _report(state: Cluster, name: str, heartbeat: Heartbeat) -> dict[str, Any]:
    """The keys of the fact that would record it."""
    term = heartbeat.term if cluster_pauses(state) else None
    timeout_ms = heartbeat.timeout_ms if term else None
    if term and not timeout_ms:  # a new agent, whose keeper goes by what the last one was told
        earlier_ms = name in state.nodes and state.nodes[name].report.timeout_ms
        timeout_ms = earlier_ms or state.config.settings.node_timeout_ms
    return {
        "flavor": heartbeat.flavor,
        "resources": heartbeat.resources,
        "labels": heartbeat.labels,
        "taints": tuple(heartbeat.taints),
        "failed_gpus": tuple(heartbeat.failed_gpus),
        "address": heartbeat.address,
        "holder": heartbeat.holder,
        "term": term,
        "timeout_ms": timeout_ms,
        "withdrawn": heartbeat.withdrawn or None,
    }
