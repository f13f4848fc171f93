"""As `restart`, on what the released services left. It needs `.ci/install-release`.

Their replay takes minutes and is not timed, so what they leave is kept in `build/`, and each run
starts on a copy. `python -m benchmarks.upgrade` only makes it, which a busy machine can do too.
"""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rota.events.bus.connection import open_bus
from rota.launcher.nats_server import scratch_server

from .figures import Figure, require
from .logs import turnover, write_log
from .peers.release import RELEASED_PYTHON
from .processes import await_history, rota_command, services
from .restart import await_snapshot, nodes_alive, run_until_killed, snapshot_of, time_restarts

ENDED, LIVE = 1_000_000, 10_000


async def released_home(ended: int, live: int) -> Path:
    home = Path(__file__).parents[1] / "build" / f"released-home-{ended}"
    if not home.exists():
        draft, released = home.with_suffix(".draft"), rota_command(RELEASED_PYTHON)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        async with scratch_server(draft) as connection, open_bus(connection, name="bench") as bus:
            head, _ = await write_log(bus, turnover(ended + live, live))
            async with nodes_alive(bus, live):
                # The deciders share a snapshot, so one replay serves all three.
                async with services(bus, ["queues", "api"], released):
                    await await_history(bus, head)
                    await await_snapshot(bus, head)
                await run_until_killed(bus, head, live, released)
        draft.rename(home)
    return home


async def measure(quick: bool) -> AsyncIterator[Figure]:
    ended, live = (3_000, 200) if quick else (ENDED, LIVE)
    with TemporaryDirectory(prefix="rota-") as copy:
        shutil.copytree(await released_home(ended, live), copy, dirs_exist_ok=True)
        os.sync()  # or the first commit would wait for the copy
        async with scratch_server(Path(copy)) as connection, open_bus(connection, name="b") as bus:
            require("a pickle", snapshot_of(bus).read_bytes()[148:150], b"\x80\x05")
            async with nodes_alive(bus, live):
                for figure in await time_restarts(bus, ended, live, is_upgrade=True):
                    yield figure


if __name__ == "__main__":
    print(asyncio.run(released_home(ENDED, LIVE)))
