"""The node's heartbeats, which nothing else in the agent may hold up."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ...events.assignments import Assignments
from ...events.bus.connection import Bus
from ...events.bus.heartbeats import store_heartbeat
from ...events.heartbeats import Heartbeat
from ...events.quantities import GPU, WHOLE, format_amounts
from .fencing import Fencing
from .gpus import Gpus
from .health import Health
from .holder import Holder
from .settings import AgentSettings

_BEATS_PER_TIMEOUT = 4
_SLOWEST_S = 15.0
_UNTIL_TOLD_S = 1.0
_RETRY_S = 1.0
_GPU_CHECK_S = 10.0


class Pulse:
    def __init__(self, settings: AgentSettings, gpus: Gpus, holder: Holder, health: Health) -> None:
        found = {
            "cpu": len(os.sched_getaffinity(0)) * WHOLE,
            "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20 * 2**20,
            **({GPU: gpus.count * WHOLE} if gpus.count else {}),
        }
        self.node = Heartbeat.parse(
            {
                "flavor": settings.flavor,
                "labels": settings.labels,
                **({"taints": list(settings.taints)} if settings.taints else {}),
                "resources": format_amounts(found | settings.resources),
                "address": settings.address,
                "holder": holder.id,
                "succeeds": holder.succeeds,
            }
        )
        self._name = settings.name
        self._gpus = gpus
        self.holder = holder
        self.health = health
        self._every_s = _UNTIL_TOLD_S
        self._due = asyncio.Event()

    def heed(self, answer: Assignments) -> None:
        every_s = min(answer.node_timeout_ms / 1000 / _BEATS_PER_TIMEOUT, _SLOWEST_S)
        if every_s < self._every_s or not answer.joined:
            self._due.set()
        self._every_s = every_s if answer.joined else min(every_s, _UNTIL_TOLD_S)

    def hurry(self) -> None:
        self._due.set()

    async def beat(self, bus: Bus, fencing: Fencing, running: Callable[[], list[int]]) -> NoReturn:
        offered = self.node.resources.get(GPU, 0) // WHOLE
        while True:
            self._due.clear()
            failed = [device for device in self._gpus.failed if device < offered]
            beat = fencing.beat()
            news = {
                "pods": running(),
                "failed_gpus": failed,
                "withdrawn": self.health.trouble,
                "term": beat.term,
                "timeout_ms": beat.timeout_ms,
            }
            wait_s = self._every_s
            if await store_heartbeat(bus, self._name, self.node.model_copy(update=news)):
                fencing.stored(beat)
                wait_s = min(wait_s, fencing.renew_within_s() or wait_s)
            else:
                wait_s = min(wait_s, _RETRY_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self._due.wait()

    async def watch_gpus(self) -> None:
        while self._gpus.count:
            await asyncio.sleep(_GPU_CHECK_S)
            if await asyncio.to_thread(self._gpus.check):
                self._due.set()
