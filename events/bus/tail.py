"""Reading a stream in order, as it grows."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from ..plain_json import to_json
from .cancels import cancellable
from .connection import Bus
from .jetstream import Stored, Unanswered, call

_PULSE_S = 1.5  # how often the server says that it has nothing to send; most of the idle cost
_MISSED_PULSES = 3
_BATCH_BYTES = 256 * 1024  # a reader lets other tasks run between batches
_BYTES_PER_TURN = 8 * 1024
_ABANDONED_S = 60  # how long the server keeps a consumer that is not polled
_NO_RESPONDERS = "503"


class Tail:
    """One consumer that lives in the server's memory and needs no acknowledgements.

    It does not mend itself: after Unanswered, its reader knows best where to start another.
    """

    def __init__(self, bus: Bus, stream: str, after: int) -> None:
        self.sequence = after
        self.unread = 0  # how many more the stream held when it sent the last one
        self._bus = bus
        self._stream = stream
        self._inbox = bus.nats.new_inbox()
        self._consumer = ""
        self._reconnects = bus.nats.stats["reconnects"]
        self._delivered = 0
        self._batch_bytes = 0
        self._arrivals: deque[Msg] = deque()
        self._arrived = asyncio.Event()

    @property
    def unbroken(self) -> bool:
        """Whether the connection that it was opened on still stands."""
        nats = self._bus.nats
        return nats.is_connected and nats.stats["reconnects"] == self._reconnects

    async def next_batch(self) -> list[Stored]:
        """The next messages, waiting for at least one."""
        # The socket is read only a little in each turn of the loop. Unless it gets more turns than
        # a busy reader, replies and pongs wait behind the replay, and the server seems dead.
        for _ in range(self._batch_bytes // _BYTES_PER_TURN):
            await asyncio.sleep(0)
        batch: list[Stored] = []
        self._batch_bytes = 0
        while not batch:
            await self._await_arrival()
            while self._arrivals and self._batch_bytes < _BATCH_BYTES:
                message = self._arrivals.popleft()
                if message.reply.startswith("$JS.ACK."):
                    self._batch_bytes += len(message.data) + 256
                    self._accept(message, batch)
                elif batch:  # answer flow control only once all before it has been used
                    self._arrivals.appendleft(message)
                    break
                else:
                    await self._obey(message)
        return batch

    def _delivery(self) -> dict[str, object]:
        pulse_ns = int(_PULSE_S * 10**9)
        return {"deliver_subject": self._inbox, "flow_control": True, "idle_heartbeat": pulse_ns}

    async def _receive(self, message: Msg) -> None:
        self._arrivals.append(message)
        self._arrived.set()

    async def _await_arrival(self) -> None:
        # Several short waits, so that a stall of this process itself uses up only one.
        for _ in range(_MISSED_PULSES):
            if self._arrivals or not self.unbroken:
                break
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_PULSE_S):
                    await self._arrived.wait()
        if not (self._arrivals and self.unbroken):
            raise Unanswered(f"the stream {self._stream} has gone silent")

    def _accept(self, message: Msg, batch: list[Stored]) -> None:
        # $JS.ACK.[domain.account.]stream.consumer.deliveries.sequence.number.time.unread[.random]
        tokens = message.reply.split(".")
        sequence, number, time_ns, unread = tokens[5:9] if len(tokens) == 9 else tokens[7:11]
        self._delivered += 1
        self._check_count(number)
        self.unread = int(unread)
        if int(sequence) > self.sequence:  # a replica that was behind starts too early
            self.sequence = int(sequence)
            time_ms, headers = int(time_ns) // 10**6, message.headers or {}
            batch.append(Stored(self.sequence, message.subject, time_ms, headers, message.data))

    async def _obey(self, control: Msg) -> None:
        headers = control.headers or {}
        if "Nats-Last-Consumer" in headers:
            self._check_count(headers["Nats-Last-Consumer"])
        if go_on := control.reply or headers.get("Nats-Consumer-Stalled"):
            with cancellable():
                await self._bus.nats.publish(go_on)

    def _check_count(self, sent: str) -> None:
        if int(sent) != self._delivered:
            raise Unanswered(f"a message of the stream {self._stream} was lost on its way")


class PolledTail(Tail):
    """It is sent nothing until it asks, so a steady trickle wakes neither side for each message."""

    _has_asked = False

    def _delivery(self) -> dict[str, object]:
        return {"inactive_threshold": _ABANDONED_S * 10**9}

    async def _await_arrival(self) -> None:
        if self.unbroken and not self._has_asked:
            self._has_asked = True
            # With both `no_wait` and `expires`, the server sends all it has as soon as it has any.
            wanted = {"no_wait": True, "expires": int(_PULSE_S * 10**9), "batch": _BATCH_BYTES}
            request = to_json(wanted | {"max_bytes": 2 * self._bus.nats.max_payload})
            subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._stream}.{self._consumer}"
            with cancellable():
                await self._bus.nats.publish(subject, request, reply=self._inbox)
        await super()._await_arrival()

    async def _obey(self, control: Msg) -> None:
        """Each answer ends with one such message."""
        self._has_asked = False
        if (control.headers or {}).get("Status") == _NO_RESPONDERS:
            raise Unanswered(f"the stream {self._stream} has dropped its reader")


@asynccontextmanager
async def open_tail(
    bus: Bus, stream: str, after: int, *, bodies: bool = True, kind: type[Tail] = Tail
) -> AsyncIterator[Tail]:
    """Without `bodies`, each message has its size in the header `Nats-Msg-Size`."""
    tail = kind(bus, stream, after)
    with cancellable():
        subscription = await bus.nats.subscribe(tail._inbox, cb=tail._receive)
    config = {
        **tail._delivery(),
        "deliver_policy": "by_start_sequence",
        "opt_start_seq": after + 1,
        "ack_policy": "none",
        "headers_only": not bodies,
        "mem_storage": True,
        "num_replicas": 1,
    }
    try:
        created = await call(bus, f"CONSUMER.CREATE.{stream}", stream_name=stream, config=config)
        tail.unread, tail._consumer = created["num_pending"], created["name"]
        yield tail
    finally:
        with (
            cancellable(),
            suppress(NatsError),
        ):  # the server drops a consumer that nobody listens to
            await subscription.unsubscribe()
