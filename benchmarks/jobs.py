"""Real `true` jobs on one node of 64 declared CPUs, from the first submit to the last end.

Each submit has a 4 KB environment, for rota and its peers alike.
"""

import time
from collections import Counter
from collections.abc import AsyncIterator

from rota.client import connect

from .figures import Figure, ratio, require
from .peers.apart import HYPERQUEUE, SLURM, measure_peer
from .peers.work import CPUS, environment
from .processes import DURABLE, rota_up

_LIFE = [f"rota.workload.{kind}" for kind in ("admitted", "started", "released", "ended")]


async def per_second(jobs: int, as_array: bool) -> float:
    true = {"command": ["true"]}
    workloads = [true | {"env": environment(number)} for number in range(jobs)]
    if as_array:
        workloads = [workloads[0] | {"array": {"indexes": f"1-{jobs}"}}]
    async with rota_up(node_cpus=CPUS) as (connection, _), connect(connection) as rota:
        await (await rota.submit(true)).wait()  # so that the agent's keeper has started
        before = await rota.head()
        began_s = time.perf_counter()
        submitted = await rota.submit_all(workloads)
        phases = {(await job.wait()).phase for job in submitted}
        took_s = time.perf_counter() - began_s
        facts = await rota.history(after=before)
    require("how they ended", phases, {"Succeeded"})
    lives: dict[str, list[str]] = {}
    for fact in facts:
        if fact.type in _LIFE and not (as_array and fact.subject == str(submitted[0])):
            lives.setdefault(fact.subject, []).append(fact.type)
    require("their lives", Counter(map(tuple, lives.values())), {tuple(_LIFE): jobs})
    return jobs / took_s


async def measure(quick: bool) -> AsyncIterator[Figure]:
    jobs = 20 if quick else 2_000
    what = f"{jobs:,} jobs as one array"
    rate = await per_second(jobs, as_array=True)
    yield (rota := Figure(f"{what}: rota", rate, "jobs/s", note=DURABLE))
    for peer, times in ((SLURM, 10), (HYPERQUEUE, 1.5)):
        yield (theirs := await measure_peer(peer, "array_per_s", jobs, what, "jobs/s"))
        yield ratio(f"{what}: rota over {peer}", rota, theirs, at_least=times)

    what = f"{jobs:,} single jobs"
    rate = await per_second(jobs, as_array=False)
    yield (rota := Figure(f"{what}: rota", rate, "jobs/s", note=DURABLE))
    yield (theirs := await measure_peer(HYPERQUEUE, "singles_per_s", jobs, what, "jobs/s"))
    yield ratio(f"{what}: rota over {HYPERQUEUE}", rota, theirs, at_least=1.5)
