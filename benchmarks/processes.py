"""rota's real processes, and what they use."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psutil

from rota.cli.commands.demo_cluster import demo_cluster
from rota.client import connect
from rota.events.bus.connection import Bus
from rota.events.bus.queries import ask_all
from rota.events.bus.settings import Connection
from rota.events.errors import Refused, TimedOut, Unreachable
from rota.events.queries import HistoryQuery
from rota.launcher.supervisor import PIDS
from rota.launcher.up import SERVICES

from .figures import WrongResult

Processes = Mapping[str, psutil.Process]
DURABLE = "durable: each request and each decision is synced to disk"


def rota_command(python: str | Path) -> tuple[str, ...]:
    return str(python), "-P", "-m", "rota.cli"


ROTA = rota_command(sys.executable)


def install_slurm_commands(home: Path) -> Path:
    subprocess.run([*ROTA, "slurm", "install", home / "bin"], check=True, capture_output=True)
    return home / "bin"


@asynccontextmanager
async def rota_up(
    manifests: Sequence[Mapping[str, Any]] = (),
    node_cpus: int = 64,
    python: str | Path = sys.executable,
) -> AsyncIterator[tuple[Connection, Processes]]:
    """As a user starts it: with fsync and credentials, and one agent."""
    async with demo_cluster(python) as cluster:
        async with connect(cluster.connection) as rota:
            [node] = await rota.get("nodes")
            declared = {"kind": "Node", "name": node["name"], "resources": {"cpu": node_cpus}}
            await rota.apply([declared, *manifests])
        yield cluster.connection, processes_of(cluster.home)


def processes_of(home: Path) -> Processes:
    """Those of the `rota up` that runs there."""
    pids = json.loads((home / PIDS).read_text())
    return {name: psutil.Process(pid) for name, pid in pids.items()}


@asynccontextmanager
async def services(
    bus: Bus, names: Sequence[str] = SERVICES, command: Sequence[str] = ROTA, **variables: str
) -> AsyncIterator[Processes]:
    """On a scratch server, whose log may have been written beforehand. Leaving kills them."""
    flags = ("--url", bus.connection.url, "--home", str(bus.connection.home))
    keys = {"env": os.environ | variables, "stderr": subprocess.PIPE}
    started = {}
    try:
        for name in names:
            started[name] = await asyncio.create_subprocess_exec(
                *command, "serve", name, *flags, **keys
            )
        async with asyncio.TaskGroup() as tasks:
            watchers = [tasks.create_task(_fail_on_exit(*each)) for each in started.items()]
            yield {name: psutil.Process(process.pid) for name, process in started.items()}
            for watcher in watchers:
                watcher.cancel()
    finally:
        for process in started.values():
            if process.returncode is None:
                process.kill()
            await process.wait()


async def _fail_on_exit(name: str, process: asyncio.subprocess.Process) -> None:
    _, complaints = await process.communicate()
    raise WrongResult(f"{name} exited: {complaints.decode()[-500:]}")


async def await_history(bus: Bus, head: int) -> None:
    """Until api answers from a history that reaches that position."""
    while True:
        try:
            await ask_all(bus, HistoryQuery(through=1, position=head))
            return
        except (Unreachable, TimedOut, Refused) as error:
            if isinstance(error, Refused) and error.reason != "Behind":
                raise
        await asyncio.sleep(0.05)


def memory_mb(processes: Processes) -> dict[str, float]:
    return {name: process.memory_info().rss / 1e6 for name, process in processes.items()}


class Stopwatch:
    """Wall time and each process's CPU time, with that of the children it has waited for."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._cpu_s = self._read()
        self._began_s = time.perf_counter()

    @property
    def wall_s(self) -> float:
        return time.perf_counter() - self._began_s

    @property
    def cpu_s(self) -> dict[str, float]:
        return {name: now_s - self._cpu_s[name] for name, now_s in self._read().items()}

    @property
    def percent_of_a_core(self) -> dict[str, float]:
        return {name: 100 * cpu_s / self.wall_s for name, cpu_s in self.cpu_s.items()}

    def _read(self) -> dict[str, float]:
        return {name: sum(each.cpu_times()[:4]) for name, each in self._processes.items()}


async def await_calm(processes: Processes, percent: float, most_s: int = 30) -> None:
    """Until they use less than that much of a core for a second. If they never do, it will show."""
    for _ in range(most_s):
        watch = Stopwatch(processes)
        await asyncio.sleep(1)
        forked = any(processes[name].children() for name in SERVICES)  # to save a state
        if sum(watch.percent_of_a_core.values()) < percent and not forked:
            return
