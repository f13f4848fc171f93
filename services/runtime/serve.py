"""Running one service."""

import asyncio

from ...events.bus.connection import open_bus
from ...events.bus.notes import describe_log
from ...events.bus.retry import persist
from ...events.bus.settings import Connection
from ...events.bus.streams import check_room, ensure_streams
from ...events.errors import Refused, first_cause
from ...events.subjects import WRITERS
from .memory import give_memory_back


async def serve(name: str, connection: Connection) -> None:
    """Run `queues`, `scheduler`, `preemptor` or `api` until cancelled, or until BrokenLog."""
    async with open_bus(connection, name=name, persistent=True) as bus:
        await persist("making the streams", lambda: ensure_streams(bus))
        await persist("checking NATS's limits", lambda: check_room(bus))
        if (await persist("looking at the log", lambda: describe_log(bus))).note("restoring"):
            raise Refused("Restoring", "the log is only partly restored: run `rota restore` again")
        tidying = asyncio.create_task(give_memory_back())
        try:
            # Imported late, so that no service pays at its start for another's libraries.
            if name in WRITERS:
                from .host import host

                await host(name, bus)
            else:
                from ..api.service import run

                await run(bus, connection.home / "history" / connection.prefix)
        except BaseExceptionGroup as group:
            raise first_cause(group) from None
        finally:
            tidying.cancel()
