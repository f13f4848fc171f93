"""Empties the outbox into one receiver, one letter at a time."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from typing import NoReturn

from ...events.clock import wall_clock_ms
from .outbox import Letter, Outbox
from .receivers import Deferred, Down, Forbidden, Receiver, Rejected, Send
from .wording import headline

OUTCOMES = ("sent", "rejected", "forbidden", "expired")

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60  # while the receiver is down
_LONGEST_DEFERRAL_MS = 3_600_000  # of one letter

log = logging.getLogger(__name__)


class Courier:
    def __init__(self, outbox: Outbox, receiver: Receiver, send: Send, give_up_ms: int) -> None:
        self.outcomes = Counter(dict.fromkeys(OUTCOMES, 0))
        self.warning: str | None = None
        self.has_more = asyncio.Event()
        self._outbox, self._receiver, self._send = outbox, receiver, send
        self._give_up_ms = give_up_ms
        self._pause_s = _FIRST_PAUSE_S

    async def run(self) -> NoReturn:
        while True:
            self.has_more.clear()
            letter, now_ms = self._outbox.first(self._receiver), wall_clock_ms()
            if letter and letter.due_ms <= now_ms:
                await self._deliver(letter)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(letter and (letter.due_ms - now_ms) / 1000):
                    await self.has_more.wait()

    def is_stale(self, letter: Letter) -> bool:
        return max(letter.due_ms, wall_clock_ms()) > letter.notice.time_ms + self._give_up_ms

    def expire(self, letter: Letter) -> None:
        self._drop(letter, "expired", "it would be later than giveUpAfter")

    def _drop(self, letter: Letter, outcome: str, why: object) -> None:
        self.outcomes[outcome] += 1
        to = letter.address or "the webhook"
        log.warning("not telling %s that %s: %s", to, headline(letter.notice), why)

    async def _deliver(self, letter: Letter) -> None:
        """It is removed only once it has been taken. A crash between the two sends it twice."""
        if self.is_stale(letter):
            self.expire(letter)
            self._outbox.remove(letter)
            await asyncio.sleep(0)
            return
        try:
            await asyncio.to_thread(self._send, letter.notice, letter.address)
        except Down as error:
            self._warn(error)
            await asyncio.sleep(self._pause_s)
            self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
            return
        except Deferred as error:
            self._warn(error)
            wait_ms = min(1000 << letter.tries, _LONGEST_DEFERRAL_MS)
            self._outbox.put_off(letter, wall_clock_ms() + wait_ms)
            return
        except Rejected as error:
            self._drop(letter, "forbidden" if isinstance(error, Forbidden) else "rejected", error)
        else:
            self.outcomes["sent"] += 1
        self._outbox.remove(letter)
        if self.warning:
            log.info("%s takes notices again", self._receiver)
        self.warning, self._pause_s = None, _FIRST_PAUSE_S

    def _warn(self, error: Down | Deferred) -> None:
        """Only an outage is the cluster's trouble. One full mailbox is not."""
        warning = f"notices wait for {self._receiver}: {error}"
        if warning != self.warning:
            log.warning("%s", warning)
        self.warning = warning if isinstance(error, Down) else None
