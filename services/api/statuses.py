"""The queries for what is listed by name: queues, localqueues, nodes, windows and config."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TypeVar

from ...events.manifests import AnyManifest, LocalQueue
from ...events.queries import (
    ConfigQuery,
    Document,
    LocalQueuesQuery,
    NodesQuery,
    PageWriter,
    QueuesQuery,
    Who,
    WindowsQuery,
)
from ...events.selectors import Selector
from ...projections.cluster.status import local_queue_status
from ...projections.cluster.window_status import node_status_at, window_status
from ..foresight.documents import Documents
from .view import View

Thing = TypeVar("Thing")
ByName = QueuesQuery | LocalQueuesQuery | NodesQuery | WindowsQuery | ConfigQuery


async def answer_queues(view: View, who: Who, query: QueuesQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    queues = _named(state.config.queues, query.names)
    return _page(state.position, query, queues, Documents(state, now_ms, who.scope(None)).queue)


async def answer_local_queues(view: View, who: Who, query: LocalQueuesQuery) -> bytes:
    state, _ = await view.moment(query.at)
    namespace = who.scope(query.namespace)
    names = ["/".join(who.resolve(name, query.namespace)) for name in query.names]
    queues = {
        name: queue
        for name, queue in _named(state.config.local_queues, names).items()
        if names or namespace in (None, queue.namespace)
    }
    return _page(state.position, query, queues, partial(local_queue_status, state))


async def answer_nodes(view: View, who: Who, query: NodesQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    nodes = _named(state.lost_nodes | state.nodes, query.names)
    if query.selector:
        selector = Selector(query.selector)
        nodes = {name: node for name, node in nodes.items() if selector.matches(node.labels)}
    return _page(state.position, query, nodes, partial(node_status_at, state, now_ms=now_ms))


async def answer_windows(view: View, who: Who, query: WindowsQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    windows = _named(state.config.windows, query.names)
    return _page(state.position, query, windows, partial(window_status, state, now_ms=now_ms))


async def answer_config(view: View, who: Who, query: ConfigQuery) -> bytes:
    state, _ = await view.moment(query.at)
    names = set(query.names)
    manifests = {
        f"{kind}/{name}": manifest
        for (kind, name), manifest in state.config.manifests.items()
        if _may_see(who, manifest) and (not names or name in names)
    }
    return _page(state.position, query, manifests, lambda manifest: manifest.wire())


def _may_see(who: Who, manifest: AnyManifest) -> bool:
    return not isinstance(manifest, LocalQueue) or who.scope(None) in (None, manifest.namespace)


def _named(things: Mapping[str, Thing], names: Collection[str]) -> Mapping[str, Thing]:
    return {name: things[name] for name in names if name in things} if names else things


def _page(
    position: int,
    query: ByName,
    things: Mapping[str, Thing],
    document: Callable[[Thing], Document],
) -> bytes:
    names = sorted(name for name in things if name > query.after)
    return PageWriter(position, query.limit).fill((name, document(things[name])) for name in names)
