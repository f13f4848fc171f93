"""api's side: it keeps a stand-in for as long as no api with a history answers."""

import asyncio
import logging
import pickle
import sys
from contextlib import suppress
from dataclasses import replace

from nats.errors import Error as NatsError

from ....events.bus.cancels import cancellable
from ....events.bus.connection import Bus
from ..roll_call import call_the_roll

PATIENCE_S = 5.0  # a start from its own history is over by then

log = logging.getLogger(__name__)


async def keep_stand_in(bus: Bus) -> None:
    """Until cancelled, or until one has failed."""
    while True:
        await asyncio.sleep(PATIENCE_S)
        if not await _is_needed(bus):
            continue
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __package__, stdin=asyncio.subprocess.PIPE
            )
        except OSError as error:
            log.warning("api has no stand-in while it catches up: %s", error)
            return
        assert process.stdin
        try:
            process.stdin.write(pickle.dumps(replace(bus.connection, http_port=None)))
            while await _is_needed(bus):
                await asyncio.sleep(PATIENCE_S)
                if process.returncode is not None:
                    return
        finally:
            process.stdin.close()


async def _is_needed(bus: Bus) -> bool:
    with suppress(NatsError), cancellable():
        present = await call_the_roll(bus)
        return not any(each["service"] == "api" and not each.get("standIn") for each in present)
    return True
