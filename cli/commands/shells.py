"""`rota run`, `rota exec` and `rota signal`: commands that reach into running pods."""

import asyncio
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ...client.client import Client, connect
from ...client.environment import current_directory, inherited_environment, process_limits
from ...client.jobs import Job
from ...events.bus.settings import Connection
from ...events.errors import Refused, TimedOut
from ...events.signals import Audience, signal_name
from ..attachment import run_attached, until_told_to_end
from ..flags import (
    SIGNAL_HELP,
    TIME_HELP,
    ExclusiveFlag,
    TolerateFlag,
    WhereFlag,
    read_memory,
    read_pairs,
    read_priority,
    read_time_limit,
    read_warning,
    reading,
)
from ..rendering.terminal import note, show

Text = str | None
Texts = list[str] | None
Command = Annotated[
    Texts, typer.Argument(metavar="COMMAND", help="After `--`. With --pty, your shell by default.")
]
PtyFlag = Annotated[bool, Option("--pty", help="Give it a terminal, as a shell or editor needs.")]

_QUIET_S = 1.0  # a job that gets its room sooner needs no word about waiting


async def run(
    connection: Connection,
    command: Command = None,
    pty: PtyFlag = False,
    name: Annotated[Text, Option(help="Made up if not given.")] = None,
    queue: Annotated[Text, Option("--queue", "-q", help="A LocalQueue or a leaf Queue.")] = None,
    cpu: Annotated[Text, Option(help="Of each pod: 2, 0.5 or 500m.")] = None,
    mem: Annotated[Text, Option(help="Of each pod: 16G, or 512 for MiB.")] = None,
    gpu: Annotated[Text, Option(help="Of each pod: whole devices, or a part of one.")] = None,
    resource: Annotated[Texts, Option("--resource", "-r", help="Any other: NAME=Q.")] = None,
    count: Annotated[int | None, Option(help="Pods. Each runs it; the first has stdin.")] = None,
    max_per_node: Annotated[int | None, Option(help="The most pods on one node.")] = None,
    flavor: Annotated[Texts, Option(help="A flavor that it may use.")] = None,
    node_selector: Annotated[Texts, Option(help="A label of its nodes: NAME=VALUE.")] = None,
    where: WhereFlag = None,
    tolerate: TolerateFlag = None,
    exclusive: ExclusiveFlag = False,
    image: Annotated[Text, Option(help="A container image to run it in.")] = None,
    time: Annotated[Text, Option("--time", "-t", help=TIME_HELP)] = None,
    signal: Annotated[Text, Option(help=SIGNAL_HELP)] = None,
    priority: Annotated[Text, Option(help="A number, or a PriorityClass.")] = None,
    label: Annotated[Texts, Option("--label", "-l", help="NAME=VALUE.")] = None,
    account: Annotated[Text, Option("--account", "-A", help="For `usage --by account`.")] = None,
    chdir: Annotated[Path, Option(help="Where it starts.")] = Path(),
    env: Annotated[Texts, Option("--env", "-e", help="Set a variable: NAME=VALUE.")] = None,
    clean_env: Annotated[bool, Option("--clean-env", help="Inherit no variables.")] = False,
) -> None:
    """Wait for room, run a command there as if it ran here, and exit as it does.

    The job ends with this process.
    """
    words = _command_or_shell(command, pty)
    given = {"cpu": cpu, "memory": read_memory(mem), "gpu": gpu}
    resources = {kind: amount for kind, amount in given.items() if amount is not None}
    inherited = process_limits() if clean_env else inherited_environment(note)
    keys = {
        "name": name,
        "queue": queue,
        "resources": (resources | read_pairs("--resource", resource)) or None,
        "count": count,
        "maxPerNode": max_per_node,
        "flavors": flavor or None,
        "nodeSelector": read_pairs("--node-selector", node_selector) or None,
        "where": where,
        "tolerations": tolerate or None,
        "exclusive": exclusive or None,
        "image": image,
        "account": account,
        "timeLimit": read_time_limit(time),
        "warning": read_warning(signal),
        "priority": read_priority(priority),
        "labels": read_pairs("--label", label) or None,
        "workdir": str(chdir if chdir.is_absolute() else current_directory() / chdir),
        "env": inherited | read_pairs("--env", env),
    }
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
