"""What the commands that list jobs share: reading their flags, asking for jobs, and printing."""

import asyncio
import sys
from collections.abc import Callable, Iterable
from typing import Any

from ...client.client import Client
from ...events import limits
from ...events.bus.settings import login_name
from ...events.errors import Invalid, Refused
from ...events.times import format_instant
from ...formats.slurm.display import unix_account
from ...formats.slurm.flags import Flag, FlagTable
from ...formats.slurm.hostlists import expand_hostlist
from ...formats.slurm.listed import Job, JobId, meant_by
from ...formats.slurm.options import Options
from ..rendering.terminal import note

_FEW = 20  # jobs, whose `queued` facts are asked for one by one


def read_options(
    table: FlagTable, arguments: list[str], given: Iterable[Flag] = (), lists: Iterable[str] = ()
) -> tuple[Options, list[str]]:
    """The flags, after those `given` by variables, and the other words.

    Those of `lists` add up when they are repeated.
    """
    typed, words = table.read(arguments, anywhere=True)
    for name in lists:
        if values := [flag.value for flag in typed if flag.name == name]:
            typed.append(Flag(name, ",".join(values), ""))
    notes: list[str] = []
    options = Options(table, [*given, *typed], notes)
    for line in notes:
        note(f"{table.command}: {line}")
    return options, words


async def find_jobs(
    rota: Client, ids: list[JobId] | None = None, ended_since_ms: int | None = None
) -> list[Job]:
    """Those with these ids, however old. Or else the live ones, and any that ended since then."""
    if ids is None:
        since = None if ended_since_ms is None else format_instant(ended_since_ms)
        return await _ask(rota, since=since)
    numbers, meant = sorted({id.id for id in ids}), meant_by(ids)
    jobs: dict[int, Job] = {}
    for start in range(0, len(numbers), limits.NAMES_PER_QUERY):
        found = await _ask(rota, ids=numbers[start : start + limits.NAMES_PER_QUERY])
        jobs |= {job.id: job for job in found}
    return [job for job in jobs.values() if meant(job)]


async def _ask(rota: Client, **filters: Any) -> list[Job]:
    rows: list[Any] = await rota.get("workloads", rows=True, **filters)
    known = len(Job._fields)
    return [tuple.__new__(Job, row[:known]) for row in rows]


async def add_specs(rota: Client, jobs: list[Job]) -> None:
    """Give each job what only its `queued` fact knows: its directory, files and dependencies."""
    first = {job.array or job.id: job for job in jobs}
    searches: list[dict[str, Any]] = [{"workload": job.id} for job in first.values()]
    if len(searches) > _FEW:
        times = [job.submitted_ms for job in jobs]
        searches = [{"since": format_instant(min(times)), "until": format_instant(max(times))}]
    found = await asyncio.gather(*(rota.history(types=["queued"], **each) for each in searches))
    specs = {fact.data["id"]: fact.data for facts in found for fact in facts}
    for job in jobs:
        job.spec = specs.get(job.array or job.id, {})


def choose_jobs(rota: Client, jobs: list[Job], options: Options) -> list[Job]:
    """Those that pass the filters which squeue, sacct and scancel have in common."""
    me = {own_name(rota)} if "me" in options else None
    nodes = set(options.get("nodelist", expand_hostlist) or ())
    filters: list[tuple[set[str] | None, Callable[[Job], Iterable[str | None]]]] = [
        (options.words("name"), lambda job: [job.name]),
        (options.words("partition"), lambda job: [job.queue]),
        (options.words("user") or me, lambda job: [job.owner, unix_account(job.owner)[0]]),
        (options.words("account"), lambda job: [job.account]),
        (options.words("qos"), lambda job: [job.label("qos", "normal")]),
        (options.words("wckey"), lambda job: [job.label("wckey")]),
        (nodes, lambda job: job.nodes or ()),
    ]
    for wanted, values in filters:
        if wanted:
            jobs = [job for job in jobs if not wanted.isdisjoint(values(job))]
    return jobs


def own_name(rota: Client) -> str:
    try:
        return rota.bus.connection.principal
    except Refused:  # a job's own credential, which is its owner's
        return login_name()


def no_words(words: list[str]) -> None:
    if words:
        raise Invalid(f"Unrecognized option: {words[0][:60]}")


def print_lines(lines: list[str]) -> None:
    if lines:
        sys.stdout.write("\n".join(lines) + "\n")
