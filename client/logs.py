"""Reading the output of a workload's pods, from whichever nodes ran them."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from ..events.bus.queries import ask
from ..events.errors import Invalid, Refused, TimedOut, Unreachable, first_cause
from ..events.output import Chunk, LogsQuery
from .client import Client
from .facts import Fact
from .jobs import Job

_RETRY_S = 0.5


@dataclass(frozen=True, slots=True)
class Piece:
    """Some bytes of a pod's stdout and stderr. A pod's last piece is empty."""

    pod: str  # SET.INDEX
    attempt: int
    alone: bool  # no other pod of its attempt is being read
    skipped: int  # the bytes just before these that the node no longer keeps
    data: bytes


async def read_output(
    client: Client,
    name: str,
    take: Callable[[Piece], None],
    *,
    pod: str | None = None,
    attempt: int | None = None,
    follow: bool = False,
) -> None:
    """Hand `take` what one attempt has written, by default the latest.

    `pod` is an index, a pod set's name, or SET.INDEX. To `follow` is to go on until the attempt
    that was named is over, or else the workload. If a node has no output to give, the others'
    is read before that is raised.
    """
    jobs = await client.jobs(name)
    if not jobs:
        raise Refused("NotFound", f"there is no workload {name}")
    if len(jobs) > 1:
        raise Invalid(f"{name} is an array: name one of its workloads, such as {jobs[0]}")
    reader = _Reader(client, jobs[0], take, pod, attempt, follow)
    try:
        await reader.read()
    except ExceptionGroup as errors:
        raise first_cause(errors) from None
    if refusal := reader.shortfall():
        raise refusal


class _Reader:
    def __init__(
        self,
        client: Client,
        job: Job,
        take: Callable[[Piece], None],
        pod: str | None,
        attempt: int | None,
        follow: bool,
    ) -> None:
        self._client = client
        self._job = job
        self._take = take
        self._pod = pod
        self._attempt = attempt
        self._follow = follow

        self._position = 0
        self._latest_attempt = 0
        self._offered: dict[str, bool] = {}  # each pod of the attempts read, and if it was chosen
        self._released: set[int] = set()
        self._over = False
        self._missing: Refused | None = None
        self._tasks = asyncio.TaskGroup()
        self._copies: list[asyncio.Task[None]] = []

    async def read(self) -> None:
        id = self._job.id
        self._position = await self._client.head()
        types = ["admitted", "released", "requeued", "ended"]
        past = await self._client.history(workload=id, through=self._position, types=types)
        past = [fact for fact in past if fact.data["id"] == id]
        self._latest_attempt = max((fact.data.get("attempt", 0) for fact in past), default=0)
        async with self._tasks:
            for fact in past:
                await self._observe(fact)
            if not self._follow or self._over:
                return
            async with aclosing(self._client.watch(after=self._position)) as facts:
                while not self._over:
                    fact = await anext(facts)
                    if fact.subject == str(self._job) and fact.data.get("id") == id:
                        self._position = fact.position
                        await self._observe(fact)

    def shortfall(self) -> Refused | None:
        if self._missing or any(self._offered.values()):
            return self._missing
        if not self._latest_attempt:
            why = "has no output: it has not been admitted"
        elif self._attempt and self._attempt > self._latest_attempt:
            why = f"has no attempt {self._attempt}; its latest is {self._latest_attempt}"
        elif not self._offered:
            why = "has no output here: its frontend runs it"
        else:
            why = f"has no pod {self._pod}; it has {', '.join(list(self._offered)[:8])}"
        return Refused("NoOutput", f"{self._job} {why}")

    async def _observe(self, fact: Fact) -> None:
        match fact.type.removeprefix("rota.workload."):
            case "admitted":
                self._admit(fact)
            case "released":
                self._released.update(fact.data["pods"])
            case "requeued":
                self._over = self._attempt is not None and bool(self._offered)
                if self._copies:
                    await asyncio.wait(self._copies)  # so that attempts do not mix
                self._copies = []
            case "ended":
                self._over = True

    def _admit(self, fact: Fact) -> None:
        attempt = fact.data["attempt"]
        self._latest_attempt = max(self._latest_attempt, attempt)
        for pod in fact.data["pods"]:
            has_output = pod["node"] or pod.get("remote")
            if has_output and attempt == (self._attempt or self._latest_attempt):
                pod_set, index = pod["podSet"], str(pod.get("index", 0))
                label = f"{pod_set}.{index}"
                self._offered[label] = self._pod in (None, pod_set, index, label)
                if self._offered[label]:
                    before = [] if self._follow else self._copies[-1:]
                    copy = self._copy(pod["id"], label, attempt, before)
                    self._copies.append(self._tasks.create_task(copy))

    async def _copy(
        self, pod: int, label: str, attempt: int, before: list[asyncio.Task[None]]
    ) -> None:
        if before:
            await asyncio.wait(before)
        offset, end = 0, None
        while chunk := await self._ask(pod, offset):
            if data := chunk.data:
                skipped = max(0, chunk.offset - offset)
                self._take(Piece(label, attempt, len(self._copies) == 1, skipped, data))
            offset = chunk.offset + len(data)
            if chunk.final or not self._follow:  # then a busy pod must not keep this going
                end = min(chunk.size, end or chunk.size)
                if offset >= end:
                    break
        self._take(Piece(label, attempt, len(self._copies) == 1, 0, b""))

    async def _ask(self, pod: int, offset: int) -> Chunk | None:
        query = LogsQuery(
            position=self._position,
            workload=self._job.id,
            pod=pod,
            offset=offset,
            wait=self._follow,
        )
        while True:
            patient = self._follow and pod not in self._released
            try:
                return Chunk.parse(await ask(self._client.bus, query.what, query))
            except (TimedOut, Unreachable):
                if not patient:
                    raise
            except Refused as refusal:
                if refusal.reason not in ("NodeDown", "NoOutput"):
                    raise
                if not (patient and refusal.reason == "NodeDown"):
                    self._missing = self._missing or refusal
                    return None
            await asyncio.sleep(_RETRY_S)  # an agent or api is restarting
