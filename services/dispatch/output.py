"""A pod of the hub has its output on a worker. The two logs say where."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from ...client import Client, Fact
from ...events.bus.queries import ask
from ...events.errors import Refused
from ...events.output import Chunk, LogsQuery
from .documents import read_choice, read_copy, user_of
from .link import Link
from .records import Place

_REMEMBERED = 1_024
_NOT_YET_S = 0.2


class _Source(NamedTuple):
    place: Place
    pod: int


class Output:
    def __init__(self, check: str, workers: Mapping[str, Link]) -> None:
        self._check = check
        self._workers = workers
        self._sources: dict[tuple[int, int], _Source] = {}  # the oldest first

    async def read(self, hub: Client, query: LogsQuery) -> Chunk | None:
        """None if another dispatcher's check placed it."""
        key = query.workload, query.pod
        if not (source := self._sources.get(key)):
            place, pod = await self._find_copy(hub, query)
            if not place:
                return None
            await self._check_is_copy(hub, query.workload, place)
            facts = await _facts(self._client(place), place.id, "admitted", "ended")
            admissions = [fact for fact in facts if "pods" in fact.data]
            if not admissions:
                await asyncio.sleep(_NOT_YET_S * query.wait)
                return Chunk(offset=query.offset, size=query.offset, final=bool(facts))
            ids = {_role(each): each["id"] for each in admissions[-1].data["pods"]}
            if pod not in ids:
                raise _no_record(place)
            source = self._sources[key] = _Source(place, ids[pod])
            if len(self._sources) > _REMEMBERED:
                del self._sources[next(iter(self._sources))]
        else:
            await self._check_is_copy(hub, query.workload, source.place)
        there = LogsQuery(
            workload=source.place.id, pod=source.pod, offset=query.offset, wait=query.wait
        )
        return Chunk.parse(await ask(self._client(source.place).bus, there.what, there))

    async def _find_copy(
        self, hub: Client, query: LogsQuery
    ) -> tuple[Place | None, tuple[object, object] | None]:
        choice = None
        for fact in await _facts(hub, query.workload, "checked", "admitted"):
            if fact.data.get("check") == self._check and fact.data["answer"] == "ready":
                choice = read_choice(fact.data.get("message"))
            for pod in fact.data.get("pods", ()):
                if pod["id"] == query.pod and choice and self._check in fact.data["checks"]:
                    return choice.place, _role(pod)
        return None, None

    async def _check_is_copy(self, hub: Client, id: int, place: Place) -> None:
        """Output is read as an admin, and a worker that was begun anew gives its ids to others."""
        originals = await hub.get("workloads", ids=[id])
        found = await self._client(place).get("workloads", ids=[place.id])
        copy = read_copy(self._check, place.worker, found[0]) if found else None
        if not (copy and copy.ticket.id == id and copy.ticket.user in map(user_of, originals)):
            raise _no_record(place)

    def _client(self, place: Place) -> Client:
        link = self._workers.get(place.worker)
        if not (link and link.client):
            message = f"the output is on the cluster {place.worker}, which does not answer"
            raise Refused("NodeDown", message)
        return link.client


def _no_record(place: Place) -> Refused:
    return Refused("NoOutput", f"the cluster {place.worker} has no record of it")


async def _facts(client: Client, id: int, *types: str) -> list[Fact]:
    facts = await client.history(workload=id, types=list(types))
    return [fact for fact in facts if fact.data["id"] == id]


def _role(pod: Mapping[str, object]) -> tuple[object, object]:
    return pod["podSet"], pod.get("index", 0)
