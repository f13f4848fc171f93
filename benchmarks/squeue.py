"""How long `squeue` takes to list 10,000 jobs, from starting the process to its exit."""

import os
import subprocess
import time
from collections import Counter
from collections.abc import AsyncIterator
from statistics import median

from rota.client import Refused, connect

from .figures import Figure, require
from .processes import install_slurm_commands, rota_up

_RUNNING = 64


async def measure(quick: bool) -> AsyncIterator[Figure]:
    count, runs = (200, 2) if quick else (10_000, 12)
    async with rota_up() as (connection, _):
        # Each job has a name of its own, so none is gathered into an array's line. They have no
        # command, so those that are admitted stay.
        cloud = {"name": "cloud", "guarantee": {"cpu": _RUNNING}}
        jobs = [{"name": f"j{n}", "labels": {"job-name": f"j{n}"}} for n in range(count)]
        async with connect(connection) as rota:
            await rota.apply(
                [
                    {"kind": "Flavor", "name": "cloud", "placement": "external"},
                    {"kind": "Queue", "name": "default", "flavors": [cloud]},
                ]
            )
            queued = await rota.submit_all(jobs)
            require("refusals", [each for each in queued if isinstance(each, Refused)], [])
            await queued[_RUNNING - 1].admitted()

        folder = install_slurm_commands(connection.home)
        environment = os.environ | {"ROTA_HOME": str(connection.home)}
        took_ms = []
        for _ in range(runs):
            began_s = time.perf_counter()
            listing = subprocess.check_output([folder / "squeue"], env=environment, text=True)
            took_ms.append(1000 * (time.perf_counter() - began_s))
            states = Counter(line.split()[4] for line in listing.splitlines())
            require("the states", states, {"ST": 1, "R": _RUNNING, "PD": count - _RUNNING})
    # The first run leaves the bytecode that an install would have.
    yield Figure(f"`squeue` with {count:,} jobs, median", median(took_ms[1:]), "ms", at_most=400)
