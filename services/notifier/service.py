"""The notifier: it follows the log into its outbox, which a courier for each receiver empties."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import NoReturn

from ...events.bus.connection import Bus, open_bus
from ...events.bus.log import Log
from ...events.bus.notifier import answer_api
from ...events.bus.retry import persist
from ...events.bus.settings import Connection
from ...events.clock import wall_clock_ms
from ...events.errors import first_cause
from ...projections.cluster.state import Cluster
from ..runtime.chain import Chain
from ..runtime.presence import answer_pings
from ..runtime.snapshots import Snapshots
from .courier import Courier
from .notices import Notice, fold_with_notices, nearing_their_limits
from .outbox import Bookmark, Letter, Outbox, open_outbox
from .receivers import senders
from .settings import NotifierSettings

_TICK_S = 2
_HOUR_MS = 3_600_000

log = logging.getLogger(__name__)


async def run(connection: Connection, settings: NotifierSettings) -> None:
    """Until cancelled, or until BrokenLog."""
    # It keeps snapshots of its own. The deciders' could be past commits that it has yet to read.
    connection = replace(connection, home=connection.home / "notifier")
    with open_outbox(connection.home / f"{connection.prefix}.sqlite") as outbox:
        async with open_bus(connection, name="notifier", persistent=True) as bus:
            bookmark = outbox.bookmark() or await _begin_at_the_head(bus, outbox)
            try:
                await _Notifier(bus, settings, outbox, bookmark).run()
            except BaseExceptionGroup as group:
                raise first_cause(group) from None


async def _begin_at_the_head(bus: Bus, outbox: Outbox) -> Bookmark:
    head, now_ms = await persist("finding the log's head", Log(bus).head), wall_clock_ms()
    outbox.add([], bookmark := Bookmark(head, now_ms, now_ms))
    log.info("this is its first start: it tells of what happens after position %d", head)
    return bookmark


class _Notifier:
    def __init__(
        self, bus: Bus, settings: NotifierSettings, outbox: Outbox, bookmark: Bookmark
    ) -> None:
        self._bus, self._settings, self._outbox = bus, settings, outbox
        self._log, self._snapshots = Log(bus), Snapshots(bus)
        self._state = Cluster()
        self._bookmark = bookmark
        self._last_turns = outbox.last_turns()
        self._couriers = {
            receiver: Courier(outbox, receiver, send, settings.give_up_after_ms)
            for receiver, send in senders(settings).items()
        }

    async def run(self) -> None:
        obstacles = self._settings.obstacles
        await answer_api(self._bus, lambda query: obstacles(query.owner or "", query.to))
        await answer_pings(self._bus, "notifier", self._report)
        async with asyncio.TaskGroup() as tasks:
            for courier in self._couriers.values():
                tasks.create_task(courier.run())
            self._state, chain = await self._snapshots.load(self._bookmark.position)
            await persist("finding the log's head", self._log.head)
            tasks.create_task(self._snapshots.keep_up(self._state, chain))
            tasks.create_task(self._watch_the_clock())
            await self._follow(chain)

    async def _follow(self, chain: Chain) -> None:
        """Nothing is awaited within a batch, so no snapshot is ahead of the outbox."""
        async with aclosing(self._log.follow(self._state.position)) as batches:
            async for batch in batches:
                notices: list[Notice] = []
                for commit in map(chain.extend, batch):
                    found = fold_with_notices(self._state, commit)
                    self._snapshots.count(commit)
                    if self._bookmark.is_before(commit):
                        notices += found
                        self._bookmark = self._bookmark.after(commit)
                if notices:
                    self._post(notices)

    async def _watch_the_clock(self) -> NoReturn:
        """It also saves the bookmark, which batches with no notices leave unsaved."""
        saved = self._bookmark.position
        while True:
            await asyncio.sleep(_TICK_S)
            notices, since_ms, now_ms = [], self._bookmark.clock_ms, wall_clock_ms()
            # A state that is behind may show as running what has long ended.
            if self._state.position >= self._log.known_head and now_ms > since_ms:
                notices = list(nearing_their_limits(self._state, since_ms, now_ms))
                self._bookmark = self._bookmark._replace(clock_ms=now_ms)
            if notices or saved != self._bookmark.position:
                self._post(notices)
                saved = self._bookmark.position

    def _post(self, notices: Iterable[Notice]) -> None:
        self._outbox.add([each for n in notices for each in self._letters(n)], self._bookmark)
        for courier in self._couriers.values():
            courier.has_more.set()

    def _letters(self, notice: Notice) -> Iterator[Letter]:
        now_ms = wall_clock_ms()
        if self._settings.webhook:
            yield Letter("webhook", "", notice, now_ms)
        if not (smtp := self._settings.smtp):
            return
        notice = replace(notice, labels={})  # no mail shows them, and each letter is a copy
        for address in dict.fromkeys(map(smtp.address_of, notice.to or [notice.owner])):
            # A user may send an hour's worth at once. The rest come at even steps, behind others'.
            last_ms = max(self._last_turns.get(notice.user, 0), now_ms - _HOUR_MS)
            turn_ms = last_ms + _HOUR_MS // smtp.per_hour
            letter = Letter("smtp", address, notice, max(turn_ms, now_ms))
            if self._couriers["smtp"].is_stale(letter):
                self._couriers["smtp"].expire(letter)
            else:
                self._last_turns[notice.user] = turn_ms
                yield letter

    def _report(self) -> dict[str, object]:
        report: dict[str, object] = {"position": self._state.position}
        report["notices"] = {
            receiver: {"waiting": self._outbox.count(receiver), **courier.outcomes}
            for receiver, courier in self._couriers.items()
        }
        if warnings := [each.warning for each in self._couriers.values() if each.warning]:
            report["warning"] = "; ".join(warnings)
        return report
