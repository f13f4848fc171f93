"""The stand-in. It starts from the deciders' snapshot or checkpoint, and so knows no past.

It keeps nothing, and ends when its standard input closes, so it cannot outlive its api.
"""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

import uvloop

from ....events.bus.connection import Bus, open_bus
from ....events.bus.settings import Connection
from ....events.errors import Refused
from ....events.queries import HistoryQuery, Who
from ....events.subjects import ADMIN, AUDITOR
from ....projections.history.database import Database, delete_database, open_database
from ....projections.history.history import History
from ...runtime.snapshots import Snapshots
from ...runtime.telemetry.logs import start_logging
from ...runtime.telemetry.tracer import Tracer
from ..checkpoints import Checkpoint
from ..facts import answer_history
from ..service import Api
from ..storage import claim_file
from ..view import View
from .process import PATIENCE_S

_NO_PAST = "api is making its history from the log, and until then knows only what is live"
_LEAVING_S = 5


class _Present(View):
    async def database(self) -> Database:
        raise Refused("Behind", _NO_PAST)


class _StandIn(Api):
    def __init__(self, bus: Bus, start: Checkpoint, history: History, scratch: Path) -> None:
        super().__init__(bus, start, history, scratch, Tracer())
        self._began_at = start.state.position
        self._recent, self._view = self._view, _Present(start.state, history)
        self._routes = {**self._routes, HistoryQuery: self._answer_history}

    async def _catch_up(self) -> None:
        await self._follower.catch_up()

    async def _answer_history(self, view: View, who: Who, query: HistoryQuery) -> bytes:
        """This is also how a feed's reader gets what it has missed."""
        if query.workload is None and query.after >= self._began_at:
            return await answer_history(self._recent, who, query)
        raise Refused("Behind", _NO_PAST)

    def _report(self) -> dict[str, object]:
        return {**super()._report(), "standIn": True, "warning": _NO_PAST}


async def _serve(connection: Connection) -> None:
    async with open_bus(connection, name="api", persistent=True) as bus:
        state, chain = await Snapshots(bus).load()
        while not state.position:  # the deciders are replaying too, but will be done sooner
            await asyncio.sleep(PATIENCE_S)
            state, chain = await Snapshots(bus).load()
        # Any feed's last message may have been the last commit; a reader that is behind it asks.
        namespaces = {ADMIN, AUDITOR, *(subject.partition("/")[0] for subject in state.names)}
        start = Checkpoint(state, chain, dict.fromkeys(namespaces, state.position))
        with claim_file(connection.home / "history" / connection.prefix / "stand-in") as path:
            delete_database(path)
            try:
                async with open_database(path) as database:
                    history = History(database, state, state.position)
                    await _StandIn(bus, start, history, path.with_suffix(".checkpoint")).serve()
            finally:
                delete_database(path)


async def _main() -> None:
    def leave() -> None:
        loop.remove_reader(sys.stdin)
        loop.call_later(_LEAVING_S, os._exit, 0)  # should NATS be out of reach
        serving.cancel()

    serving = asyncio.create_task(_serve(pickle.load(sys.stdin.buffer)))
    loop = asyncio.get_running_loop()
    loop.add_reader(sys.stdin, leave)
    with suppress(asyncio.CancelledError):
        await serving


if __name__ == "__main__":
    start_logging("api's stand-in")
    with suppress(KeyboardInterrupt):
        uvloop.run(_main())
