"""The dashboard's search of workloads, live and ended, newest first."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import get_args

from pydantic_core import to_json

from ....events.facts import Outcome
from ....events.queries import At, Phase, Query, Who
from ....events.values import CheckName, Count, Name, Principal, ShortText
from ....projections.cluster.state import Cluster
from ....projections.cluster.status import leaf_name
from ....projections.cluster.workloads import EndedWorkload, Workload
from ....projections.history.workloads import search_ended
from ...foresight.documents import Documents
from ..view import View
from .detail import numbered

_ROWS = 50
_WORDS = 16
_STRIDE = 5_000  # workloads searched before the service's other work has a turn


class WorkloadSearch(Query):
    """Each word of `text` must be part of a workload's name, owner or labels, or else its number:
    its id, its array's, or `12_3`."""

    what = "workload-search"
    at: At | None = None
    text: ShortText = ""
    phases: list[Phase]
    queue: Name | None = None
    node: Name | None = None
    check: CheckName | None = None
    user: Principal | None = None
    before: Count | None = None


async def search_workloads(view: View, who: Who, query: WorkloadSearch) -> bytes:
    state, now_ms = await view.moment(query.at)
    namespace, words = who.scope(None), dict.fromkeys(query.text.lower().split()[:_WORDS], range(0))
    for word in words:
        for bearer in await numbered(await view.database(), who, word, state.position):
            words[word] = range(bearer.id, bearer.last_id + 1)
    before = query.before or state.last_ids.workload + 1
    fields: dict[str, set[str]] = {"phase": set(get_args(Outcome)).intersection(query.phases)}
    if query.user:
        fields["owner"] = {query.user}
    if query.queue:
        queue = state.config.queues.get(query.queue)
        fields["queue"] = {each.name for each in queue.subtree()} if queue else {query.queue}

    position = state.position
    ids = sorted((id for id in _candidates(state, query) if id < before), reverse=True)
    live: list[Workload] = []
    for start in range(0, len(ids), _STRIDE):
        some = filter(None, map(state.workloads.get, ids[start : start + _STRIDE]))
        passing = (each for each in some if _passes(state, each, query, namespace, fields, words))
        live += islice(passing, _ROWS + 1 - len(live))
        if len(live) > _ROWS:
            break
        await asyncio.sleep(0)

    ended: list[EndedWorkload] = []
    if fields["phase"] and not (query.node or query.check):
        among = range(live[-1].id if len(live) > _ROWS else 0, before)
        database = await view.database()
        ended = await search_ended(database, among, position, _ROWS + 1, words, namespace, fields)

    # The state has moved on meanwhile, and a workload that was live may have ended.
    current = filter(None, (state.by_id(each.id) for each in live))
    found = sorted([*current, *ended], key=lambda each: -each.id)
    documents = Documents(state, now_ms, namespace)
    items = [documents.workload(each) for each in found[:_ROWS]]
    return to_json({"items": items, "next": items[-1]["id"] if len(found) > _ROWS else None})


def awaited_checks(workload: Workload) -> list[str]:
    allotment = workload.open_allotment
    return [check.name for check in allotment.awaited] if allotment else []


def _candidates(state: Cluster, query: WorkloadSearch) -> Iterator[int]:
    if query.node or "Pending" not in query.phases:
        pods = state.pods_on.get(query.node, {}) if query.node else state.pods
        return iter({pod.workload_id for pod in pods.values()})
    return iter(state.workloads)


def _passes(
    state: Cluster,
    workload: Workload,
    query: WorkloadSearch,
    namespace: str | None,
    fields: dict[str, set[str]],
    words: dict[str, range],
) -> bool:
    spec = workload.spec
    if namespace not in (None, workload.namespace) or query.user not in (None, spec.owner):
        return False
    if query.check and query.check not in awaited_checks(workload):
        return False
    if words:
        text = f"{workload.subject} {spec.owner}"
        for key, value in spec.labels.items() if spec.labels else ():
            text += f" {key}={value}"
        text = text.lower()
        for word, ids in words.items():
            if word not in text and workload.id not in ids:
                return False
    return workload.phase in query.phases and (
        not query.queue or leaf_name(state, workload) in fields["queue"]
    )
