"""Heartbeats on their way from agents to the queue manager."""

import asyncio
import logging
import time
from collections.abc import Callable
from secrets import token_bytes

from ..heartbeats import Heartbeat, encode_heartbeat
from ..subjects import node_name
from .cancels import cancellable
from .connection import Bus
from .jetstream import RETRY_S, Declined, Unanswered, exchange, last_sequence
from .retry import persist
from .streams import ensure_streams, probe_subject
from .tail import PolledTail, open_tail

_ECHO_S = 2.0
_GATHER_S = 0.05  # waking for each heartbeat costs more than reading it

log = logging.getLogger(__name__)


async def publish_heartbeat(bus: Bus, node: str, heartbeat: Heartbeat) -> None:
    """Send it and wait for nothing. One that cannot go now is dropped: it would be stale later."""
    if bus.nats.is_connected:
        body = encode_heartbeat(heartbeat, node, str(time.time_ns()))
        with cancellable():
            await bus.nats.publish(bus.subjects.heartbeat(node), body)


async def store_heartbeat(bus: Bus, node: str, heartbeat: Heartbeat) -> bool:
    """Send it once. True if NATS has stored it, so that the queue manager is bound to count it."""
    body = encode_heartbeat(heartbeat, node, str(time.time_ns()))
    try:
        await exchange(bus, bus.subjects.heartbeat(node), body)
    except (Unanswered, Declined):
        return False
    return True


class Listener:
    """Hears heartbeats, and can prove that it does."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._stream = bus.subjects.stream("HEARTBEATS")
        self._probe = b""
        self._echoed = asyncio.Event()
        self._broken = False

    async def run(self, hear: Callable[[str, bytes, bool], None]) -> None:
        """Call `hear` with each one's node and body, and whether it was sent while listening."""
        probes = probe_subject(self._bus.subjects)
        after = 0
        while True:
            present = await persist("reading heartbeats", self._last_sequence)
            after = min(after, present)
            try:
                async with open_tail(self._bus, self._stream, after, kind=PolledTail) as tail:
                    while True:
                        for stored in await tail.next_batch():
                            if stored.subject != probes:
                                node = node_name(stored.subject.rpartition(".")[2])
                                hear(node, stored.body, stored.sequence > present)
                            elif stored.body == self._probe:
                                self._echoed.set()
                        after = tail.sequence
                        await asyncio.sleep(_GATHER_S)
            except (Unanswered, Declined) as error:
                log.info("reading heartbeats: %s", error)
                self._broken = True
                await asyncio.sleep(RETRY_S)

    async def _last_sequence(self) -> int:
        await ensure_streams(self._bus, only=self._stream)  # one in memory ends with its server
        return await last_sequence(self._bus, self._stream)

    async def probe(self) -> bool:
        """Send a message the way that heartbeats go, and wait until it has been read.

        True means that NATS takes heartbeats, that all those sent before have been heard, and
        that the reading has not broken off since the last probe.
        """
        self._probe = token_bytes(8)
        self._echoed.clear()
        try:
            await exchange(self._bus, probe_subject(self._bus.subjects), self._probe)
            async with asyncio.timeout(_ECHO_S):
                await self._echoed.wait()
        except (Unanswered, Declined, TimeoutError):
            return False
        broken, self._broken = self._broken, False
        return not broken
