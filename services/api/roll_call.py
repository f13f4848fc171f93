"""The `services` query: which instances answer, how far each has read, and what ails it."""

import asyncio
from contextlib import suppress

from nats.aio.msg import Msg
from pydantic_core import from_json

from ...events.bus.connection import Bus
from ...events.bus.log import Log
from ...events.bus.store import StoreProbe
from ...events.clock import wall_clock_ms
from ...events.errors import Refused
from ...events.queries import Document, PageWriter
from ...events.subjects import WRITERS
from ..runtime.presence import trouble_keys

_SERVICES = frozenset([*WRITERS, "api"])
_PATIENCE_S = 1.0  # for a service of which no instance has answered
_STRAGGLERS_S = 0.1  # for standbys, since nobody knows how many there are


class RollCall:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._store = StoreProbe(bus)

    async def instances(self) -> list[Document]:
        """An idle decider cannot know that the store has failed, so api tries it and says."""
        present, trouble = await asyncio.gather(call_the_roll(self._bus), self._store.trouble())
        return [
            each | trouble_keys(trouble) if each["service"] == "api" else each for each in present
        ]

    async def answer(self) -> bytes:
        present = await self.instances()
        return PageWriter(await Log(self._bus).head()).fill(enumerate(present))


async def call_the_roll(bus: Bus) -> list[Document]:
    present: list[Document] = []
    complete, asked_ms = asyncio.Event(), wall_clock_ms()

    async def hear(reply: Msg) -> None:
        if reply.data:
            present.append(instance := from_json(reply.data))
            if time_ms := instance.pop("timeMs", None):  # it answered between the ping and now
                instance["aheadMs"] = time_ms - min(max(time_ms, asked_ms), wall_clock_ms())
        # An empty reply is the server's, to say that nobody listens.
        if not reply.data or _SERVICES.issubset(each["service"] for each in present):
            complete.set()

    inbox = bus.nats.new_inbox()
    subscription = await bus.nats.subscribe(inbox, cb=hear)
    try:
        await bus.nats.publish(bus.subjects.ping, reply=inbox)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_S):
                await complete.wait()
        await asyncio.sleep(_STRAGGLERS_S)
    finally:
        await subscription.unsubscribe()
    return sorted(present, key=lambda each: (each["service"], each["host"], each["pid"]))


async def require_no_services(bus: Bus) -> None:
    """Before a log is written back."""
    if running := sorted({each["service"] for each in await call_the_roll(bus)}):
        raise Refused(
            "Conflict",
            f"services are running ({', '.join(running)}): "
            "a log is written back only into a new cluster, before any has started",
        )
