"""Whether, with retention, the stream and the services stay one size as the log grows tenfold.

For each size a log is written, the four services replay it, and retention is turned on. Once the
stream has been trimmed, it and the services are measured. Then a queue manager and a scheduler
start in an empty home, and are timed to their first admission.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace

from rota.events.bus.connection import Bus, open_bus
from rota.events.bus.jetstream import stream_info
from rota.events.bus.log import Log
from rota.events.bus.notes import describe_log
from rota.events.bus.requests import publish_requests
from rota.events.facts import Admitted
from rota.events.requests import request_event
from rota.launcher.nats_server import scratch_server
from rota.services.runtime.memory import ROUND_S

from .figures import Figure, ratio, require
from .logs import turnover, write_log
from .processes import Stopwatch, await_calm, memory_mb, services
from .restart import await_api, await_fact, nodes_alive, request

KEEP_COMMITS = 300  # of 200 workloads each, so about the last 20,000 workloads
_ADMITTING = ("queues", "scheduler")
_COMPARED = ("the stream", "queues", "scheduler", "preemptor", "api")


async def trim(bus: Bus, folder: str, keep_commits: int) -> None:
    retention = {"keep": "0s", "keepCommits": keep_commits, "folder": folder}
    manifests = [{"kind": "Settings", "retention": retention}]
    event = request_event("config.apply", {"manifests": manifests}, "retain", "benchmark")
    await publish_requests(bus, "admin", "ann", [event])
    while (stream := await describe_log(bus)).head - stream.first > 1.1 * keep_commits:
        await asyncio.sleep(0.5)


async def stream_mb(bus: Bus) -> float:
    return (await stream_info(bus, bus.subjects.stream("FACTS")))["state"]["bytes"] / 1e6


async def retain(ended: int, live: int, keep_commits: int) -> dict[str, Figure]:
    async with scratch_server() as connection, open_bus(connection, name="benchmark") as bus:
        head, _ = await write_log(bus, turnover(ended + live, live))
        untrimmed_mb, archive = await stream_mb(bus), connection.home / "archive"
        async with nodes_alive(bus, live), services(bus) as processes:
            await await_api(bus, head, live)
            await trim(bus, str(archive), keep_commits)
            await await_calm(processes, percent=10)
            await asyncio.sleep(ROUND_S)  # in which they give back what they have freed
            sizes_mb = {"the stream": await stream_mb(bus)} | memory_mb(processes)

        await request(bus, "submit", ["new"], queue="q0")
        elsewhere = replace(bus, connection=replace(connection, home=connection.home / "new"))
        async with nodes_alive(bus, live), services(elsewhere, _ADMITTING) as processes:
            watch = Stopwatch(processes)
            head = await await_fact(bus, head, Admitted, "new")
            start_s = watch.wall_s

        async with aclosing(Log(bus).read(until=head)) as batches:
            require("commits read", sum([len(batch) async for batch in batches]), head)
        archive_mb = sum(file.stat().st_size for file in archive.glob("*/*")) / 1e6
    size = f"{ended:,} ended"
    figures = {name: Figure(f"{size}: {name}", sizes_mb[name], "MB") for name in _COMPARED}
    note = f"the untrimmed stream had {untrimmed_mb:,.0f} MB"
    return figures | {
        "archive": Figure(f"{size}: the archive", archive_mb, "MB", note=note),
        "start": Figure(f"{size}: from an empty home to an admission", start_s, "s"),
    }


async def measure(quick: bool) -> AsyncIterator[Figure]:
    sizes, live = ((8_000, 9_000), 200) if quick else ((100_000, 1_000_000), 10_000)
    results = []
    for ended in sizes:
        results.append(await retain(ended, live, 100 if quick else KEEP_COMMITS))
        for figure in results[-1].values():
            yield figure
    small, large = results
    for name in _COMPARED:
        yield ratio(
            f"{name}, the larger against the smaller", large[name], small[name], at_most=1.2
        )
