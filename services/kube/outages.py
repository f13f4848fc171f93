"""Waiting out an outage of either side."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ...events.errors import RotaError

log = logging.getLogger(__name__)
T = TypeVar("T")
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0
_QUIET_S = 30.0
_said_s: dict[str, float] = {}


def complain(error: RotaError) -> None:
    """An outage fails every call alike, and one line says it."""
    now_s = time.monotonic()
    for text in [text for text, said_s in _said_s.items() if said_s < now_s - _QUIET_S]:
        del _said_s[text]
    if _said_s.setdefault(str(error), now_s) == now_s:
        log.warning("%s; trying again", error)


async def persist(call: Callable[[], Awaitable[T]]) -> T:
    pause_s = _FIRST_PAUSE_S
    while True:
        try:
            return await call()
        except RotaError as error:
            complain(error)
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
