"""What scontrol asks of a cluster."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from ...client.client import Client, connect
from ...client.nodes import set_node_state
from ...events.clock import wall_clock_ms
from ...events.errors import Invalid, Refused
from ...events.times import format_duration
from ...formats.slurm import records
from ...formats.slurm.flags import BadUsage
from ...formats.slurm.hostlists import expand_hostlist
from ...formats.slurm.listed import (
    MIN_JOB_AGE_S,
    Job,
    JobId,
    gather_arrays,
    meant_by,
    parse_job_ids,
)
from ...formats.slurm.options import Options, parse_integer
from ...formats.slurm.values import parse_slurm_time
from ..rendering.terminal import note, plain, show
from .changes import Change, change_jobs
from .cluster import find_nodes, find_partitions, partitions_if_allowed
from .listing import add_specs, find_jobs, print_lines

Record = list[str]
# A job does the same work without these, so a script that renames itself is not made to fail.
_FOR_SHOW = frozenset(["comment", "jobname", "mailtype", "mailuser", "name"])
_NODE_STATES = {
    "drain": "held",
    "down": "evicting",
    "idle": "open",
    "resume": "open",
    "undrain": "open",
}


class _Missing(Exception):
    """The name of a node or a partition that there is not."""


def control(verb: str, words: list[str], options: Options) -> int:
    """`verb` is what to do, or else what to show."""

    async def run() -> int:
        async with connect() as rota:
            if verb in _SHOWN:
                return await _show(rota, verb, " ".join(words), "oneliner" in options)
            if verb == "update":
                return await _update(rota, words)
            if verb in ("ping", "config"):
                await rota.head()
                settings = await _config(rota) if verb == "config" else []
                print_lines([*settings, "Slurmctld(primary) at rota is UP"])
                return 0
            return await _steer(rota, verb, words)

    return asyncio.run(run())


async def _jobs(rota: Client, which: str) -> list[Record]:
    now_ms = wall_clock_ms()
    ids = parse_job_ids(which)
    jobs = await find_jobs(rota, ids or None, now_ms - 1000 * MIN_JOB_AGE_S)
    if ids and not jobs:
        raise Refused("NotFound", "Invalid job id specified")
    jobs = gather_arrays(jobs, ids)
    await add_specs(rota, jobs)
    return [records.job_record(job, now_ms) for job in jobs]


async def _nodes(rota: Client, which: str) -> list[Record]:
    nodes = await find_nodes(rota)
    partitions = await partitions_if_allowed(rota, nodes)
    by_name = {node.name: node for node in nodes}
    names = expand_hostlist(which) or by_name
    if missing := [name for name in names if name not in by_name]:
        raise _Missing(missing[0])
    return [records.node_record(by_name[name], partitions) for name in names]


async def _partitions(rota: Client, which: str) -> list[Record]:
    by_name = {each.name: each for each in await find_partitions(rota, await find_nodes(rota))}
    if which and which not in by_name:
        raise _Missing(which)
    names = [which] if which else by_name
    return [records.partition_record(by_name[name]) for name in names]


_SHOWN = {"jobs": _jobs, "jobid": _jobs, "nodes": _nodes, "partitions": _partitions}


async def _show(rota: Client, entity: str, which: str, one_line: bool) -> int:
    try:
        found = [list(map(plain, record)) for record in await _SHOWN[entity](rota, which)]
    except _Missing as missing:  # Slurm says so on stdout
        show(f"{entity.title().removesuffix('s')} {missing.args[0]} not found")
        return 1
    texts = [" ".join(lines) if one_line else "\n   ".join(lines) + "\n" for lines in found]
    print_lines(texts or [f"No {entity} in the system"])
    return 0


async def _config(rota: Client) -> list[str]:
    from ...events.manifests import Settings

    given = [each for each in await rota.get("config") if each["kind"] == "Settings"]
    settings = Settings.parse([*given, {"kind": "Settings"}][0])
    now_ms = wall_clock_ms()
    return [*records.config_record(settings.grace_period_ms, settings.node_timeout_ms, now_ms), ""]


async def _steer(rota: Client, verb: str, words: list[str]) -> int:
    async def hold_and_requeue(name: str, *, id: int) -> None:
        await rota.hold(name, id=id)
        await rota.requeue(name, id=id)

    changes: dict[str, Change] = {
        "hold": rota.hold,
        "uhold": rota.hold,
        "release": rota.release,
        "requeue": rota.requeue,
        "requeuehold": hold_and_requeue,
    }
    ids = parse_job_ids(" ".join(word.lower().removeprefix("jobid=") for word in words))
    if not ids:
        raise BadUsage(f"too few arguments for keyword:{verb}")
    jobs, complaints = await _live_jobs(rota, ids, started=verb.startswith("requeue"))
    return _report(complaints, await change_jobs(jobs, ids, changes[verb]))


async def _live_jobs(
    rota: Client, ids: list[JobId], *, started: bool = False
) -> tuple[list[Job], dict[str, str]]:
    """Those that can be changed, and for each id that has none, the cause."""
    complaints = dict.fromkeys(ids, "Invalid job id specified")
    jobs, meant = [], meant_by(ids)
    for job in await find_jobs(rota, ids):
        if job.ended or (started and job.phase == "Pending"):
            cause = "Job has already finished" if job.ended else "Job is pending execution"
            complaints |= dict.fromkeys(meant(job), cause)
        else:
            jobs.append(job)
    served = {id for job in jobs for id in meant(job)}
    return jobs, {id.text: cause for id, cause in complaints.items() if id not in served}


def _report(complaints: dict[str, str], refusals: dict[str, Refused]) -> int:
    for job, cause in (complaints | refusals).items():
        note(f"{cause} for job {job}")
    return int(bool(complaints or refusals))


async def _update(rota: Client, words: list[str]) -> int:
    if words[:1] == ["job"]:  # `update job 12`, as well as `job=12`
        words = ["=".join(words[:2]), *words[2:]]
    pairs = {key.lower(): value for key, _, value in (word.partition("=") for word in words)}
    if nodes := pairs.pop("nodename", "") or pairs.pop("node", ""):
        return await _update_nodes(rota, expand_hostlist(nodes), pairs)
    ids = parse_job_ids(pairs.pop("jobid", "") or pairs.pop("job", ""))
    if not (ids and pairs):
        raise BadUsage("give JobId= or NodeName=, and what to change")
    parsers: dict[str, tuple[str, Callable[[str], Any]]] = {
        "partition": ("queue", str),
        "priority": ("priority", parse_integer),
        "nice": ("priority", lambda text: -parse_integer(text)),
    }
    _check_keys(pairs, {"timelimit", *parsers, *_FOR_SHOW})
    for key in sorted(pairs.keys() & _FOR_SHOW):
        note(f"scontrol: {key}: not honoured")
        del pairs[key]
    limit = pairs.pop("timelimit", None)
    changes = {parsers[key][0]: parsers[key][1](text) for key, text in pairs.items()}
    jobs, complaints = await _live_jobs(rota, ids)
    by_limit: dict[str | None, list[Job]] = {}
    for job in jobs:
        by_limit.setdefault(None if limit is None else _new_limit(job, limit), []).append(job)
    refusals: dict[str, Refused] = {}
    for time_limit, some in by_limit.items():
        update = partial(rota.update, time_limit=time_limit, **changes)
        refusals |= await change_jobs(some, ids if len(by_limit) == 1 else [], update)
    return _report(complaints, refusals)


def _new_limit(job: Job, text: str) -> str:
    sign = {"+": 1, "-": -1}.get(text[:1])
    limit_ms = parse_slurm_time(text[1:] if sign else text)
    if sign:
        limit_ms = job.time_limit_ms + sign * limit_ms if job.time_limit_ms else 0
    if limit_ms <= 0:
        raise Invalid(f"TimeLimit={text[:40]}: job {job.shown_id} can only be given a finite limit")
    return format_duration(limit_ms)


async def _update_nodes(rota: Client, nodes: list[str], pairs: dict[str, str]) -> int:
    _check_keys(pairs, {"state", "reason"})
    state = _NODE_STATES.get(pairs.pop("state", "").lower())
    if state is None:
        raise BadUsage(f"give State= one of {', '.join(_NODE_STATES).upper()}")
    await set_node_state(rota, nodes, {"state": state} | pairs)
    return 0


def _check_keys(pairs: dict[str, str], known: set[str]) -> None:
    if unknown := sorted(pairs.keys() - known):
        raise BadUsage(f"Update of this parameter is not supported: {unknown[0][:40]}")
