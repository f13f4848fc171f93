"""Commands that act on workloads which have been submitted."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Annotated, Any

import typer

from ...client.client import Client, connect
from ...events import limits
from ...events.bus.settings import Connection
from ...events.errors import Invalid, Refused, TimedOut
from ...events.queries import WorkloadsQuery
from ...events.requests import Update
from ...events.times import parse_duration
from ..cancelling import cancel_if_many
from ..flags import (
    TIME_HELP,
    Names,
    QueueFlag,
    SelectorFlag,
    UserFlag,
    read_priority,
    read_time_limit,
    reading,
)
from ..outcomes import exit_code_of
from ..references import find_workloads, home_namespace, shortest_reference
from ..rendering.terminal import note, show

Action = Callable[..., Awaitable[bool]]
"""A method of `Client` that takes a name and an `id`."""


@dataclass(slots=True)
class Selection:
    names: list[str]
    filters: dict[str, str]


def _select(names: list[str] | None, **filters: str | None) -> Selection:
    given = {key: value for key, value in filters.items() if value is not None}
    if not names and not given:
        raise typer.BadParameter("name the workloads, or choose them with a flag (see --help)")
    with reading():
        WorkloadsQuery.parse(given)
    return Selection(list(dict.fromkeys(names or ())), given)


def _acting(action: Action, done: str) -> Callable[..., object]:
    async def command(
        connection: Connection,
        names: Names = None,
        selector: SelectorFlag = None,
        queue: QueueFlag = None,
        user: UserFlag = None,
    ) -> None:
        selection = _select(names, selector=selector, queue=queue, user=user)
        by_filters = action is Client.cancel and not selection.names
        if not (by_filters and await cancel_if_many(connection, selection.filters)):
            await _act_on_each(connection, selection, action, done)

    return command


cancel = _acting(Client.cancel, "cancelled")
requeue = _acting(Client.requeue, "requeued")
hold = _acting(Client.hold, "held")
release = _acting(Client.release, "released")


async def update(
    connection: Connection,
    names: Names = None,
    queue: Annotated[str | None, typer.Option("--queue", "-q", help="Move it here.")] = None,
    priority: Annotated[str | None, typer.Option(help="A number, or a PriorityClass.")] = None,
    time: Annotated[str | None, typer.Option("--time", "-t", help=TIME_HELP)] = None,
    count: Annotated[list[str] | None, typer.Option(help="Pods: N, or PODSET=N.")] = None,
    selector: SelectorFlag = None,
    user: UserFlag = None,
) -> None:
    changes: dict[str, Any] = {
        "queue": queue,
        "priority": read_priority(priority),
        "timeLimit": read_time_limit(time),
        "counts": dict(map(_read_count, count)) if count else None,
    }
    if time is not None and not changes["timeLimit"]:
        raise typer.BadParameter("a limit can be changed, but not removed", param_hint="--time")
    if all(change is None for change in changes.values()):
        raise typer.BadParameter("give --queue, --priority, --time or --count")
    with reading():
        Update.parse({"name": "any", **changes})
    selection = _select(names, selector=selector, user=user)
    await _act_on_each(connection, selection, partial(Client.update, **changes), "updated")


async def wait(
    connection: Connection,
    names: Names = None,
    selector: SelectorFlag = None,
    queue: QueueFlag = None,
    user: UserFlag = None,
    timeout: Annotated[str | None, typer.Option(help="Exit 4 after this long: 90s, 2h.")] = None,
) -> None:
    """Wait for workloads to end, and exit as the first that did not succeed.

    Names and labels also find those that have already ended. --queue and --user alone do not.
    """
    selection = _select(names, selector=selector, queue=queue, user=user)
    with reading("--timeout"):
        timeout_s = None if timeout is None else parse_duration(timeout) / 1000
    async with connect(connection) as rota:
        filters = selection.filters | {"all": bool(selector)}
        home = home_namespace(connection)
        found, unknown = await find_workloads(rota.get, home, selection.names, filters)
        if unknown and not selection.filters:
            raise Refused("NotFound", f"there is no workload {', '.join(unknown)}")
        if not found:
            note("no workload matches")
        ids = list({(w["namespace"], w["name"]): w["id"] for w in found}.values())  # the latest
        jobs = []
        for first in range(0, len(ids), limits.NAMES_PER_QUERY):
            jobs += await rota.jobs(ids=ids[first : first + limits.NAMES_PER_QUERY], all=True)
        try:
            async with asyncio.timeout(timeout_s):
                raise typer.Exit(await exit_code_of(jobs))
        except TimeoutError:
            raise TimedOut(f"still waiting after {timeout}") from None


async def _act_on_each(
    connection: Connection, selection: Selection, action: Action, done: str
) -> None:
    """One that is refused does not keep the others from being done."""
    async with connect(connection) as rota:

        async def attempt(name: str, id: int | None) -> bool | Refused | Invalid:
            try:
                return await action(rota, name, id=id)
            except (Refused, Invalid) as error:
                return error

        targets: dict[str, int | None] = dict.fromkeys(selection.names)
        if selection.filters:
            home = home_namespace(connection)
            targets = {
                shortest_reference(home, each["namespace"], each["name"]): each["id"]
                for each in await rota.get("workloads", *selection.names, **selection.filters)
            }
        answers = await asyncio.gather(*starmap(attempt, targets.items()))
    if not targets:
        note("no workload matches")
    for name, answer in zip(targets, answers, strict=True):
        if answer is True:
            show(f"{name} {done}")
        else:
            note(f"rota: {name}: {answer}" if answer else f"{name}: nothing to change")
    if any(isinstance(answer, Exception) for answer in answers):
        raise typer.Exit(1)


def _read_count(text: str) -> tuple[str, int]:
    pod_set, _, number = text.rpartition("=")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise typer.BadParameter(f"{text[:60]!r} is not N or PODSET=N", param_hint="--count")
    return pod_set or "main", int(number)
