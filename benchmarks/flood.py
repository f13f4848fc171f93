"""How long a submit waits for its answer while another principal of its namespace floods.

The flooder is a process of its own, which sends as fast as NATS answers, from several tasks.
"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rota.client import RotaError, connect
from rota.events.bus.connection import open_bus
from rota.events.bus.queries import WireQuery, ask_raw
from rota.events.bus.requests import publish_requests
from rota.events.bus.settings import Connection
from rota.events.requests import request_event

from .figures import Figure, itemise, percentile, require
from .processes import ROTA, Processes, Stopwatch, rota_up

_AT_ONCE = 4
_QUERIES_AT_ONCE = 200
_HELD = {"held": True, "labels": {"sweep": "1"}}
_ARRAY = {"array": {"indexes": "0-9999"}}
_POD_SETS = [{"name": f"s{number}"} for number in range(32)]
_TEN_OTHERS = [{"name": f"all.{index}"} for index in range(10)]
_CONFIG = {"manifests": [{"kind": "Queue", "name": f"q{number}"} for number in range(15_000)]}
_FLOOD_S = 5
_ids = count()


class _Wait(NamedTuple):
    wall_s: float
    cpu_s: dict[str, float]  # what the cluster used meanwhile, which other load does not inflate


def _asks(verb: str, number: int, **data: object) -> list[object]:
    return [
        request_event(f"workload.{verb}", data, str(next(_ids)), "flood") for _ in range(number)
    ]


FLOODS: dict[str, Callable[[], list[object]]] = {
    "submits": lambda: _asks("submit", 1_000, **_HELD),
    "junk": lambda: [{}] * 100_000,
    "malformed submits": lambda: _asks("submit", 1_000, comand=["true"]),
    "unknown types": lambda: _asks("submt", 1_000),
    "submits of 32 pod sets": lambda: _asks("submit", 500, podSets=_POD_SETS, **_HELD),
    "manifests": lambda: [request_event("config.apply", _CONFIG, str(next(_ids)), "flood")],
    "tiny messages": lambda: _asks("submit", 1, **_HELD),
    "large messages": lambda: _asks("submit", 1, command=["x" * 1_000] * 450, **_HELD),
    "arrays": lambda: _asks("submit", 2, **_ARRAY, **_HELD),
    "arrays that wait in line": lambda: _asks("submit", 2, **_ARRAY, resources={"cpu": 999}),
    "arrays of 32 pod sets": lambda: _asks("submit", 1, **_ARRAY, podSets=_POD_SETS),
    "arrays that wait for others": lambda: _asks("submit", 1, **_ARRAY, after=_TEN_OTHERS),
    "arrays and their cancels": lambda: [
        *_asks("submit", 1, name=(name := f"a{next(_ids)}"), **_ARRAY, **_HELD),
        *_asks("cancel", 1, name=name),
    ],
    "cancels": lambda: _asks("cancel", 1_000, name="none"),
    "updates of an array": lambda: _asks("update", 2, name="all", priority=next(_ids)),
    "queries": list,
}


async def measure(quick: bool) -> AsyncIterator[Figure]:
    for kind in list(FLOODS)[: 1 if quick else None]:
        async with _shared_namespace(1) as (connection, processes):
            flooder = await _start(sys.executable, "-m", __name__, kind, str(connection.home))
            try:
                await flooder.stdout.readline()
                end = asyncio.sleep(1 if quick else _FLOOD_S)
                waits = await _time_submits(connection, processes, end)
                require("the flooder's exit code", flooder.returncode, None)
            finally:
                if flooder.returncode is None:
                    flooder.kill()
                await flooder.wait()
        yield _slowest(f"a flood of {kind}", waits)

    arrays = 1 if quick else 19
    async with _shared_namespace(arrays) as (connection, processes):
        flags = ("--home", str(connection.home), "-n", "lab", "--as", "ann")
        began_s = time.perf_counter()
        cancel = await _start(*ROTA, "cancel", *flags, "--selector", "sweep")
        reading = asyncio.create_task(cancel.communicate())
        waits = await _time_submits(connection, processes, reading)
        took_s = time.perf_counter() - began_s
        require("cancelled", reading.result()[0].count(b" cancelled\n"), arrays * 10_000)
    yield Figure(f"`rota cancel` of {arrays * 10_000:,} workloads", took_s, "s")
    yield _slowest("that cancel", waits)


def _slowest(under: str, waits: list[_Wait]) -> Figure:
    waits_s = [wait.wall_s for wait in waits]
    cpu_s = max((wait.cpu_s for wait in waits), key=lambda used: sum(used.values()))
    note = f"of {len(waits)}; median {percentile(waits_s, 50):.2f} s; most CPU: {itemise(cpu_s, 2)}"
    return Figure(f"the slowest submit under {under}", max(waits_s), "s", at_most=1, note=note)


async def _start(*command: str) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *command, cwd=Path(__file__).parents[1], stdout=asyncio.subprocess.PIPE
    )


@asynccontextmanager
async def _shared_namespace(arrays: int) -> AsyncIterator[tuple[Connection, Processes]]:
    """In which ann has that many arrays of 10,000 held workloads."""
    async with rota_up() as (connection, processes):
        async with connect(replace(connection, namespace="lab", principal="ann")) as rota:
            for number in range(arrays):
                await rota.submit(name=f"all{number or ''}", **_ARRAY, **_HELD)
        yield connection, processes


async def _time_submits(connection: Connection, processes: Processes, until: object) -> list[_Wait]:
    end, waits = asyncio.ensure_future(until), []
    async with connect(replace(connection, namespace="lab", principal="bob")) as rota:
        while not end.done():
            watch = Stopwatch(processes)
            await rota.submit(held=True)
            waits.append(_Wait(watch.wall_s, watch.cpu_s))
            await asyncio.wait([end], timeout=0.1)
    return waits


async def _flood(kind: str, home: str) -> None:
    connection = Connection.resolve(home=home, namespace="lab", principal="ann")

    async def keep_sending() -> None:
        while True:
            with suppress(RotaError):
                if events := FLOODS[kind]():
                    await publish_requests(bus, "lab", "ann", events)
                else:
                    await ask_raw(bus, "workloads", WireQuery("workloads", {}))
                sent.set()

    async with open_bus(connection, name="flood") as bus, asyncio.TaskGroup() as tasks:
        sent = asyncio.Event()
        for _ in range(_QUERIES_AT_ONCE if kind == "queries" else _AT_ONCE):
            tasks.create_task(keep_sending())
        await sent.wait()
        print("flooding", flush=True)


if __name__ == "__main__":
    asyncio.run(_flood(*sys.argv[1:]))
