"""Telling the queue manager which pods have started and finished."""

import asyncio
import logging
import math
from typing import Any, NoReturn

from ...events.bus.connection import Bus
from ...events.bus.requests import publish_requests
from ...events.errors import Refused, TimedOut
from ...events.requests import request_event
from ...events.subjects import AGENT, node_token
from .gpu_meter import GpuMeter
from .keeper.protocol import Status, digest

# Together these keep a message below its limit.
_PER_MESSAGE = 200
_MESSAGE_LENGTH = 300
_RETRY_S = 1

log = logging.getLogger(__name__)


class Reports:
    """One message is on its way at a time, so under load they simply grow."""

    def __init__(self, node: str, scope: str, gpu_meter: GpuMeter) -> None:
        self._gpu_meter = gpu_meter
        self._node = node
        self._id_prefix = digest(scope)
        self._unsent: list[dict[str, Any]] = []
        self._filled = asyncio.Event()

    def start(self, workload: str, pod: int) -> None:
        self._add("start", workload, pod, {})

    def finish(self, workload: str, status: Status) -> None:
        data: dict[str, object] = {"lost": True}
        if status.exit_code is not None:
            data = {"exitCode": status.exit_code}
        if status.cause == "node":
            data["lost"] = True
        if status.message:
            data["message"] = status.message[:_MESSAGE_LENGTH]
        if status.used:
            data["used"] = {**status.used, **self._gpu_meter.finish(status.pod)}
        self._add("finish", workload, status.pod, data)

    async def send(self, bus: Bus) -> NoReturn:
        principal = node_token(self._node)
        while True:
            await self._filled.wait()
            batch = self._unsent[:_PER_MESSAGE]
            try:
                await publish_requests(bus, AGENT, principal, batch, patience_s=math.inf)
            except (Refused, TimedOut) as error:
                log.warning("reports must wait: %s", error)
                await asyncio.sleep(_RETRY_S)
                continue
            del self._unsent[: len(batch)]
            if not self._unsent:
                self._filled.clear()

    def _add(self, verb: str, workload: str, pod: int, data: dict[str, object]) -> None:
        # The same after a restart, so that it counts once; not the same in another log.
        id = f"{self._id_prefix}-{pod}-{verb}"
        data = {"name": workload, "pods": [pod], **data}
        source = f"rota/agent/{self._node}"
        self._unsent.append(request_event(f"workload.{verb}", data, id, source))
        self._filled.set()
