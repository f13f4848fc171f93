"""Real `true` jobs through a hub and `rota dispatch`, to three clusters of 64 declared CPUs.

Each submit has a 4 KB environment. All share this machine, so the rate that matters is the one
that the busiest process would allow with a core to itself.
"""

import asyncio
import json
import subprocess
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import psutil

from rota.client import connect
from rota.events.bus.settings import OWNER_CREDENTIALS

from .figures import Figure, itemise, require
from .peers.work import CPUS, environment
from .processes import DURABLE, ROTA, Stopwatch, rota_up

_WORKERS = ("east", "north", "west")
_QUOTA = [{"name": "elsewhere", "extra": {"cpu": 2 * CPUS * len(_WORKERS)}}]
_HUB = [
    {"kind": "Flavor", "name": "elsewhere", "placement": "remote"},
    {"kind": "Queue", "name": "anywhere", "flavors": _QUOTA, "checks": ["bench"]},
]
_WORKER = [{"kind": "Queue", "name": "default", "checks": ["bench"]}]


async def measure(quick: bool) -> AsyncIterator[Figure]:
    jobs = 20 if quick else 3_000
    true = {"queue": "anywhere", "command": ["true"]}
    async with AsyncExitStack() as stack:
        hub, processes = await stack.enter_async_context(rota_up(_HUB))
        watched = {f"hub {name}": each for name, each in processes.items()}
        workers, clusters = [], []
        for worker in _WORKERS:
            connection, processes = await stack.enter_async_context(rota_up(_WORKER, CPUS))
            watched |= {f"{worker} {name}": each for name, each in processes.items()}
            clusters.append(
                {"name": worker, "credentials": f"{connection.home / OWNER_CREDENTIALS}"}
            )
            workers.append(connection)
        settings = hub.home / "dispatch.yaml"
        settings.write_text(json.dumps({"check": "bench", "clusters": clusters}))
        dispatcher = stack.enter_context(
            subprocess.Popen(
                [*ROTA, "dispatch", settings, "--home", hub.home], stderr=subprocess.DEVNULL
            )
        )
        stack.callback(dispatcher.kill)
        watched["dispatcher"] = psutil.Process(dispatcher.pid)

        rota = await stack.enter_async_context(connect(hub))
        warm_up = await rota.submit_all([true] * 2 * len(_WORKERS))
        await asyncio.gather(*(job.wait() for job in warm_up))
        watch = Stopwatch(watched)
        submitted = await rota.submit_all(true | {"env": environment(n)} for n in range(jobs))
        phases = {(await job.wait()).phase for job in submitted}
        took_s, cpu_s = watch.wall_s, watch.cpu_s

        require("how they ended", phases, {"Succeeded"})
        copies: Counter[str] = Counter()
        for connection in workers:
            async with connect(connection) as worker_client:
                found = await worker_client.get("workloads", all=True)
            copies.update("ran" if each["startedAt"] else "withdrawn" for each in found)
        require("the copies that ran", copies["ran"], jobs + len(warm_up))

    cost_us = {name: 1e6 * each / jobs for name, each in cpu_s.items()}
    note = f"{copies.total() / copies['ran']:.2f} copies for each"
    yield Figure("The dispatcher's CPU for a workload", cost_us["dispatcher"], "µs", note=note)
    for what, names in (("The hub's", ["hub"]), ("The three workers'", _WORKERS)):
        own: Counter[str] = Counter()
        for name, each in cost_us.items():
            cluster, _, process = name.partition(" ")
            if cluster in names and process not in ("agent", "up"):
                own[process] += each
        yield Figure(f"{what} services and NATS", own.total(), "µs", note=itemise(own, 0))
    busiest = max((name for name in cost_us if not name.endswith("agent")), key=cost_us.__getitem__)
    rate, note = 1e6 / cost_us[busiest], f"reckoned from the busiest: {busiest}"
    yield Figure("With a core for each process", rate, "jobs/s", note=note)
    yield Figure(f"{jobs:,} jobs, all on this machine", jobs / took_s, "jobs/s", note=DURABLE)
