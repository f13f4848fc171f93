"""The workloads that stand for Jobs and Pods, as rota last showed them."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn, Self

from ...client import Client
from ...events.times import parse_instant
from . import marks
from .objects import KINDS, Json
from .outages import persist

_NAMES_IN_A_QUERY = 500


def _flavors_of(document: Json) -> list[str]:
    return list(dict.fromkeys(document["flavors"].get("main", {}).values()))


@dataclass(frozen=True, slots=True)
class Workload:
    subject: str
    id: int
    attempt: int
    phase: str
    reason: str | None
    message: str | None
    queue: str | None
    labels: dict[str, str]
    resources: dict[str, str]
    pod_count: int
    flavors: tuple[Json, ...]  # their manifests
    has_started: bool  # in this attempt

    @classmethod
    def read(cls, document: Json, flavors: Mapping[str, Json]) -> Self:
        started, admitted = document["startedAt"], document["admittedAt"]
        return cls(
            f"{document['namespace']}/{document['name']}",
            **{key: document[key] for key in ("id", "attempt", "phase", "reason", "message")},
            queue=document["queue"],
            labels=document["labels"],
            resources=document["resources"],
            pod_count=document["podCount"],
            flavors=tuple(flavors[name] for name in _flavors_of(document) if name in flavors),
            has_started=bool(started) and parse_instant(started) >= parse_instant(admitted),
        )

    @property
    def is_live(self) -> bool:
        return self.phase in ("Pending", "Running", "Stopping")

    @property
    def admission(self) -> str:
        return f"{self.id}/{self.attempt}"


class Workloads:
    """One query at a time, so that an older answer never follows a newer one."""

    def __init__(
        self, rota: Client, cluster: str, on_read: Callable[[str, Workload | None], None]
    ) -> None:
        self._rota = rota
        self._cluster = cluster
        self._on_read = on_read
        self._wanted: dict[str, asyncio.Future[None]] = {}
        self._has_work = asyncio.Event()

    def is_ours(self, workload: Json) -> bool:
        """By a status document, or the data of a `queued` fact."""
        labels = workload.get("labels") or {}
        return (
            workload["owner"].startswith(marks.OWNER_PREFIX)
            and labels.get(marks.CLUSTER) == self._cluster
            and labels.get(marks.KIND) in KINDS
            and labels.keys() >= {marks.NAME, marks.UID, marks.ASK}
        )

    async def read_all_live(self) -> None:
        for workload in await self._query(selector=f"{marks.CLUSTER}={self._cluster}"):
            self._on_read(workload.subject, workload)

    def read(self, subject: str) -> asyncio.Future[None]:
        """The latest workload of that name, ended or not. Reads at one time share a query."""
        if subject not in self._wanted:
            self._wanted[subject] = asyncio.get_running_loop().create_future()
            self._has_work.set()
        return self._wanted[subject]

    async def run(self) -> NoReturn:
        while True:
            await self._has_work.wait()
            subjects = list(islice(self._wanted, _NAMES_IN_A_QUERY))
            waiters = [self._wanted.pop(subject) for subject in subjects]
            if not self._wanted:
                self._has_work.clear()
            found = {each.subject: each for each in await self._query(*subjects)}
            for subject, waiter in zip(subjects, waiters, strict=True):
                self._on_read(subject, found.get(subject))
                if not waiter.done():
                    waiter.set_result(None)

    async def _query(self, *subjects: str, **filters: str) -> list[Workload]:
        """The flavors are read second, so that none is older than an admission to it."""
        documents = await persist(lambda: self._rota.get("workloads", *subjects, **filters))
        documents = list(filter(self.is_ours, documents))
        names = {name for each in documents for name in _flavors_of(each)}
        config = await persist(lambda: self._rota.get("config", *names)) if names else []
        flavors = {each["name"]: each for each in config if each["kind"] == "Flavor"}
        return [Workload.read(each, flavors) for each in documents]
