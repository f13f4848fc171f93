"""`rota submit`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ...client.client import connect
from ...client.environment import inherited_environment
from ...events.bus.settings import Connection
from ...events.errors import Refused
from ..flags import Number, Text, Texts, read_moment, reading
from ..job_flags import JobFlags, given
from ..outcomes import exit_code_of, warn_if_hopeless, warn_if_untold
from ..references import home_namespace, shortest_reference
from ..rendering.terminal import note, show

_NOTIFY = "When to tell you, with commas: started, ended, failed, requeued, limit90 and others."
_MOMENT = "Its earliest start: 2030-01-31T12:00 (local unless it says), or 2h from now."


async def submit(
    connection: Connection,
    flags: JobFlags,
    command: Annotated[Texts, typer.Argument(metavar="COMMAND", help="It may follow `--`.")] = None,
    file: Annotated[Text, Option("--file", "-f", help="Workloads, in place of a command.")] = None,
    min_count: Annotated[Number, Option(help="The fewest pods that it can start with.")] = None,
    elastic: Annotated[bool, Option("--elastic", help="Grow toward --count.")] = False,
    together: Annotated[Text, Option(help="A label whose value all its nodes share.")] = None,
    array: Annotated[Text, Option(help="Indexes: 0-99, 1,3,5, or 0-99%10 to cap them.")] = None,
    max_running: Annotated[Number, Option(help="The most of an array that run at once.")] = None,
    after: Annotated[
        Texts, Option(help="Wait for NAME to succeed, or NAME:started, :failed or :ended.")
    ] = None,
    after_each: Annotated[Texts, Option(help="The same, between arrays, index by index.")] = None,
    any_of: Annotated[bool, Option("--any-of", help="One --after is enough.")] = False,
    singleton: Annotated[Text, Option(help="Wait for your earlier jobs of this name.")] = None,
    not_before: Annotated[Text, Option("--not-before", "--begin", help=_MOMENT)] = None,
    deadline: Annotated[Text, Option(help="When it must have ended, as for --begin.")] = None,
    retries: Annotated[Number, Option(help="How often to try again after a failure.")] = None,
    no_requeue: Annotated[bool, Option("--no-requeue", help="End it if it is preempted.")] = False,
    hold: Annotated[bool, Option("--hold", help="Keep it waiting until `rota release`.")] = False,
    notify: Annotated[Text, Option(help=_NOTIFY)] = None,
    notify_to: Annotated[
        Texts, Option(help="A user or an address to mail, in place of you.")
    ] = None,
    notify_each: Annotated[
        bool, Option("--notify-each", help="Tell of each workload of an array.")
    ] = False,
    wait: Annotated[bool, Option("--wait", help="Wait for it, and exit as it does.")] = False,
) -> None:
    """Queue a command, or the workloads in a file, and print each name.

    A job starts in this directory and, unless --clean-env is given, with this environment, umask
    and ulimits. A flag that takes NAME=VALUE, a flavor or a dependency may be repeated.
    """
    awaited = [_read_dependency(text) for text in after or ()]
    awaited += [_read_dependency(text) | {"each": True} for text in after_each or ()]
    of_workload = flags.of_workload() | given(
        array=_read_array(array, max_running),
        after=awaited or None,
        anyOf=any_of or None,
        singleton=singleton,
        notBefore=read_moment("--not-before", not_before),
        deadline=read_moment("--deadline", deadline),
        retries=retries,
        requeue=False if no_requeue else None,
        held=hold or None,
        notify=given(
            when=None if notify is None else notify.split(","),
            to=notify_to or None,
            each=notify_each or None,
        )
        or None,
    )
    of_pod_set = flags.of_pod_set() | given(
        command=command or None, minCount=min_count, elastic=elastic or None, together=together
    )
    if file is None and not command:
        raise typer.BadParameter("give a command after `--`, or a file with -f")
    if file is not None and of_pod_set:
        raise typer.BadParameter(f"with -f, `{next(iter(of_pod_set))}` belongs in the file")
    workloads = [of_workload | of_pod_set] if file is None else _read_file(file, of_workload)
    inherited = {} if flags.clean_env else inherited_environment(note)
    for workload in workloads:
        _start_here(workload, flags.folder, inherited, flags.variables)
    await _submit_all(connection, workloads, from_flags=file is None, wait=wait)


async def _submit_all(
    connection: Connection, workloads: list[dict[str, Any]], *, from_flags: bool, wait: bool
) -> None:
    """The cluster checks the flags' values: loading the models to do so here is slow."""
    async with connect(connection) as rota:
        jobs = []
        for workload, answer in zip(workloads, await rota.submit_all(workloads), strict=True):
            if not isinstance(answer, Refused):
                jobs.append(answer)
                show(shortest_reference(home_namespace(connection), answer.namespace, answer.name))
            elif from_flags and answer.reason == "Malformed":
                raise typer.BadParameter(answer.message)
            else:
                which = f"{workload.get('name', 'a workload')}: " if len(workloads) > 1 else ""
                note(f"rota: {which}{answer}")
        await warn_if_hopeless(rota, jobs)
        await warn_if_untold(rota, workloads if jobs else [])
        if len(jobs) < len(workloads):
            raise typer.Exit(1)
        if wait:
            raise typer.Exit(await exit_code_of(jobs))


def _read_file(file: str, overrides: dict[str, Any]) -> list[dict[str, Any]]:
    from ...events.workloads import Workload
    from ...formats.workloads import read_workloads

    found = read_workloads(file)
    for line in found.notes:
        note(line)
    if "name" in overrides and len(found.workloads) > 1:
        raise typer.BadParameter("the file holds several workloads", param_hint="--name")
    workloads = []
    for workload in found.workloads:
        keys = workload.wire() | overrides
        if "labels" in overrides:
            keys["labels"] = (workload.labels or {}) | overrides["labels"]
        with reading():
            workloads.append(Workload.parse(keys).wire())
    return workloads


def _start_here(
    workload: dict[str, Any], folder: Path, inherited: dict[str, str], typed: dict[str, str]
) -> None:
    for pod_set in workload.get("podSets", [workload]):
        if pod_set.get("command") or pod_set.get("once") or pod_set.get("script") is not None:
            pod_set["workdir"] = str(folder / (pod_set.get("workdir") or ""))
            pod_set["env"] = inherited | (pod_set.get("env") or {}) | typed


def _read_array(text: str | None, max_running: int | None) -> dict[str, Any] | None:
    if text is None:
        if max_running is not None:
            raise typer.BadParameter("it caps an --array", param_hint="--max-running")
        return None
    indexes, percent, cap = text.partition("%")
    if percent and max_running is not None:
        raise typer.BadParameter("give the cap after % or as --max-running, not both")
    if percent and not (cap.isascii() and cap.isdigit() and len(cap) < 10):
        raise typer.BadParameter(f"{cap[:20]!r} is not a number of workloads", param_hint="--array")
    return given(indexes=indexes, maxRunning=int(cap) if percent else max_running)


def _read_dependency(text: str) -> dict[str, Any]:
    name, colon, state = text.partition(":")
    return {"name": name, "state": state} if colon else {"name": name}
