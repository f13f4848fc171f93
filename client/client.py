"""The async client. It leaves checking to the cluster, and so starts without loading the models."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from ..events.bus.connection import Bus, open_bus
from ..events.bus.feed import open_feed
from ..events.bus.settings import Connection
from ..events.errors import Invalid, Refused
from ..events.plain_json import to_json
from .checks import Allotment, follow, open_allotments
from .facts import Fact, Outcome, facts_of
from .jobs import Job
from .session import Session, is_for_a_client

if TYPE_CHECKING:
    from ..events.facts import Verdict
    from ..events.queries import Document
    from ..events.signals import Audience
    from ..events.used import Used
    from .job_session import JobSession

_KINDS = ("workloads", "queues", "localqueues", "nodes", "windows", "config")
_IN_NAMESPACES = ("workloads", "localqueues")
ENDED = ("Succeeded", "Failed", "Cancelled")


@asynccontextmanager
async def connect(connection: Connection | None = None, **settings: Any) -> AsyncIterator[Client]:
    """Find the cluster as the command line does: `settings`, ROTA_* variables, then ROTA_HOME.

    Inside a job that has no other credentials, the job's own serve for what concerns it.
    """
    if connection and settings:
        raise TypeError("give a connection or settings, not both")
    async with open_session(connection or Connection.resolve(**settings)) as session:
        yield Client(session)


@asynccontextmanager
async def open_session(connection: Connection) -> AsyncIterator[Session | JobSession]:
    """A job that inherits ROTA_URL does not inherit the password, so NATS may turn it down."""
    async with AsyncExitStack() as stack:
        session: Session | JobSession
        try:
            session = Session(await stack.enter_async_context(open_bus(connection, name="client")))
        except Refused:
            if not connection.job:
                raise
            from . import job_session

            session = job_session.JobSession(connection)
        stack.push_async_callback(session.close)
        yield session


class Client:
    """Each request returns once its answer is in the log, and raises Refused if that is no.

    Requests made at the same time travel together. Keys are a manifest's, in camelCase or
    snake_case. Those that change a workload return False if there was nothing to change,
    as when they give an `id` or an `attempt` that is no longer the current one.
    """

    def __init__(self, session: Session | JobSession) -> None:
        self._session = session

    @property
    def bus(self) -> Bus:
        return self._session.bus

    async def submit(
        self,
        workload: Mapping[str, Any] | None = None,
        /,
        *,
        request_id: str | None = None,
        **keys: Any,
    ) -> Job:
        """A `request_id` that has been used before gives the job that it queued then.

        If it was used for another workload, that is refused as a `Conflict`.
        """
        data = self._scoped({**(workload or {}), **_wire_keys(keys)})
        answer = await self._session.request("workload.submit", data, request_id)
        if answer.progress:
            return self._job_queued_by(answer.fact)
        return await self._job_of_repeat(answer.fact)

    async def submit_all(self, workloads: Iterable[Mapping[str, Any]]) -> list[Job | Refused]:
        """In order, so that one may come `after` another. A refusal takes its workload's place."""

        async def submit(workload: Mapping[str, Any]) -> Job | Refused:
            try:
                return await self.submit(workload)
            except Refused as refusal:
                return refusal

        workloads = [dict(workload) for workload in workloads]
        to_json(workloads)  # so that none is sent if one cannot be
        return await asyncio.gather(*map(submit, workloads))

    async def update(self, /, name: str, **changes: Any) -> bool:
        """Change any of `queue`, `priority`, `time_limit`, `held` and `counts`."""
        return await self._change("update", name, changes)

    async def hold(self, name: str, *, id: int | None = None) -> bool:
        return await self.update(name, id=id, held=True)

    async def release(self, name: str, *, id: int | None = None) -> bool:
        return await self.update(name, id=id, held=False)

    async def cancel(self, name: str, *, id: int | None = None, attempt: int | None = None) -> bool:
        return await self._change("cancel", name, {"id": id, "attempt": attempt})

    async def requeue(
        self,
        name: str,
        *,
        id: int | None = None,
        attempt: int | None = None,
        lost: str | None = None,
    ) -> bool:
        """With `lost`, an admin says why the attempt is given up, as if with its node."""
        return await self._change("requeue", name, {"id": id, "attempt": attempt, "lost": lost})

    async def signal(
        self, name: str, signal: int | str, *, id: int | None = None, to: Audience = "all"
    ) -> bool:
        """To `all` of a running workload's processes, each pod's `main` one, or its `tasks`.

        False if it has none. The log does not record it.
        """
        from ..events.signals import signal_name

        target = {"name": name, "id": id}
        keys = {"id": os.urandom(12).hex(), "signal": signal_name(signal), "to": to}
        target = target if "/" in name else self._scoped(target)
        return bool((await self._session.query("signal", target=target, **keys))[0]["pods"])

    async def start(
        self,
        name: str,
        *,
        id: int | None = None,
        attempt: int | None = None,
        pods: list[int] | None = None,
    ) -> bool:
        """For a frontend that runs pods itself: those pods, or all, now run."""
        return await self._change("start", name, {"id": id, "attempt": attempt, "pods": pods})

    async def finish(
        self,
        name: str,
        *,
        exit_code: int = 0,
        message: str | None = None,
        id: int | None = None,
        attempt: int | None = None,
        pods: list[int] | None = None,
        lost: bool = False,
        used: Used | None = None,
    ) -> bool:
        """For a frontend that runs pods itself: those pods, or all, have exited or are `lost`."""
        which = {"id": id, "attempt": attempt, "pods": pods}
        report = {"exit_code": exit_code, "message": message, "lost": lost or None, "used": used}
        return await self._change("finish", name, which | report)

    async def check(
        self,
        check: str,
        name: str,
        answer: Verdict,
        *,
        message: str | None = None,
        after: str | None = None,
        id: int | None = None,
        allotment: int | None = None,
    ) -> bool:
        """Answer a workload's check. A retry pauses for `after`, such as `1m`, or backs off."""
        said = {"check": check, "answer": answer, "message": message, "after": after}
        return await self._change("check", name, said | {"id": id, "allotment": allotment})

    async def answer(
        self,
        allotment: Allotment,
        answer: Verdict,
        *,
        message: str | None = None,
        after: str | None = None,
    ) -> bool:
        """As `check`, for that allotment alone: False if it has closed, or is ready already."""
        check, name, id, number = (
            allotment.check,
            allotment.workload,
            allotment.id,
            allotment.number,
        )
        return await self.check(
            check, name, answer, message=message, after=after, id=id, allotment=number
        )

    async def allotments(self, check: str) -> list[Allotment]:
        """The open ones that have this check, answered or not."""
        return await open_allotments(self._session, check)

    def follow_check(self, check: str) -> AsyncGenerator[Allotment, None]:
        """The open allotments that have this check, and then each new one, for ever.

        Each comes once more, with `closed`, when it is over. So a controller needs no state.
        """
        return follow(self._session, check)

    async def apply(self, manifests: Iterable[Mapping[str, Any]]) -> Fact:
        """All of them or none. The answer is `config.applied`, or `request.ignored`."""
        return (await self._session.request("config.apply", {"manifests": list(manifests)})).fact

    async def delete(self, manifests: Iterable[Mapping[str, Any]]) -> Fact:
        """Each needs only its `kind` and `name`."""
        return (await self._session.request("config.delete", {"manifests": list(manifests)})).fact

    async def get(self, /, kind: str, *names: str, **filters: Any) -> list[Document]:
        """Status documents of `workloads`, `queues`, `localqueues`, `nodes`, `windows` or `config`.

        They are never older than what this client has been told, unless `at` asks for the past.
        """
        if kind not in _KINDS:
            raise Invalid(f"{kind!r} is not one of {', '.join(_KINDS)}")
        if kind in _IN_NAMESPACES:
            filters = self._scoped(filters)
        return await self._session.query(kind, names=list(names), **filters)

    async def jobs(self, *names: str, **filters: Any) -> list[Job]:
        """A job for each workload that `get` finds."""
        session = self._session
        await session.listen()
        before = session.position
        jobs, followed = [], {}
        for document in await self.get("workloads", *names, **filters):
            id, reference = document["id"], f"{document['namespace']}/{document['name']}"
            progress = followed[id] = session.follow(id)
            if document["phase"] in ENDED:
                progress.outcome = Outcome.read(document)
            jobs.append(Job(session, reference, id, progress, knows_past=False))
        if session.position > before:  # the feed moved on before these were followed
            for fact in await self.history(after=before, types=["ended"]):
                if fact.data["id"] in followed:
                    followed[fact.data["id"]].observe(fact)
        return jobs

    async def job(self, name: str) -> Job:
        """The latest workload of that name."""
        jobs = await self.jobs(name)
        if not jobs:
            raise Refused("NotFound", f"there is no workload {name}")
        if len(jobs) > 1 or jobs[0].name.startswith(f"{name.rpartition('/')[2]}."):
            raise Invalid(f"{name} is an array: jobs() gives its workloads")
        return jobs[0]

    async def explain(self, name: str, *, at: int | str | None = None) -> Document:
        """Why a workload waits, when it should start, and when it was preempted."""
        keys = self._scoped({"workload": name, "at": at})
        documents: list[Document] = await self._session.query("explain", **keys)
        return documents[0]

    async def preview(self, manifests: Iterable[Mapping[str, Any]]) -> Document:
        """What `apply` would do now. It changes nothing, and raises Refused if that would."""
        documents: list[Document] = await self._session.query("preview", manifests=list(manifests))
        return documents[0]

    async def head(self) -> int:
        """The latest position."""
        return await self._session.head(self._session.position)

    async def history(self, /, **filters: Any) -> list[Fact]:
        """Past facts, by `after`, `through`, `since`, `until`, `workload`, `queue`, `user`, `node`
        and `types`."""
        batches = await self._session.query("history", **filters)
        return [fact for batch in batches for fact in facts_of(batch)]

    async def watch(self, after: int | None = None) -> AsyncGenerator[Fact, None]:
        """Each fact after a position, or from the first iteration on, once and in order."""
        if after is not None:  # one from another log would have facts skipped in silence
            await self._session.head(after)
        async with open_feed(self.bus, after) as feed:
            async for batch in feed:
                self._session.position = max(self._session.position, batch["position"])
                for fact in facts_of(batch):
                    yield fact

    async def _change(self, verb: str, name: str, keys: dict[str, Any]) -> bool:
        data = {"name": name, **_wire_keys(keys)}
        answer = await self._session.request(
            f"workload.{verb}", data if "/" in name else self._scoped(data)
        )
        return answer.fact.type != "rota.request.ignored"

    def _scoped(self, keys: dict[str, Any]) -> dict[str, Any]:
        """An admin asks as an admin, and names the namespace in the request."""
        scope = self._session.connection.scope
        return keys | {"namespace": scope} if scope and not keys.get("namespace") else keys

    def _job_queued_by(self, queued: Fact, *, knows_past: bool = True) -> Job:
        id, is_array = queued.data["id"], "indexes" in queued.data
        progress = self._session.follow(id)
        return Job(
            self._session, queued.subject, id, progress, is_array=is_array, knows_past=knows_past
        )

    async def _job_of_repeat(self, repeat: Fact) -> Job:
        first = (repeat.event["asker"], repeat.event["requestid"])
        past = repeat.subject and await self.history(workload=repeat.subject, types=["queued"])
        for queued in past or ():
            asked = (queued.event.get("asker"), queued.event.get("requestid"))
            if asked == first and is_for_a_client(queued.event):
                job = self._job_queued_by(queued, knows_past=False)
                for ended in await self.history(workload=job.id, types=["ended"]):
                    if ended.data["id"] == job.id:
                        self._session.follow(job.id).observe(ended)
                return job
        raise Refused("Duplicate", f"the request {first[1]!r} was made before, and queued nothing")


def _wire_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {_camel_case(key): value for key, value in keys.items() if value is not None}


def _camel_case(key: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), key)
