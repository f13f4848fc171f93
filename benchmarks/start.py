"""From a submit to the start of its process on an idle cluster, by the process's own clock.

Each submit has a 4 KB environment, for rota and its peers alike.
"""

import asyncio
import time
from collections.abc import AsyncIterator

from rota.client import connect

from .figures import Figure, ratio, require
from .peers.apart import HYPERQUEUE, SLURM, measure_peer
from .peers.work import CPUS, PAUSE_S, checked_stamp_command, environment, median_start_ms
from .processes import DURABLE, rota_up

WHAT = "submit to start, median"


async def start_ms(jobs: int) -> float:
    async with rota_up(node_cpus=CPUS) as (connection, _), connect(connection) as rota:
        stamps, submitted_s = connection.home / "stamps", []
        for number in range(jobs):
            command = ["sh", "-c", checked_stamp_command(stamps, number)]
            env = environment(number)
            await asyncio.sleep(PAUSE_S)
            submitted_s.append(time.time())
            job = await rota.submit(command=command, env=env)
            require("how it ended", (await job.wait()).phase, "Succeeded")
        return median_start_ms(stamps, submitted_s)


async def measure(quick: bool) -> AsyncIterator[Figure]:
    jobs = 3 if quick else 31
    yield (rota := Figure(f"{WHAT}: rota", await start_ms(jobs), "ms", note=DURABLE))
    yield (slurm := await measure_peer(SLURM, "start_ms", jobs, WHAT, "ms"))
    yield ratio(f"{WHAT}: {SLURM} over rota", slurm, rota, at_least=50)
    yield (hyperqueue := await measure_peer(HYPERQUEUE, "start_ms", jobs, WHAT, "ms"))
    yield ratio(f"{WHAT}: rota over {HYPERQUEUE}", rota, hyperqueue, at_most=1.2)
