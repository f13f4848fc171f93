"""The CPU that all of `rota up` uses with nothing to do, and with a backlog that cannot fit."""

import asyncio
from collections.abc import AsyncIterator

from rota.client import connect

from .figures import Figure, itemise, require
from .processes import Processes, Stopwatch, await_calm, await_history, rota_up

QUEUES = 10
CPUS = 64


async def _at_rest(what: str, processes: Processes, window_s: float) -> Figure:
    await await_calm(processes, percent=5)
    watch = Stopwatch(processes)
    await asyncio.sleep(window_s)
    percent = watch.percent_of_a_core
    return Figure(what, sum(percent.values()), "% of a core", at_most=1, note=itemise(percent, 2))


async def measure(quick: bool) -> AsyncIterator[Figure]:
    each, window_s = (10, 0.5) if quick else (10_000, 60)  # CPU time is counted in steps of 10 ms
    queues = [{"kind": "Queue", "name": f"q{n}", "guarantee": "1w"} for n in range(QUEUES)]
    queues[0]["preemptible"] = False
    async with rota_up(queues, node_cpus=CPUS) as (connection, processes):
        yield await _at_rest("an idle cluster", processes, window_s)

        async with connect(connection) as rota:
            await (await rota.submit(queue="q0", resources={"cpu": CPUS})).admitted()
            for n in range(QUEUES):
                array = {"indexes": f"1-{each}"}
                await rota.submit(queue=f"q{n}", resources={"cpu": n + 1}, array=array)
            await await_history(rota.bus, await rota.head())
        figure = await _at_rest(f"{QUEUES * each:,} pending that cannot fit", processes, window_s)
        async with connect(connection) as rota:
            [root] = await rota.get("queues", "root")
        require(
            "running, pending", (root["runningCount"], root["pendingCount"]), (1, QUEUES * each)
        )
        yield figure
