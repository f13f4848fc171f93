"""Starting tasks in the pods of a running job. It loads only the standard library."""

import asyncio
import logging
import math
import os
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

from ..events import limits
from ..events.errors import Refused, RotaError, TimedOut, Unreachable
from ..events.signals import signal_name

Ask = Callable[[str, dict[str, Any], float], Awaitable[Any]]
"""From a query's name, its keys and how long api may hold it, to the reply."""

_PASSING = ("NodeDown", "Starting")  # refusals that a restart of an agent or a keeper gives
_LOST = 255  # in the place of an exit code that nobody knows
_SHORTEST_WAIT_S = 3
_PARTING_S = 3
_SAY_AFTER_S = 30

log = logging.getLogger(__name__)


class Pod(NamedTuple):
    id: int
    rank: int
    node: str
    address: str
    resources: dict[str, str]
    gpus: int


class Exit(NamedTuple):
    code: int  # as a shell has it: 128 plus a signal, 127 if not found, 126 if it could not start
    signal: int | None = None
    message: str | None = None


class Allocation:
    """A running attempt. The tasks that it starts are killed once it is closed."""

    def __init__(self, ask: Ask, document: dict[str, Any], own_pod: int | None = None) -> None:
        self.id: int = document["id"]
        self.name = f"{document['namespace']}/{document['name']}"
        self.attempt: int = document["attempt"]
        self.pods = [Pod(*(pod[key] for key in Pod._fields)) for pod in document["pods"]]
        self.rank = next((pod.rank for pod in self.pods if pod.id == own_pod), None)
        self.was_ended = self.is_closed = False
        self._ask = ask
        self._by_rank = {pod.rank: pod for pod in self.pods}
        self._client = random_id()
        # Inside a job, an outage must not fail it. Its agent sees when it goes, so it has no lease.
        self._patience_s = limits.CLIENT_PATIENCE_S if own_pod is None else math.inf
        self._leased = own_pod is None
        self._renewals: dict[int, asyncio.Task[None]] = {}  # by rank

    async def start(
        self,
        command: Sequence[str],
        *,
        rank: int = 0,
        env: Mapping[str, str | None] | None = None,
        inherit: bool = True,
        cwd: str | None = None,
        stdin: bool | str = False,
        output: str | None = None,
        error: str | None = None,
        append: bool = False,
        gpus: Sequence[int] | None = None,
        terminal: tuple[int, int] | None = None,
    ) -> "Task":
        """Start a process in the pod of that rank. docs/steps.md explains each key.

        A command that cannot be run gives a task that has exited, with a message.
        """
        if not (pod := self._by_rank.get(rank)):
            raise Refused("NotFound", f"{self.name} has no pod of rank {rank}")
        task = Task(self, pod, is_terminal=terminal is not None)
        call = {
            "do": "start",
            "task": task.id,
            "command": list(command),
            "env": dict(env or {}),
            "inherit": inherit,
            "cwd": cwd,
            "stdin": stdin,
            "output": output,
            "error": error,
            "append": append,
            "gpus": None if gpus is None else list(gpus),
            "terminal": terminal and list(terminal),
        }
        self.keep_alive(pod)
        await self._call(pod, call)
        return task

    async def end(self, exit_code: int = 0) -> None:
        """End an attached job, as if its command had exited so."""
        try:
            await self._call(self.pods[0], {"do": "end", "exitCode": exit_code})
        except Refused as refusal:
            if refusal.reason != "Ended":
                raise
        self.was_ended = True

    async def close(self) -> None:
        """A node that cannot be told now sees it by the silence."""
        renewals, self._renewals, self.is_closed = self._renewals, {}, True
        for renewal in renewals.values():
            renewal.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_S):
                farewells = (self._call(self._by_rank[rank], {"do": "leave"}) for rank in renewals)
                await asyncio.gather(*farewells, return_exceptions=True)

    def keep_alive(self, pod: Pod, holds: bool = False) -> None:
        """Go on telling its node that this client lives, and perhaps that it `holds` the job."""
        if self._leased and pod.rank not in self._renewals:
            self._renewals[pod.rank] = asyncio.create_task(self._renew(pod, holds))

    async def _renew(self, pod: Pod, holds: bool) -> None:
        every_s = limits.CLIENT_LEASE_S / 5
        with suppress(RotaError):  # the pod has gone
            while True:
                due_s = monotonic() + every_s
                with suppress(TimeoutError):
                    async with asyncio.timeout(every_s):
                        await self._call(pod, {"do": "renew", "holds": holds})
                await asyncio.sleep(due_s - monotonic())

    async def _call(self, pod: Pod, call: dict[str, Any]) -> Any:
        place = {"workload": self.id, "pod": pod.id, "node": pod.node, "client": self._client}
        keys, wait_s = place | {"call": call}, call.get("wait", 0)
        return await persist(lambda: self._ask("call", keys, wait_s), self._patience_s)


class Task:
    """A process in one of a job's pods."""

    def __init__(self, allocation: Allocation, pod: Pod, is_terminal: bool) -> None:
        self.id = random_id()
        self.pod = pod
        self._allocation = allocation
        self._is_terminal = is_terminal
        self._exit: Exit | None = None
        self._unread: list[tuple[int, bytes]] = []
        self._received = self._sent = 0
        self._reading, self._writing = asyncio.Lock(), asyncio.Lock()

    async def output(self) -> AsyncIterator[tuple[int, bytes]]:
        """What it writes, each piece with 1 for stdout or 2 for stderr, until it has ended."""
        heard_s = monotonic()
        while self._unread or not self._exit:
            if self._unread:
                yield self._unread.pop()
                heard_s = monotonic()
            else:
                # Quiet ones are asked seldom. A read that is lost is missed only after its wait.
                quiet_s = 0 if self._is_terminal else monotonic() - heard_s
                await self._read(min(_SHORTEST_WAIT_S + int(quiet_s / 4), limits.TASK_WAIT_S))

    async def wait(self) -> Exit:
        """Until it has ended. Output that has not been read by then is dropped."""
        async for _ in self.output():
            pass
        assert self._exit
        return self._exit

    async def write(self, data: bytes) -> None:
        """To its stdin. It waits while the task does not read, and is dropped once it cannot."""
        async with self._writing:
            for first in range(0, len(data), limits.TASK_CHUNK_BYTES):
                chunk = data[first : first + limits.TASK_CHUNK_BYTES]
                call = {"do": "write", "offset": self._sent, "base64": b64encode(chunk).decode()}
                self._sent += len(chunk)
                while (reply := await self._tell(call)) and reply["offset"] < self._sent:
                    pass

    async def close_stdin(self) -> None:
        async with self._writing:
            await self._tell({"do": "write", "offset": self._sent, "close": True})

    async def signal(self, signal: int | str) -> None:
        """To its process group."""
        await self._tell({"do": "signal", "id": random_id(), "signal": signal_name(signal)})

    async def resize(self, rows: int, columns: int) -> None:
        await self._tell({"do": "resize", "terminal": [rows, columns]})

    async def _read(self, wait_s: int) -> None:
        async with self._reading:
            if self._unread or self._exit:
                return
            call = {"do": "read", "task": self.id, "offset": self._received, "wait": wait_s}
            try:
                reply = await self._allocation._call(self.pod, call)
            except Refused as refusal:
                if refusal.reason != "Lost":
                    raise
                self._exit = Exit(_LOST, message=f"the task was lost: {refusal}")
                return
            self._unread = [(stream, b64decode(text)) for stream, text in reply["pieces"]][::-1]
            self._received += sum(len(data) for _, data in self._unread)
            if exit := reply.get("exit"):
                self._exit = Exit(exit["code"], exit.get("signal"), exit.get("message"))

    async def _tell(self, call: dict[str, Any]) -> Any:
        """None if the task is gone, which `wait` reports."""
        try:
            if not self._exit:
                return await self._allocation._call(self.pod, call | {"task": self.id})
        except Refused as refusal:
            if refusal.reason not in ("Ended", "Lost"):
                raise
        return None


async def persist(attempt: Callable[[], Awaitable[Any]], patience_s: float) -> Any:
    """Try again while a service or an agent restarts."""
    give_up_s, say_s, pause_s = monotonic() + patience_s, monotonic() + _SAY_AFTER_S, 0.005
    while True:
        try:
            return await attempt()
        except (Refused, TimedOut, Unreachable) as error:
            final = isinstance(error, Refused) and error.reason not in _PASSING
            if final or monotonic() >= give_up_s:
                raise
            if monotonic() >= say_s:
                log.warning("rota: still waiting: %s", error)
                say_s = math.inf
        await asyncio.sleep(pause_s)
        pause_s = min(1.5 * pause_s, 1.0)


def random_id() -> str:
    return os.urandom(12).hex()
