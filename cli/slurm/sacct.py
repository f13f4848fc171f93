"""`sacct`."""

import asyncio
import os
from collections.abc import Iterator

from ...client.client import Client, connect
from ...events.clock import wall_clock_ms
from ...events.subjects import SUPERUSER
from ...formats.slurm.accounting import (
    NEED_SPEC,
    Item,
    accounting_items,
    choose_items,
    final_state,
)
from ...formats.slurm.display import UNITS
from ...formats.slurm.flags import FlagTable
from ...formats.slurm.listed import Job, JobId, gather_arrays, meant_by, parse_job_ids, parse_states
from ...formats.slurm.moments import parse_moment
from ...formats.slurm.options import Options, flags_from
from ..rendering.terminal import plain
from .listing import (
    add_specs,
    choose_jobs,
    find_jobs,
    no_words,
    own_name,
    print_lines,
    read_options,
)

FLAGS = FlagTable(
    "sacct [FLAGS]",
    """
    A,account= L,allclusters X,allocations a,allusers array b,brief M,clusters= delimiter=
    E,endtime= federation o,format= h,help e,helpformat j,jobs= local l,long name= noconvert
    N,nodelist= n,noheader p,parsable P,parsable2 r,partition= q,qos= S,starttime= s,state= units=
    u,user= W,wckey=
    """,
    "c,completion D,duplicates expand-patterns T,truncate use-local-uid v,verbose whole-hetjob?",
    """
    x,associations= B,batch-script C,constraints= env-vars f,file= F,flags= g,group= json? I,ncpus=
    i,nnodes= R,reason= K,timelimit-max= k,timelimit-min= yaml?
    """,
    {
        "accounts": "account",
        "fields": "format",
        "gid": "group",
        "uid": "user",
        "wckeys": "wckey",
    },
)
_FORMAT = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
_FORMATS = {
    "brief": "JobID,State,ExitCode",
    "long": "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxRSS,AveRSS,AveCPU,NTasks,AllocCPUS,"
    "Elapsed,State,ExitCode,ReqMem,ReqTRES,AllocTRES",
}


def main(arguments: list[str]) -> int:
    given = flags_from(os.environ, "SACCT_", {"FORMAT": "format"})
    options, words = read_options(
        FLAGS, arguments, given, lists=["jobs", "format", "state", "user"]
    )
    no_words(words)
    now_ms = wall_clock_ms()
    unit = (options.get("units", str) or "M" * ("noconvert" in options)).upper() or None
    if unit and unit not in list(UNITS):
        raise options.error("units", f"give one of {UNITS}")
    known = accounting_items(now_ms, unit)
    if "helpformat" in options:
        print_lines([item.title for item in known])
        return 0
    usual = next((text for flag, text in _FORMATS.items() if flag in options), _FORMAT)
    items = choose_items(known, options.get("format", str) or usual)
    ids = options.get("jobs", parse_job_ids)
    jobs = asyncio.run(_find(options, ids, items, now_ms))
    rows = list(_rows(jobs, ids, items, steps="allocations" not in options))
    print_lines(_table(options, items, rows))
    return 0


async def _find(
    options: Options, ids: list[JobId] | None, items: list[Item], now_ms: int
) -> list[Job]:
    states = options.get("state", parse_states)
    since_ms = options.get("starttime", lambda text: parse_moment(text, now_ms))
    until_ms = options.get("endtime", lambda text: parse_moment(text, now_ms))
    if since_ms is None and not ids:
        since_ms = now_ms if states else parse_moment("today", now_ms)
    async with connect() as rota:
        jobs = [
            job
            for job in _allowed_users(rota, await find_jobs(rota, ids, since_ms), options, ids)
            if (until_ms is None or job.submitted_ms <= until_ms + 999)
            and (job.ended_ms or now_ms) >= min(since_ms or 0, now_ms)
            and (not states or final_state(job) in states)
        ]
        jobs = choose_jobs(rota, jobs, options)
        if "array" not in options:
            jobs = gather_arrays(jobs, ids)
        # One that ended before it ran has no nodes to count.
        if any(item.title in NEED_SPEC for item in items):
            await add_specs(rota, jobs)
        elif unplaced := [job for job in jobs if not job.pods]:
            await add_specs(rota, unplaced)
    return sorted(jobs, key=lambda job: (job.array or job.id, bool(job.indexes), job.id))


def _allowed_users(
    rota: Client, jobs: list[Job], options: Options, ids: list[JobId] | None
) -> list[Job]:
    """One's own, unless more are asked for. root sees everyone's."""
    me = own_name(rota)
    if ids or "allusers" in options or "user" in options or me == SUPERUSER:
        return jobs
    return [job for job in jobs if job.owner == me]


def _rows(
    jobs: list[Job], ids: list[JobId] | None, items: list[Item], *, steps: bool
) -> Iterator[list[str]]:
    asked = meant_by(ids or ())
    for job in jobs:
        wanted = {id.step for id in asked(job)} or {None}
        if None in wanted:
            yield [plain(item.of_job(job)) if item.of_job else "" for item in items]
        if steps and job.admitted_ms and wanted & {None, "batch"}:
            yield [plain(item.of_step(job)) if item.of_step else "" for item in items]


def _table(options: Options, items: list[Item], rows: list[list[str]]) -> list[str]:
    header = [[item.title for item in items]] * ("noheader" not in options)
    if "parsable" in options or "parsable2" in options:
        between = options.get("delimiter", str) or "|"
        last = "" if "parsable2" in options else between
        return [between.join(row) + last for row in header + rows]
    widths = [item.width for item in items]
    if header:
        titles = [item.title[: abs(item.width)] for item in items]
        header = [titles, ["-" * abs(width) for width in widths]]
    return ["".join(map(_cell, row, widths)) for row in header + rows]


def _cell(text: str, width: int) -> str:
    if len(text) > abs(width):
        text = f"{text[: abs(width) - 1]}+"
    return f"{text.rjust(width).ljust(-width)} "
