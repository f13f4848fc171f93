"""The feed: a namespace's facts as they are committed, on plain NATS.

`Rota-Previous` is the position of that namespace's message before this one. Plain NATS may drop a
message, and each instance of api sends its own copy, so a reader goes by the positions.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from nats import errors
from nats.aio.msg import Msg

from ..errors import TimedOut, Unreachable
from ..plain_json import from_json
from .cancels import cancellable
from .connection import Bus
from .queries import WireQuery, ask, ask_pages

if TYPE_CHECKING:
    from ..queries import Batch

# Only a later message shows that one was dropped, so a long silence is checked by a query.
_SILENCE_S = 5.0
_UNREAD_MESSAGES = 1_024  # a slower reader gets the rest from the history


async def publish_feed(bus: Bus, namespace: str, position: int, previous: int, body: bytes) -> None:
    headers = {"Rota-Position": str(position), "Rota-Previous": str(previous)}
    with cancellable(), suppress(errors.OutboundBufferLimitError):  # in an outage
        await bus.nats.publish(bus.subjects.feed(namespace), body, headers=headers)


class Feed:
    """Gives each `Batch` after `position` once and in order, and outlasts restarts of api."""

    def __init__(self, bus: Bus) -> None:
        self.position = 0
        self._bus = bus
        self._unread: asyncio.Queue[tuple[int, int, bytes]] = asyncio.Queue()
        self._heard = 0  # the latest position of a message that was let go
        self._unsure = False

    async def __aiter__(self) -> AsyncIterator[Batch]:
        while True:
            if self._unsure:
                with suppress(Unreachable, TimedOut):
                    async for batch in self._missed():
                        yield batch
            try:
                async with asyncio.timeout(_SILENCE_S):
                    position, previous, body = await self._unread.get()
            except TimeoutError:
                self._unsure = True
                continue
            if previous > self.position:
                self._heard, self._unsure = max(self._heard, position), True
            elif position > self.position:
                self.position = position
                yield {"position": position, "facts": from_json(body)}

    async def _missed(self) -> AsyncIterator[Batch]:
        query = WireQuery("history", {"after": self.position, "position": self._heard})
        async for page in ask_pages(self._bus, query):
            for batch in page["items"]:
                self.position = batch["position"]
                yield batch
        self.position, self._unsure = max(self.position, page["position"]), False

    async def _receive(self, message: Msg) -> None:
        headers = message.headers or {}
        if "Rota-Position" in headers:  # anything else is not api's
            if self._unread.qsize() >= _UNREAD_MESSAGES:
                self._unread.get_nowait()
            position, previous = int(headers["Rota-Position"]), int(headers["Rota-Previous"])
            self._unread.put_nowait((position, previous, message.data))


@asynccontextmanager
async def open_feed(bus: Bus, after: int | None = None) -> AsyncIterator[Feed]:
    """The asker's feed from a position on, or from now: nothing later than this call is missed."""
    feed = Feed(bus)
    subject = bus.subjects.feed(bus.connection.namespace)
    with cancellable():
        subscription = await bus.nats.subscribe(subject, cb=feed._receive)
    try:
        if after is None:
            feed.position = (await ask(bus, "head", WireQuery("head", {})))["position"]
        else:
            feed.position, feed._unsure = after, True
        yield feed
    finally:
        with suppress(errors.Error):
            await subscription.unsubscribe()
