"""Whether a restart costs live work and not history, in time and in memory.

For each size, the four services replay a log from nothing and write their own snapshots. Real
requests then lengthen the log to just short of the next snapshot, and all four are killed. The
restart is timed from starting the processes to the admission of a submit that was waiting.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from statistics import median

from rota.events.bus.connection import Bus, open_bus
from rota.events.bus.heartbeats import publish_heartbeat
from rota.events.bus.log import Log
from rota.events.bus.queries import ask_all
from rota.events.bus.requests import publish_requests
from rota.events.commits import decode_commit
from rota.events.facts import Admitted, Ended, Fact
from rota.events.heartbeats import Heartbeat
from rota.events.queries import QueuesQuery
from rota.events.requests import request_event
from rota.launcher.nats_server import scratch_server
from rota.services.runtime.dumps.format import HEAD_BYTES
from rota.services.runtime.snapshots import FACTS_BETWEEN, snapshots_folder

from .figures import Figure, itemise, require
from .logs import BATCH, NODES, turnover, write_log
from .processes import ROTA, Stopwatch, await_history, memory_mb, services

_RESTARTS = 3


@asynccontextmanager
async def nodes_alive(bus: Bus, live: int) -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            for number in range(NODES):
                await publish_heartbeat(bus, f"n{number}", heartbeat)
            await asyncio.sleep(10)

    heartbeat = Heartbeat.parse({"resources": {"cpu": live + BATCH}})
    async with asyncio.TaskGroup() as tasks:
        beating = tasks.create_task(beat())
        yield
        while beating.cancel():  # on Python 3.11 a cancel is lost if it meets a reply from NATS
            await asyncio.wait([beating], timeout=0.1)


async def request(bus: Bus, verb: str, names: list[str], **data: object) -> None:
    events = [
        request_event(f"workload.{verb}", {"name": name, **data}, f"{verb}-{name}", "benchmark")
        for name in names
    ]
    await publish_requests(bus, "lab", "ann", events)


async def await_fact(bus: Bus, after: int, kind: type[Fact], name: str) -> int:
    async with aclosing(Log(bus).follow(after)) as batches:
        while True:
            for commit in map(decode_commit, await anext(batches)):
                if any(isinstance(f, kind) and f.subject == f"lab/{name}" for f in commit.facts):
                    return commit.position


async def await_api(bus: Bus, head: int, running: int) -> None:
    await await_history(bus, head)
    [root] = await ask_all(bus, QueuesQuery(names=["root"], position=head))
    require("running", root["runningCount"], running)


def snapshot_of(bus: Bus) -> Path:
    return snapshots_folder(bus) / f"{bus.subjects.prefix}.snapshot"


async def await_snapshot(bus: Bus, head: int) -> None:
    """Killed before they have written it, the services would replay the log at every restart."""
    while True:
        with suppress(FileNotFoundError), snapshot_of(bus).open("rb") as file:
            if int(file.read(HEAD_BYTES)[-20:]) >= head:  # as the release has it too
                return
        await asyncio.sleep(0.2)


async def run_until_killed(
    bus: Bus, written: int, live: int, command: Sequence[str] = ROTA
) -> tuple[float, dict[str, float]]:
    """Gives the time to the first admission, and the services' memory at the end."""
    await request(bus, "submit", ["cold"], queue="q0")
    async with services(bus, command=command) as processes:
        watch = Stopwatch(processes)
        head = await await_fact(bus, written, Admitted, "cold")
        cold_s = watch.wall_s
        await await_api(bus, head, live + 1)
        await await_snapshot(bus, written)

        for start in range(0, int(0.9 * FACTS_BETWEEN / 3), BATCH):  # three facts each
            names = [f"held{number}" for number in range(start, start + BATCH)]
            await request(bus, "submit", names, queue="q0", held=True)
            await request(bus, "cancel", names)
        head = await await_fact(bus, head, Ended, names[-1])
        await await_api(bus, head, live + 1)
        return cold_s, memory_mb(processes)


async def time_restarts(bus: Bus, ended: int, live: int, is_upgrade: bool = False) -> list[Figure]:
    admitted_s, answered_s, head = [], [], await Log(bus).head()
    for number in range(1, _RESTARTS + 1):
        await request(bus, "submit", [f"warm{number}"], queue="q0")
        async with services(bus) as processes:
            watch = Stopwatch(processes)
            head = await await_fact(bus, head, Admitted, f"warm{number}")
            admitted_s.append(watch.wall_s)
            cpu = f"CPU by then: {itemise(watch.cpu_s)}"
            await await_api(bus, head, live + 1 + number)
            answered_s.append(watch.wall_s)
            memory = memory_mb(processes)
            if number == 1:
                first_cpu = cpu
                if is_upgrade:
                    await _replace_snapshot(bus, head)
    size, figures = f"{ended:,} ended", []
    if is_upgrade:
        what = f"{size}: from the upgrade to"
        figures = [
            Figure(f"{what} an admission", admitted_s.pop(0), "s", at_most=5, note=first_cpu),
            Figure(f"{what} api's answer", answered_s.pop(0), "s"),
        ]
    what, note = f"{size}: from a restart to", f"worst {max(admitted_s):.2f} s; {cpu}"
    return [
        *figures,
        Figure(f"{what} an admission, median", median(admitted_s), "s", at_most=3, note=note),
        Figure(f"{what} api's answer, median", median(answered_s), "s"),
        _largest(f"{size}: the largest service after the restart", memory),
    ]


async def _replace_snapshot(bus: Bus, head: int) -> None:
    """Work on until there is one in today's format, which is what later upgrades start from."""
    for start in range(0, FACTS_BETWEEN // 2, BATCH):
        names = [f"later{number}" for number in range(start, start + BATCH)]
        await request(bus, "submit", names, queue="q0", held=True)
        await request(bus, "cancel", names)
    await await_fact(bus, head, Ended, names[-1])
    await await_snapshot(bus, head)


def _largest(what: str, memory: dict[str, float]) -> Figure:
    return Figure(what, max(memory.values()), "MB", note=itemise(memory, 0))


async def measure(quick: bool) -> AsyncIterator[Figure]:
    sizes, live = ((3_000,), 200) if quick else ((100_000, 1_000_000), 10_000)
    for ended in sizes:
        async with scratch_server() as connection, open_bus(connection, name="benchmark") as bus:
            head, _ = await write_log(bus, turnover(ended + live, live))
            async with nodes_alive(bus, live):
                cold_s, memory = await run_until_killed(bus, head, live)
                yield Figure(f"{ended:,} ended: from nothing to an admission", cold_s, "s")
                yield _largest(f"{ended:,} ended: the largest service after the replay", memory)
                for figure in await time_restarts(bus, ended, live):
                    yield figure
