"""Notices as Kubernetes' Events. They are written one at a time, and never hold up a step."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from ...events.clock import wall_clock_ms
from ...events.times import format_instant
from .api import Api, Rejected
from .objects import Queueable
from .outages import persist
from .steps import Notice

_WORTH_TELLING_S = 1.0  # most shorter waits end before anyone looks
_REWORD_S = 60.0  # a message has figures, which change with every admission
_RENEW_S = 1_800.0  # Kubernetes drops an Event after an hour
_MESSAGE_LENGTH = 1_024


class _Told(NamedTuple):
    notice: Notice
    at_s: float


@dataclass(slots=True)
class Events:
    _api: Api
    _standing: dict[str, _Told] = field(default_factory=dict)  # by uid
    _unsent: dict[tuple[str, str], tuple[Queueable, _Told]] = field(default_factory=dict)
    _has_work: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self, held: Queueable, notice: Notice) -> None:
        """Of something that has happened."""
        self._unsent[held.uid, notice.reason] = held, _Told(notice, time.monotonic())
        self._has_work.set()

    def uphold(self, held: Queueable, notice: Notice) -> None:
        """Of something that lasts, until another takes its place or it is retracted."""
        now_s, told = time.monotonic(), self._standing.get(held.uid)
        if told and told.notice.reason == notice.reason:
            is_unsent = (held.uid, notice.reason) in self._unsent
            rest_s = _RENEW_S if told.notice == notice else 0 if is_unsent else _REWORD_S
            if now_s < told.at_s + rest_s:
                return
        else:
            self.retract(held.uid)
        self._standing[held.uid] = _Told(notice, now_s)
        self.tell(held, notice)

    def retract(self, uid: str) -> bool:
        """Whether one had been written."""
        told = self._standing.pop(uid, None)
        return told is not None and self._unsent.pop((uid, told.notice.reason), None) is None

    async def run(self) -> NoReturn:
        while True:
            while not self._unsent:
                self._has_work.clear()
                await self._has_work.wait()
            key, (_, told) = next(iter(self._unsent.items()))
            await asyncio.sleep(told.at_s + _WORTH_TELLING_S - time.monotonic())
            if key in self._unsent:
                await self._write(*self._unsent.pop(key))

    async def _write(self, held: Queueable, told: _Told) -> None:
        """Each object has one Event for each reason, so no restart adds to them."""
        notice, name = told.notice, f"rota.{held.uid}.{told.notice.reason.lower()}"
        when = format_instant(wall_clock_ms() - int(1000 * (time.monotonic() - told.at_s)))
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": held.api_version,
                "kind": held.kind,
                "namespace": held.namespace,
                "name": held.name,
                "uid": held.uid,
            },
            "source": {"component": "rota"},
            "type": "Warning" if notice.is_warning else "Normal",
            "reason": notice.reason,
            "message": notice.message[:_MESSAGE_LENGTH],
            "firstTimestamp": when,
            "lastTimestamp": when,
            "count": 1,
        }

        async def write() -> None:
            with suppress(Rejected):  # its namespace is on its way out
                await self._api.apply(f"/api/v1/namespaces/{held.namespace}/events/{name}", event)

        await persist(write)
