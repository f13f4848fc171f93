"""As `restart`, on what the released services left. It needs `.ci/install-release`.

Their replay takes minutes and is not timed, so what they leave is kept in `build/`, and each run
starts on a copy. `python -m benchmarks.upgrade` only makes it, which a busy machine can do too.
"""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

from rota.events.bus.connection import Bus, open_bus
from rota.events.bus.credentials import read_credentials
from rota.events.bus.log import Log
from rota.events.bus.settings import SERVICE_CREDENTIALS, Connection
from rota.events.commits import decode_commit
from rota.events.facts import Admitted
from rota.launcher.nats_server import scratch_server

from .figures import Figure, itemise, require
from .logs import turnover, write_log
from .peers.release import RELEASED_PYTHON
from .processes import ROTA, await_history, processes_of, rota_command, services
from .restart import (
    await_api,
    await_fact,
    await_snapshot,
    nodes_alive,
    request,
    run_until_killed,
    snapshot_of,
    time_restarts,
)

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


@contextmanager
def _copy_of(home: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="rota-") as copy:
        shutil.copytree(home, copy, dirs_exist_ok=True)
        os.sync()  # or the first commit would wait for the copy
        yield Path(copy)


@asynccontextmanager
async def _up(home: Path, command: Sequence[str], flag: str) -> AsyncIterator[Bus]:
    """From when it is ready. Leaving stops it as an admin would."""
    flags = ("--home", str(home), "--port", "0", "--http-port", "0", "--open", flag)
    up = await asyncio.create_subprocess_exec(*command, "up", *flags, stdout=PIPE, stderr=DEVNULL)
    try:
        require("what `rota up` said", (await up.stdout.readline())[:5], b"ready")
        connection = Connection(home=home, **read_credentials(home / SERVICE_CREDENTIALS))
        async with open_bus(connection, name="benchmark") as bus:
            yield bus
    finally:
        with suppress(ProcessLookupError):
            up.terminate()
        await up.wait()


async def _upgrade_rota_up(home: Path, ended: int, live: int) -> list[Figure]:
    """Unlike a restart of the services, this waits for NATS to open its store."""
    store = home / "nats/jetstream"
    (store / "$G").rename(store / "ROTA")  # from a server with no accounts to the services' own
    async with _up(home, rota_command(RELEASED_PYTHON), "--nats-only") as bus:
        head = await Log(bus).head()
        await request(bus, "submit", ["waiting"], queue="q0")
    began_s = time.time()
    async with _up(home, ROTA, "--no-agent") as bus:
        ready_s = time.time() - began_s
        cpu_s = {name: sum(each.cpu_times()[:2]) for name, each in processes_of(home).items()}
        head = await await_fact(bus, head, Admitted, "waiting")
        admitted_s = decode_commit(await Log(bus).get(head)).time_ms / 1000 - began_s
        await await_api(bus, head, live + 2)
    what = f"{ended:,} ended: from the new `rota up` to"
    return [
        Figure(f"{what} an admission", admitted_s, "s", at_most=5),
        Figure(f"{what} `ready`", ready_s, "s", note=f"CPU by then: {itemise(cpu_s)}"),
    ]


async def measure(quick: bool) -> AsyncIterator[Figure]:
    ended, live = (3_000, 200) if quick else (ENDED, LIVE)
    released = await released_home(ended, live)
    with _copy_of(released) as home:
        for figure in await _upgrade_rota_up(home, ended, live):
            yield figure
    with _copy_of(released) as home:
        async with scratch_server(home) as connection, open_bus(connection, name="bench") as bus:
            require("a pickle", snapshot_of(bus).read_bytes()[148:150], b"\x80\x05")
            async with nodes_alive(bus, live):
                for figure in await time_restarts(bus, ended, live, is_upgrade=True):
                    yield figure


if __name__ == "__main__":
    print(asyncio.run(released_home(ENDED, LIVE)))
