"""The `history` query."""

from contextlib import aclosing

from ...events.queries import HistoryQuery, PageWriter, Who
from ...projections.history.database import Database
from ...projections.history.facts import Search, find_facts
from ...projections.history.indexer import topic
from ...projections.history.workloads import Bearer, find_bearers, find_by_ids
from .view import View


async def answer_history(view: View, who: Who, query: HistoryQuery) -> bytes:
    head = view.state.position
    position = head if query.through is None else min(head, query.through)
    database = await view.database()
    search = Search(query.after, position, query.since_ms, query.until_ms, _topics(who, query))
    if query.workload is not None:
        bearers = await _bearers(database, who, query.workload, query.namespace, position)
        search.workloads = [id for each in bearers for id in range(each.id, each.last_id + 1)]
        search.members = [each.id for each in bearers if each.array]
    page = PageWriter(position)
    async with aclosing(find_facts(database, search)) as commits:
        async for found, facts in commits:
            if not page.add(found, b'{"position":%d,"facts":%b}' % (found, facts)):
                break
    return page.finish()


def _topics(who: Who, query: HistoryQuery) -> list[list[str]]:
    # A workload's name has its own namespace, and an admin sees others' requests about it too.
    namespace = who.scope(None if isinstance(query.workload, str) else query.namespace)
    filters = {"namespace": namespace, "user": query.user, "queue": query.queue, "node": query.node}
    topics = [[topic(kind, name)] for kind, name in filters.items() if name]
    if query.types:
        topics.append([topic("type", type) for type in set(query.types)])
    return topics


async def _bearers(
    database: Database, who: Who, workload: int | str, namespace: str | None, position: int
) -> list[Bearer]:
    if isinstance(workload, int):
        return await find_by_ids(database, [workload], position)
    return await find_bearers(database, ["/".join(who.resolve(workload, namespace))], position)
