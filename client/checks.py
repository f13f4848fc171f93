"""What the controller of an admission check sees."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, cast

from ..events.bus.feed import open_feed
from .facts import facts_of

if TYPE_CHECKING:
    from ..events.queries import Document
    from .job_session import JobSession
    from .session import Session

Closing = Literal["admitted", "unallotted", "ended"]
_CLOSINGS = ("admitted", "unallotted", "ended")


@dataclass(frozen=True, slots=True)
class Allotment:
    """The room that a workload holds while its checks are asked, as one of them sees it."""

    check: str
    workload: str  # namespace/name
    id: int
    number: int  # among that workload's allotments, from 1
    answer: str  # this check's so far: pending or ready
    status: Document  # the workload's, with its `pods` and `podSets`
    closed: Closing | None = None

    @classmethod
    def read(cls, check: str, status: Document) -> Self:
        allotment = status["allotment"]
        answer = next(each["answer"] for each in allotment["checks"] if each["name"] == check)
        workload = f"{status['namespace']}/{status['name']}"
        return cls(check, workload, status["id"], allotment["number"], answer, status)


async def open_allotments(
    session: Session | JobSession, check: str, ids: list[int] | None = None
) -> list[Allotment]:
    found = await session.query("allotments", check=check, ids=ids)
    return [Allotment.read(check, status) for status in found]


async def follow(session: Session | JobSession, check: str) -> AsyncGenerator[Allotment, None]:
    """The feed says when to look. A query may be ahead of it, so each goes by its number."""
    known: dict[int, Allotment] = {}
    async with open_feed(session.bus) as feed:
        session.position = max(session.position, feed.position)
        for allotment in await open_allotments(session, check):
            known[allotment.id] = allotment
            yield allotment
        async for batch in feed:
            session.position = max(session.position, batch["position"])
            new: dict[int, int] = {}
            for fact in facts_of(batch):
                if check not in fact.data.get("checks", ()):
                    continue
                id, number = fact.data["id"], fact.data.get("allotment")
                happened = fact.type.removeprefix("rota.workload.")
                if happened == "allotted" and id not in known:
                    new[id] = fact.data["allotment"]
                elif happened in _CLOSINGS and id in known and number in (None, known[id].number):
                    yield replace(known.pop(id), closed=cast(Closing, happened))
            for allotment in await open_allotments(session, check, list(new)) if new else ():
                if allotment.number == new[allotment.id]:
                    known[allotment.id] = allotment
                    yield allotment
