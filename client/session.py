"""One client's conversation with a cluster: requests go out, and the feed brings the answers."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn
from weakref import WeakValueDictionary

from ..events import limits
from ..events.bus.connection import Bus
from ..events.bus.feed import open_feed
from ..events.bus.queries import WireQuery, ask, ask_all, ask_pages, ask_raw, troubles_of
from ..events.errors import Invalid, Refused, RotaError, TimedOut, Unreachable
from ..events.plain_json import from_json
from ..events.repeats import CLIENT_SOURCE
from .facts import Fact, facts_of
from .outbox import Outbox
from .progress import Progress
from .tracing import current_traceparent

if TYPE_CHECKING:
    from ..events.queries import Page, Query
    from .tasks import Allocation

ANSWER_PATIENCE_S = 30.0
_FIRST_DOUBT_S, _LATER_DOUBTS_S = 1.0, 3.0
_ENVELOPE = {"specversion": "1.0", "source": CLIENT_SOURCE}
_CLOSED = "the connection to the cluster has been closed"


class Answer(NamedTuple):
    fact: Fact
    progress: Progress | None  # of the workload that the request queued


class Session:
    def __init__(self, bus: Bus) -> None:
        self.on_own_fact: Callable[[Fact], None] | None = None  # each answer, or part of one
        self.bus = bus
        self.connection = bus.connection
        self._allocations: list[Allocation] = []
        self.position = 0  # the latest that this client has heard of; no query answers from before
        self._who = f"{bus.connection.namespace}/{bus.connection.principal}"
        self._outbox = Outbox(bus, self._on_sent)
        self._unanswered: dict[str, asyncio.Future[Answer]] = {}
        self._answer_count = 0
        self._asked = asyncio.Event()
        self._followed: WeakValueDictionary[int, Progress] = WeakValueDictionary()
        self._task: asyncio.Task[None] | None = None
        self._listening = asyncio.Event()
        self._failure: RotaError | None = None
        self._closed = False

    async def request(self, type: str, data: object, id: str | None = None) -> Answer:
        """Raises Refused if the answer is a rejection."""
        id = os.urandom(12).hex() if id is None else id
        if not 0 < len(id) <= limits.REQUEST_ID_LENGTH:
            raise Invalid(f"a request's id has 1 to {limits.REQUEST_ID_LENGTH} characters")
        if self.bus.connection.role == "auditor":  # the server would say so only by silence
            raise Refused("Forbidden", "an auditor can only read")
        await self.listen()
        if id not in self._unanswered:
            event = {**_ENVELOPE, "id": id, "type": f"rota.{type}", "data": data}
            if type == "workload.submit" and (traceparent := current_traceparent()):
                event["traceparent"] = traceparent
            self._outbox.put(event)
            self._unanswered[id] = asyncio.get_running_loop().create_future()
            self._asked.set()
        answer = await asyncio.shield(self._unanswered[id])
        if answer.fact.type == "rota.request.rejected":
            raise Refused(answer.fact.data["reason"], answer.fact.data["message"])
        return answer

    async def query(self, what: str, /, **keys: object) -> list[Any]:
        given = {key: value for key, value in keys.items() if value is not None}
        return await ask_all(self.bus, WireQuery(what, given | {"position": self.position}))

    def pages(self, query: "Query") -> AsyncIterator["Page"]:
        return ask_pages(self.bus, query)

    async def head(self, at_least: int) -> int:
        page = await ask(self.bus, "head", WireQuery("head", {"position": at_least}))
        return int(page["position"])

    async def enter(self, id: int) -> "Allocation":
        from .tasks import Allocation

        (document,) = await self.query("pods", workload=id)
        self._allocations = [each for each in self._allocations if not each.is_closed]
        self._allocations.append(Allocation(self._call, document))
        return self._allocations[-1]

    async def _call(self, what: str, keys: dict[str, Any], wait_s: float) -> Any:
        if self._closed:
            raise Refused("Closed", _CLOSED)
        query = WireQuery(what, keys | {"position": self.position})
        return from_json(await ask_raw(self.bus, what, query, wait_s=wait_s))

    async def listen(self) -> None:
        """From its return on, no fact is missed. A client that only queries never needs to."""
        if self._closed:
            raise Unreachable(_CLOSED)
        if not self._task or self._task.done():  # an outage fails those who wait, not the client
            self._failure = None
            self._listening.clear()
            self._task = asyncio.create_task(self._converse())
        await self._listening.wait()
        if self._failure:
            raise self._failure

    def follow(self, id: int) -> Progress:
        """Kept up to date for as long as someone holds it."""
        return self._followed.setdefault(id, Progress())

    async def close(self) -> None:
        await asyncio.gather(*(allocation.close() for allocation in self._allocations))
        self._closed = True
        self._fail(Unreachable(_CLOSED))
        if self._task:
            await _stop(self._task)

    async def _converse(self) -> None:
        sending = asyncio.create_task(self._outbox.run())
        doubting = asyncio.create_task(self._ask_after_silence())
        try:
            async with open_feed(self.bus) as feed:
                self.position = max(self.position, feed.position)
                self._listening.set()
                async for batch in feed:
                    self.position = max(self.position, batch["position"])
                    for fact in facts_of(batch):
                        self._deliver(fact)
        except RotaError as error:
            self._fail(error)
        finally:
            await _stop(sending)
            await _stop(doubting)

    async def _ask_after_silence(self) -> NoReturn:
        """Waiting mends an outage, but not a disk, so that is said at once."""
        pause_s = _FIRST_DOUBT_S
        while True:
            await self._asked.wait()
            answer_count = self._answer_count
            await asyncio.sleep(pause_s)
            pause_s, ids = _FIRST_DOUBT_S, list(self._unanswered)
            if not ids:
                self._asked.clear()
            elif answer_count == self._answer_count:
                pause_s = _LATER_DOUBTS_S
                with suppress(RotaError):
                    troubles = troubles_of(await ask_all(self.bus, WireQuery("services", {})))
                    if troubles and answer_count == self._answer_count:
                        outlook = "the request may yet take effect, once that is mended"
                        self._give_up(ids, TimedOut(f"{troubles[0]}; {outlook}"))

    def _deliver(self, fact: Fact) -> None:
        event = fact.event
        if progress := self._followed.get(event["data"].get("id")):
            progress.observe(fact)
        if event.get("asker") != self._who or not is_for_a_client(event):
            return
        id = event.get("requestid")
        if id is None or id in self._unanswered:  # with no id, it is a part of a long answer
            self._answer_count += 1
            if self.on_own_fact:
                self.on_own_fact(fact)
            if id:
                self._answer(id, fact)

    def _answer(self, id: str, fact: Fact) -> None:
        kind, data = fact.type, fact.data
        if kind == "rota.request.rejected" and self._outbox.send_again(id, data.get("crowded")):
            return
        self._outbox.forget(id)
        # Followed from here, because its admission may be the very next fact.
        progress = self.follow(data["id"]) if kind == "rota.workload.queued" else None
        self._unanswered.pop(id).set_result(Answer(fact, progress))

    def _on_sent(self, ids: list[str], failure: RotaError | None) -> None:
        if failure:
            self._give_up(ids, failure)
        else:
            loop = asyncio.get_running_loop()
            loop.call_later(ANSWER_PATIENCE_S, self._on_silence, ids, self._answer_count)

    def _on_silence(self, ids: list[str], answer_count: int) -> None:
        ids = [id for id in ids if id in self._unanswered]
        if ids and answer_count < self._answer_count:  # a backlog, which is moving
            self._on_sent(ids, None)
            return
        message = (
            f"no answer in {ANSWER_PATIENCE_S:g}s: the request is stored, "
            "and takes effect when the queue manager is back"
        )
        self._give_up(ids, TimedOut(message))

    def _give_up(self, ids: list[str], error: RotaError) -> None:
        for id in ids:
            self._outbox.forget(id)
            if answer := self._unanswered.pop(id, None):
                answer.set_exception(error)
                answer.exception()  # seen, even if the caller has stopped waiting

    def _fail(self, error: RotaError) -> None:
        self._failure = error
        self._listening.set()
        self._give_up(list(self._unanswered), error)
        for progress in list(self._followed.values()):
            progress.fail(error)
        self._followed.clear()


def is_for_a_client(event: dict[str, Any]) -> bool:
    """Another program of the same principal may use the same ids."""
    return bool(event.get("requestsource", CLIENT_SOURCE) == CLIENT_SOURCE)


async def _stop(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.wait([task])
