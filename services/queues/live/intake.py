"""The queue manager's side of REQUESTS."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from ....events.bus.connection import Bus
from ....events.bus.jetstream import RETRY_S, Declined, Unanswered, call, fetch, last_sequence
from ....events.bus.retry import persist
from ....events.bus.tail import Tail, open_tail
from .backlog import Backlog, Waiting
from .cursor import Cursor, namespace_of
from .rates import Rates

KEPT_BYTES = 16 * 2**20
_PURGE_EVERY_S = 0.5
_LONGEST_LOOK_S = 0.5  # the newest message may never arrive, if a rival has taken it
_DOUBTS = 10  # in a row, because a stream's new leader can be behind for a moment

log = logging.getLogger(__name__)


class Intake:
    """Reads requests into a backlog, and drops from the stream those that the log says are taken.

    Nothing is acknowledged to NATS: the cursor in the log is the only record of what was taken.
    """

    def __init__(self, bus: Bus, cursor: Cursor, wake: Callable[[], None]) -> None:
        self.cursor = cursor
        self.backlog = Backlog()
        self.rates = Rates()
        self.must_rewind = False
        """The stream has started again from 1, so a commit must set the cursor back."""
        self._bus = bus
        self._stream = bus.subjects.stream("REQUESTS")
        self._wake = wake
        self._tail: Tail | None = None
        self._moved = asyncio.Event()
        self._arrived = asyncio.Event()
        self._alarm: asyncio.TimerHandle | None = None

    def move_to(self, cursor: Cursor) -> None:
        if cursor != self.cursor:
            self.cursor, self.must_rewind = cursor, False
            self.backlog.drop(cursor)
            self._moved.set()

    async def read_to_the_end(self) -> None:
        """Learn who has sent something by now.

        Reading gets little time between long turns, so it would fall ever further behind a flood.
        """
        last = await last_sequence(self._bus, self._stream)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_LOOK_S):
                while self._tail and max(self._tail.sequence, self.cursor.last) < last:
                    self._arrived.clear()
                    await self._arrived.wait()

    async def next_up(self, giving_way: Collection[str] = ()) -> list[Waiting]:
        """The messages whose turn it is, each with its body.

        Senders that are `giving_way` get this turn only if nobody else wants it.
        """
        now_s = time.monotonic()
        resting = self.rates.resting(now_s)
        if self._alarm:
            self._alarm.cancel()
        if resting:
            rest_s = min(resting.values()) - now_s
            self._alarm = asyncio.get_running_loop().call_later(rest_s, self._wake)
        messages = self.backlog.next_up(self.cursor, [*resting, *giving_way])
        if giving_way and not messages:
            messages = self.backlog.next_up(self.cursor, resting)
        if bodiless := [message for message in messages if message.body is None]:
            await asyncio.gather(*map(self._fetch_body, bodiless))
        return messages

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read())
            tasks.create_task(self._purge())

    async def _read(self) -> None:
        doubts = 0
        while True:
            cursor = self.cursor
            check = partial(self._has_started_again, cursor)
            doubts = doubts + 1 if await persist("reading requests", check) else 0
            self.must_rewind = doubts >= _DOUBTS and cursor == self.cursor
            if self.must_rewind:
                self._wake()
            elif not doubts:
                try:
                    await self._read_on()
                except (Unanswered, Declined) as error:
                    log.info("reading requests: %s", error)
                self.backlog, self._tail = Backlog(), None
            await asyncio.sleep(RETRY_S)

    async def _read_on(self) -> None:
        """While much waits, it reads only who sent what, and fetches each body in its turn.

        Otherwise a flood would have to be read whole to find the message behind it.
        """
        after, bodies = self.cursor.last, True
        while True:
            async with open_tail(self._bus, self._stream, after, bodies=bodies) as tail:
                if self._tail and not self._tail.unbroken:
                    return  # the numbers may mean other messages now
                self._tail = tail
                self._moved.set()  # a predecessor may have left some behind
                while True:
                    batch = await tail.next_batch()
                    is_calm = not self.backlog.size_bytes and not tail.unread
                    for stored in batch:
                        self.backlog.add(stored, self.cursor, has_body=bodies)
                    self._arrived.set()
                    self._wake()
                    if self.backlog.size_bytes > KEPT_BYTES if bodies else is_calm:
                        break
            after, bodies = tail.sequence, not bodies

    async def _has_started_again(self, cursor: Cursor) -> bool:
        """It has after a restore, and can after NATS died while the stream was empty."""
        last = await last_sequence(self._bus, self._stream)
        if last < cursor.latest:
            return True
        stored = await fetch(self._bus, self._stream, seq=cursor.latest) if cursor.latest else None
        return stored is not None and stored.time_ms != cursor.latest_time_ms

    async def _fetch_body(self, message: Waiting) -> None:
        stored = await fetch(self._bus, self._stream, seq=message.sequence)
        message.body = stored.body if stored else b""

    async def _purge(self) -> None:
        while True:
            await self._moved.wait()
            cursor, tail, backlog = self.cursor, self._tail, self.backlog
            served, backlog.served = backlog.served, set()
            self._moved.clear()
            try:
                for (namespace, principal), taken in _purges(cursor, served).items():
                    # After a break the numbers may mean other messages. Reading on asks again.
                    if taken and tail and tail.unbroken:
                        operation = f"STREAM.PURGE.{self._stream}"
                        subject = self._bus.subjects.request(namespace, principal)
                        await call(self._bus, operation, filter=subject, seq=taken + 1)
            except (Unanswered, Declined) as error:
                log.info("dropping the requests that were taken: %s", error)
                backlog.served |= served
                self._moved.set()
            await asyncio.sleep(_PURGE_EVERY_S)


def _purges(cursor: Cursor, served: set[str]) -> dict[tuple[str, str], int]:
    """How far to purge which namespace and principal, in few calls. A flood holds `last` back."""
    purges = {("*", "*"): cursor.last}
    divided = {namespace_of(lane) for lane in cursor.aside if "/" in lane}
    for sender in served:
        namespace, _, principal = sender.partition("/")
        if (mark := cursor.mark(sender)) > cursor.last:
            purges[namespace, principal if namespace in divided else "*"] = mark
    return purges
