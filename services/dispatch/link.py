"""A dispatcher's line to one cluster: it reads what has changed there, and outlasts any outage."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, NoReturn

from nats.errors import Error as NatsError

from ...client import Client, Fact, connect
from ...client.facts import facts_of
from ...events import limits
from ...events.bus.cancels import cancellable
from ...events.bus.jetstream import Declined, Unanswered
from ...events.bus.log import Log
from ...events.bus.queries import WireQuery, ask_all
from ...events.bus.settings import Connection
from ...events.errors import RotaError, first_cause
from ...events.queries import Document

_RECONNECT_S = 0.5
_GATHER_S = 0.02  # between reads, so that under load each serves many workloads

Act = Callable[[Client], Awaitable[object]]

log = logging.getLogger(__name__)


class Link(ABC):
    def __init__(self, name: str, connection: Connection, beat_s: float) -> None:
        self.name = name
        self.client: Client | None = None
        self._connection = replace(connection, scope=None)  # it reads every namespace
        self._beat_s = beat_s
        self._tasks = asyncio.TaskGroup()
        self._trouble: str | None = "not yet reached"
        self._followed: set[int] = set()
        self._changed: set[int] = set()
        self._heard = 0  # the position up to which changes have been noted
        self._bell = asyncio.Event()
        self._outbox: asyncio.Queue[Act] = asyncio.Queue()

    @abstractmethod
    async def begin(self, client: Client, position: int) -> list[Document]:
        """The workloads that concern the dispatcher, as of that position or later."""

    @abstractmethod
    def concerns(self, fact: Fact) -> bool:
        """Of a fact whose workload is not followed yet."""

    @abstractmethod
    def take(self, read: dict[int, Document | None], began_s: float) -> set[int]:
        """Gives those that are to be followed further."""

    def ring(self, *ids: int) -> None:
        """Read soon, and those workloads whether or not they have changed."""
        self._changed.update(ids)
        self._bell.set()

    def send(self, act: Act) -> None:
        """Without waiting. A step that fails is decided on again."""
        if self.client:
            self._outbox.put_nowait(act)

    def check_trouble(self, error: BaseException) -> None:
        """Raises it if waiting cannot help."""
        if str(error) != self._trouble:
            log.warning("%s: %s", self.name, error)
        self._trouble = str(error)

    async def run(self) -> NoReturn:
        while True:
            try:
                with cancellable():  # a task group forgets a cancellation that meets an error
                    async with connect(self._connection) as client:
                        await self._serve(client)
            except* (RotaError, NatsError, Declined, Unanswered) as errors:
                trouble = first_cause(errors)
            self.check_trouble(trouble)
            await asyncio.sleep(_RECONNECT_S)

    async def _serve(self, client: Client) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._heard = await Log(client.bus).head()
            self._changed |= self._followed
            self._changed |= {status["id"] for status in await self.begin(client, self._heard)}
            self._tasks.create_task(self._listen(client))
            self._outbox = asyncio.Queue()
            self._tasks.create_task(self._carry_out(client))
            self.client = client
            try:
                while True:
                    await self._read(client)
                    await asyncio.sleep(_GATHER_S)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._beat_s):
                            await self._bell.wait()
            finally:
                self.client = None

    async def _carry_out(self, client: Client) -> NoReturn:
        """Only a task of the group may add to it, since one that has just failed takes no more."""

        async def attempt(act: Act) -> None:
            try:
                await act(client)
            except RotaError as error:
                log.debug("%s: %s", self.name, error)

        while True:
            self._tasks.create_task(attempt(await self._outbox.get()))

    async def _listen(self, client: Client) -> None:
        async for fact in client.watch(after=self._heard):
            if fact.position > self._heard:
                self._note(fact)
                self._heard = fact.position if fact.last else self._heard

    def _note(self, fact: Fact) -> None:
        id = fact.data.get("id")
        if id in self._followed or id in self._changed or self.concerns(fact):
            self.ring(fact.data["id"])

    async def _read(self, client: Client) -> None:
        """From the stream's own head, since an api and its feed may be far behind that."""
        self._bell.clear()
        began_s, head = monotonic(), await Log(client.bus).head()
        if head > self._heard:
            for batch in await ask(client, "history", head, after=self._heard, through=head):
                for fact in facts_of(batch):
                    self._note(fact)
        self._heard = max(self._heard, head)
        ids, self._changed = sorted(self._changed), set()
        self._followed.update(ids)
        read: dict[int, Document | None] = dict.fromkeys(ids)
        for start in range(0, len(ids), limits.NAMES_PER_QUERY):
            some = ids[start : start + limits.NAMES_PER_QUERY]
            found = await ask(client, "workloads", self._heard, ids=some)
            read |= {status["id"]: status for status in found}
        if not ids:
            await ask(client, "head", head)  # NATS alone answering is no sign of life
        kept = self.take(read, began_s)
        self._followed -= read.keys() - kept
        self._followed |= kept
        if self._trouble:
            log.info("%s is in touch", self.name)
            self._trouble = None


async def ask(client: Client, what: str, position: int, **keys: object) -> list[Any]:
    """The items of a query, as of that position or later."""
    return await ask_all(client.bus, WireQuery(what, keys | {"position": position}))
