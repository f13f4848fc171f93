"""A job that srun or salloc asks for, waits for, and holds for as long as it lives."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from ...client.client import Client, connect
from ...client.environment import current_directory, inherited_environment
from ...client.jobs import Job
from ...client.tasks import Allocation
from ...events.errors import Invalid, Refused
from ...formats.slurm.job import job_keys
from ...formats.slurm.options import Options
from ...formats.srun.step import patience_s
from ..rendering.terminal import note
from .launch import tell
from .submission import partition_nodes, submit_job

_QUIET_S = 1.0  # a job that gets its room sooner needs no word about waiting
_OVER = ("Ended", "NotRunning")

Use = Callable[[Job, Allocation, dict[str, str]], Awaitable[int]]
"""From the job, its room and its variables to its exit code."""


class NewJob:
    def __init__(self, program: str, options: Options, notes: list[str], name: str) -> None:
        self._program = program
        self._options = options
        self._notes = notes
        self._name = name

    async def hold(self, use: Use) -> int:
        async with connect() as rota:
            keys = await self.keys(rota)
            job = await submit_job(rota, keys | {"attached": True})
            code = 0
            try:
                async with AsyncExitStack() as stack:
                    allocation = await self.wait(job, stack.enter_async_context(job.attach()))
                    code = await use(job, allocation, keys["env"])
                    await allocation.end(code)
            except Refused as refusal:
                if refusal.reason not in _OVER:
                    raise
            outcome = await job.wait()
        if outcome.succeeded or (outcome.reason, outcome.exit_code) == ("Error", code):
            return code
        why = outcome.message or outcome.reason
        note(f"{self._program}: Job allocation {job.id} has been revoked: {why}")
        return code or 1

    async def keys(self, rota: Client) -> dict[str, Any]:
        try:
            nodes = await partition_nodes(rota, self._options)
            environment, folder = inherited_environment(note), current_directory()
            keys = job_keys(self._options, self._name, environment, folder, nodes)
        except Refused as refusal:
            raise Invalid(f"Unable to allocate resources: {refusal}") from None
        tell(self._program, self._notes)
        return keys

    async def wait(self, job: Job, room: Awaitable[Allocation]) -> Allocation:
        """With --immediate, only a job that is still in its queue is given up."""
        most_s = patience_s(self._options)
        waiting = asyncio.ensure_future(room)
        try:
            await asyncio.wait([waiting], timeout=most_s or _QUIET_S)
            if waiting.done() or (status := await job.status())["phase"] != "Pending":
                return await waiting
            if most_s:
                raise Invalid("Unable to allocate resources: Requested nodes are busy")
            why = f" ({status['message']})" if status["message"] else ""
            self.say(f"job {job.id} queued and waiting for resources{why}")
            allocation = await waiting
            self.say(f"job {job.id} has been allocated resources")
            return allocation
        finally:
            waiting.cancel()
            with suppress(asyncio.CancelledError, Refused):
                await waiting

    def say(self, line: str) -> None:
        if "quiet" not in self._options:
            note(f"{self._program}: {line}")
