"""Whole durable lifecycles (submit, admit, finish) with no processes, in 30 queues.

The machine's speed swings, so those that are compared take turns, each on a cluster of its own.
"""

import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from .figures import Figure, itemise, ratio
from .frontend import POOL, Frontend, open_frontend
from .peers.release import RELEASE, RELEASED_PYTHON, without_release
from .peers.work import environment
from .processes import Processes, Stopwatch, await_calm, rota_up

QUEUES = 30
IN_FLIGHT = 3_000  # each that ends is replaced by a new one
WHAT, UNIT = "whole lifecycles", "a second"


@dataclass(slots=True)
class Contender:
    what: str
    frontend: Frontend
    processes: Processes
    sends_environments: bool = False
    submitted: int = 0
    took_s: float = 0
    cpu_s: Counter[str] = field(default_factory=Counter)

    async def take_turn(self, workloads: int, in_flight: int) -> None:
        last = self.submitted + workloads
        watch = Stopwatch({**self.processes, "frontend": psutil.Process()})
        for _ in range(in_flight):
            self._submit()
        async for kind, event in self.frontend.facts_until_ended(workloads):
            if kind == "admitted":
                self.frontend.finish(event)
            elif kind == "ended":
                took_s = watch.wall_s
                if self.submitted < last:
                    self._submit()
        self.took_s += took_s
        await await_calm(self.processes, percent=10)  # or its tidying would slow the next one down
        self.cpu_s.update(watch.cpu_s)

    def figure(self) -> Figure:
        cpu_us = {name: 1e6 * cpu_s / self.submitted for name, cpu_s in self.cpu_s.items()}
        note = f"µs of CPU each: {itemise(cpu_us, 0)}"
        return Figure(self.what, self.submitted / self.took_s, UNIT, note=note)

    def _submit(self) -> None:
        keys = {"env": environment(self.submitted)} if self.sends_environments else {}
        self.frontend.submit(queue=f"q{self.submitted % QUEUES}", **keys)
        self.submitted += 1


async def _start(stack: AsyncExitStack, python: str | Path) -> tuple[Frontend, Processes]:
    share = {"flavors": ["pool"], "guarantee": {"cpu": IN_FLIGHT // QUEUES}}
    queues = [{"kind": "Queue", "name": f"q{n}", **share} for n in range(QUEUES)]
    connection, processes = await stack.enter_async_context(rota_up([POOL, *queues], python=python))
    return await stack.enter_async_context(open_frontend(connection)), processes


async def measure(quick: bool) -> AsyncIterator[Figure]:
    turns, workloads, in_flight = (1, 300, 100) if quick else (3, 20_000, IN_FLIGHT)
    async with AsyncExitStack() as stack:
        one, another = [await _start(stack, sys.executable) for _ in range(2)]
        contenders = [
            Contender(f"{WHAT} with a 4 KB environment", *one, sends_environments=True),
            Contender(WHAT, *another),
        ]
        if RELEASED_PYTHON.exists():
            released = await _start(stack, RELEASED_PYTHON)
            contenders.append(Contender(f"{WHAT}: {RELEASE}", *released))
        for contender in contenders * turns:
            await contender.take_turn(workloads, in_flight)
    laden, bare, *release = (contender.figure() for contender in contenders)
    yield bare
    yield (theirs := release[0] if release else without_release(WHAT, UNIT))
    yield ratio(f"{WHAT}: rota over {RELEASE}", bare, theirs, at_least=2)
    yield laden
    yield ratio(f"{WHAT}: with an environment over without", laden, bare, at_least=0.7)
