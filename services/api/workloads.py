"""The `workloads` query: live ones from the state and ended ones from the history, in one order."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from heapq import merge
from itertools import islice
from operator import itemgetter

from ...events import limits
from ...events.queries import PageWriter, Who, WorkloadsQuery
from ...events.selectors import Selector
from ...projections.cluster.selection import queues_meant
from ...projections.cluster.state import Cluster
from ...projections.cluster.status import ended_status, leaf_name
from ...projections.cluster.workloads import EndedWorkload, Workload
from ...projections.history.facts import position_at
from ...projections.history.workloads import (
    Bearer,
    ended_after,
    ended_among,
    find_bearers,
    find_by_ids,
    last_id_before_endings,
)
from ..foresight.documents import Documents
from .rows import ended_rows, live_rows, page_of_rows
from .view import View

_OUTCOMES = frozenset(["Succeeded", "Failed", "Cancelled"])


class _Filter:
    def __init__(self, state: Cluster, who: Who, query: WorkloadsQuery) -> None:
        # A name may give a namespace of its own.
        self.namespace = who.scope(None if query.names else query.namespace)
        self.fields: dict[str, set[str]] = {}
        if query.user:
            self.fields["owner"] = {query.user}
        if query.phases:
            self.fields["phase"] = set(query.phases)
        if query.queue:
            self.fields["queue"] = queues_meant(state, *who.resolve(query.queue, query.namespace))
        self.since_ms = query.since_ms
        self._selector = Selector(query.selector) if query.selector else None
        self._state = state

    def passes_live(self, workload: Workload) -> bool:
        if not (self.namespace or self.fields or self._selector):  # as squeue asks, of thousands
            return True
        queue = None
        if "queue" in self.fields:
            queue = leaf_name(self._state, workload) or workload.queue
        spec = workload.spec
        return self._passes(
            workload.subject, spec.labels, owner=spec.owner, phase=workload.phase, queue=queue
        )

    def passes_ended(self, ended: EndedWorkload) -> bool:
        return ended.ended_ms >= (self.since_ms or 0) and self._passes(
            ended.subject, ended.labels, owner=ended.owner, phase=ended.phase, queue=ended.queue
        )

    def _passes(self, subject: str, labels: dict[str, str] | None, **values: str | None) -> bool:
        return (
            self.namespace in (None, subject.partition("/")[0])
            and (not self.fields or all(values[key] in each for key, each in self.fields.items()))
            and (self._selector is None or self._selector.matches(labels or {}))
        )


async def answer_workloads(
    view: View, who: Who, query: WorkloadsQuery, only: int | None = None
) -> bytes:
    """`only` is the id of the one workload that the asker may see."""
    state, now_ms = await view.moment(query.at)
    ids = await _ids_named(view, state, who, query) if query.names or query.ids else None
    if only is not None:
        ids = {only} if ids is None else ids & {only}
    wanted = _Filter(state, who, query)
    enough = min(query.limit or limits.PAGE_ITEMS, limits.PAGE_ITEMS) + 1

    # Up to the next await, the state stands still at this position.
    position = state.position
    candidates = sorted(id for id in (state.workloads if ids is None else ids) if id > query.after)
    present = (state.workloads[id] for id in candidates if id in state.workloads)
    live = list(islice(filter(wanted.passes_live, present), enough))
    if query.rows:
        rows = live_rows(state, now_ms, who.scope(None), live)
    else:
        documents = Documents(state, now_ms, who.scope(None))
        found = [(each.id, documents.workload(each)) for each in live]
    gone = None if ids is None else [id for id in candidates if id not in state.workloads]
    strays = Counter(pod.workload_id for pod in state.agenda.strays.values())

    ended: list[EndedWorkload] = []
    wants_past = query.all or query.since_ms is not None or _OUTCOMES.intersection(query.phases)
    if gone or (ids is None and wants_past):
        async for step in _endings(view, position, query.after, gone, wanted):
            ended += filter(wanted.passes_ended, step)
            if len(ended) >= enough:
                break
    if query.rows:
        rows += await ended_rows(await view.database(), position, ended) if ended else []
        return page_of_rows(position, rows, enough - 1)
    past = [(each.id, ended_status(each) | {"podCount": strays[each.id]}) for each in ended]
    return PageWriter(position, enough - 1).fill(merge(found, past, key=itemgetter(0)))


async def _endings(
    view: View, position: int, after: int, ids: list[int] | None, wanted: _Filter
) -> AsyncIterator[list[EndedWorkload]]:
    database, size = await view.database(), limits.PAGE_ITEMS + 1
    if ids is not None:
        for start in range(0, len(ids), size):
            yield await ended_among(database, ids[start : start + size], position)
        return
    begun = 0 if wanted.since_ms is None else await position_at(database, wanted.since_ms - 1)
    if begun:
        after = max(after, await last_id_before_endings(database, begun))
    positions = range(begun + 1, position + 1)
    while step := await ended_after(
        database, after, positions, size, wanted.namespace, wanted.fields
    ):
        yield step
        after = step[-1].id


async def _ids_named(view: View, state: Cluster, who: Who, query: WorkloadsQuery) -> set[int]:
    """The workloads that names and ids stand for. Only what is not live needs the history."""
    subjects = {"/".join(who.resolve(name, query.namespace)) for name in query.names}
    live = set() if query.all else {s for s in subjects if state.names.get(s) in state.workloads}
    subjects -= live
    ids = {state.names[subject] for subject in live}
    ids.update(id for id in query.ids if id in state.workloads)
    numbers = set(query.ids) - ids
    if subjects or numbers:
        position, database = state.position, await view.database()
        bearers = await find_bearers(database, subjects, position)
        if not query.all:
            bearers = list({bearer.subject: bearer for bearer in bearers}.values())
        ids.update(_members([*bearers, *await find_by_ids(database, numbers, position)]))
    return ids


def _members(bearers: Iterable[Bearer]) -> Iterable[int]:
    for bearer in bearers:
        yield from range(bearer.id + 1, bearer.last_id + 1) or [bearer.id]
