"""`rota run`, `rota exec` and `rota signal`: commands that reach into running pods."""

import asyncio
import os
from typing import Annotated, Any

import typer
from typer import Option

from ...client.client import Client, connect
from ...client.environment import inherited_environment, process_limits
from ...client.jobs import Job
from ...events.bus.settings import Connection
from ...events.errors import Refused, TimedOut
from ...events.signals import Audience, signal_name
from ..attachment import run_attached, until_told_to_end
from ..flags import Text, Texts, reading
from ..job_flags import JobFlags
from ..rendering.terminal import note, show

Command = Annotated[
    Texts, typer.Argument(metavar="COMMAND", help="After `--`. With --pty, your shell by default.")
]
PtyFlag = Annotated[bool, Option("--pty", help="Give it a terminal, as a shell or editor needs.")]

_QUIET_S = 1.0  # a job that gets its room sooner needs no word about waiting


async def run(
    connection: Connection,
    flags: JobFlags,
    command: Command = None,
    pty: PtyFlag = False,
) -> None:
    """Wait for room, run a command there as if it ran here, and exit as it does.

    The job ends with this process. With --count, each pod runs it, and the first has stdin.
    """
    words = _command_or_shell(command, pty)
    inherited = process_limits() if flags.clean_env else inherited_environment(note)
    keys = flags.of_workload() | flags.of_pod_set()
    keys |= {"workdir": str(flags.folder), "env": inherited | flags.variables}
    raise typer.Exit(await until_told_to_end(_run(connection, keys, words, pty)))


async def _run(connection: Connection, keys: dict[str, Any], command: list[str], pty: bool) -> int:
    async with connect(connection) as rota:
        try:
            job = await rota.submit(attached=True, **keys)
        except Refused as refusal:
            if refusal.reason == "Malformed":
                raise typer.BadParameter(refusal.message) from None
            raise
        telling = asyncio.create_task(_say_why_it_waits(job))
        code = 0
        try:
            async with job.attach() as allocation:
                ranks = [pod.rank for pod in allocation.pods]
                code = await run_attached(allocation, ranks, command, pty)
                await allocation.end(code)
        except Refused as refusal:
            if refusal.reason not in ("Ended", "NotRunning"):
                raise
        finally:
            telling.cancel()
        outcome = await job.wait()
        if not outcome.succeeded and outcome.message != f"exit code {code}":
            note(f"{job}: {outcome.phase}: {outcome.message or outcome.reason}")
        return code if code or outcome.succeeded else outcome.exit_code or 1


async def _say_why_it_waits(job: Job) -> None:
    try:
        await job.admitted(_QUIET_S)
    except TimedOut:
        if (status := await job.status())["phase"] == "Pending":
            note(f"{job} waits: {status['message'] or 'for its turn'}")
    except Refused:
        pass  # `attach` raises it too


async def enter(
    connection: Connection,
    name: Annotated[str, typer.Argument(metavar="JOB", help="`name` or `namespace/name`.")],
    command: Command = None,
    pty: PtyFlag = False,
    rank: Annotated[int | None, Option(help="Which pod. By default the first.")] = None,
    node: Annotated[Text, Option(help="The first pod on this node.")] = None,
) -> None:
    """Run a command inside a running job of yours, with its account, variables and GPUs."""
    words = _command_or_shell(command, pty)

    async def work() -> int:
        async with connect(connection) as rota:
            allocation = await (await rota.job(name)).enter()
            pods = allocation.pods
            chosen = [pod for pod in pods if rank in (None, pod.rank) and node in (None, pod.node)]
            if not chosen:
                has = ", ".join(f"rank {pod.rank} on {pod.node}" for pod in pods[:8])
                raise Refused("NotFound", f"{allocation.name} has no such pod; it has {has}")
            return await run_attached(allocation, [chosen[0].rank], words, pty)

    raise typer.Exit(await until_told_to_end(work()))


async def send_signal(
    connection: Connection,
    signal: Annotated[str, typer.Argument(metavar="SIGNAL", help="A name or number: USR1, 10.")],
    names: Annotated[list[str], typer.Argument(metavar="JOB", help="`name` or `namespace/name`.")],
    to: Annotated[
        Audience, Option(help="Every process, each pod's first alone, or tasks alone.")
    ] = "all",
) -> None:
    with reading():
        signal = signal_name(signal)
    async with connect(connection) as rota:
        sent = await asyncio.gather(*(_send(rota, name, signal, to) for name in names))
    if not all(sent):
        raise typer.Exit(1)


async def _send(rota: Client, name: str, signal: str, to: Audience) -> bool:
    try:
        sent = await rota.signal(name, signal, to=to)
    except Refused as refusal:
        note(f"rota: {name}: {refusal}")
        return False
    if sent:
        show(f"{name} was sent {signal}")
    else:
        note(f"rota: {name}: it has no such process running")
    return sent


def _command_or_shell(command: list[str] | None, pty: bool) -> list[str]:
    if not (command or pty):
        raise typer.BadParameter("give a command after `--`, or --pty for a shell")
    return command or [os.environ.get("SHELL") or "/bin/sh"]
