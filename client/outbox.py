"""Requests on their way out. Those that gather while a message is in flight share the next."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ..events import limits
from ..events.bus.connection import Bus
from ..events.bus.requests import publish_requests
from ..events.errors import Refused, RotaError
from ..events.plain_json import to_json

Event = dict[str, Any]
_ROOM_BYTES = limits.MESSAGE_BYTES - 1  # each request counts one more, for its comma or bracket
_WORTH_A_MESSAGE = 50
_GATHER_S = 0.01
_COSTLY_KEYS = ("array", "after", "manifests")


@dataclass(slots=True)
class _Entry:
    event: Event
    size_bytes: int
    among: int  # the most requests that its message may hold; once sent, how many it did

    @property
    def may_crowd(self) -> bool:
        """Whether it may cost far more to serve than to write."""
        data = self.event["data"]
        return isinstance(data, dict) and not data.keys().isdisjoint(_COSTLY_KEYS)


class Outbox:
    def __init__(self, bus: Bus, on_sent: Callable[[list[str], RotaError | None], None]) -> None:
        """`on_sent` learns the ids in each message, and the error if it was not stored."""
        self._bus = bus
        self._on_sent = on_sent
        self._waiting: OrderedDict[str, _Entry] = OrderedDict()
        self._sent: dict[str, _Entry] = {}  # and not yet answered
        self._again: dict[str, _Entry] = {}
        self._doubtful: set[str] = set()  # may have to go again, so nothing overtakes them
        self._changed = asyncio.Event()

    def put(self, event: Event) -> None:
        size_bytes = len(to_json(event)) + 1
        if size_bytes > _ROOM_BYTES:
            excess = f"{size_bytes + 1} bytes; the limit is {limits.MESSAGE_BYTES}"
            raise Refused("TooLarge", f"the request has {excess}")
        self._waiting[event["id"]] = _Entry(event, size_bytes, limits.REQUESTS_PER_MESSAGE)
        self._changed.set()

    def send_again(self, id: str, crowded: str | None) -> bool:
        """Whether it was refused only for the others in its message, and now goes with fewer."""
        if not crowded:
            return False
        if entry := self._sent.get(id):  # if not, this answers a repeat of the message
            if entry.among == 1 and crowded == "answers":
                return False
            self.forget(id)
            entry.among = max(1, entry.among // 2)
            self._again[id] = entry
            self._changed.set()
        return True

    def forget(self, id: str) -> None:
        """It has been answered, or given up on."""
        for entries in (self._waiting, self._sent, self._again):
            entries.pop(id, None)
        if id in self._doubtful:
            self._doubtful.remove(id)
            self._changed.set()

    async def run(self) -> NoReturn:
        """One message at a time, so that requests take effect in the order they were made."""
        namespace, principal = self._bus.connection.namespace, self._bus.connection.principal
        while True:
            while self._doubtful or not (self._waiting or self._again):
                self._changed.clear()
                await self._changed.wait()
            events, failure = self._take_message(), None
            try:
                await publish_requests(self._bus, namespace, principal, events)
            except RotaError as error:
                failure = error
            self._on_sent([event["id"] for event in events], failure)
            # Each message costs the cluster a sync, so a steady trickle waits for company.
            if 0 < len(self._waiting) < _WORTH_A_MESSAGE:
                await asyncio.sleep(_GATHER_S)

    def _take_message(self) -> list[Event]:
        while self._again:
            id, entry = self._again.popitem()
            self._waiting[id] = entry
            self._waiting.move_to_end(id, last=False)
        taken: dict[str, _Entry] = {}
        room_bytes = _ROOM_BYTES
        for id, entry in self._waiting.items():
            room_bytes -= entry.size_bytes
            if room_bytes < 0:
                break
            taken[id] = entry
            if len(taken) >= entry.among:
                break
        for id, entry in taken.items():
            del self._waiting[id]
            entry.among = len(taken)
        self._sent |= taken
        if len(taken) > 1 and any(entry.may_crowd for entry in taken.values()):
            self._doubtful.update(taken)
        return [entry.event for entry in taken.values()]
