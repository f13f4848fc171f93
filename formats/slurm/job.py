"""The flags of sbatch, srun or salloc as the keys of a workload."""

import re
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...events import limits
from ...events.clock import wall_clock_ms
from ...events.errors import Invalid
from ...events.names import check_name
from ...events.signals import signal_name
from ...events.times import format_duration, format_instant
from ..names import as_name
from .allocation import allocate
from .hostlists import compress_hostlist
from .nodes import Node
from .options import Options, parse_integer
from .placement import excluded_nodes, required_nodes
from .values import parse_slurm_time

_MILESTONES = {
    "after": "started",
    "afterok": "succeeded",
    "aftercorr": "succeeded",
    "afternotok": "failed",
    "afterany": "ended",
}
_NAMED = (("SLURM_JOB_ACCOUNT", "account"), ("SLURM_JOB_QOS", "qos"))
_LABELS = ("comment", "qos", "wckey", "constraint")  # for squeue and sacct to show
_LIMITS = "ROTA_RLIMIT_"
_NAME_LENGTH = limits.NAME_LENGTH - 20  # leaves room for a suffix and an index


def job_keys(
    options: Options,
    default_name: str,
    environment: Mapping[str, str],
    folder: Path,
    nodes: list[Node] | None = None,
) -> dict[str, Any]:
    """A workload of one pod set, whose keys stand at the top. It lacks only what it is to run.

    `environment` and `folder` are the submitter's. `nodes` are its partition's, if they are known.
    """
    job_name = options.get("job-name", str) or default_name
    allocation = allocate(options, nodes)
    variables = {
        "SLURM_JOB_NAME": job_name,
        "SLURM_SUBMIT_DIR": str(folder),
        "SLURM_SUBMIT_HOST": socket.gethostname(),
        **{name: text for name, flag in _NAMED if (text := options.get(flag, str))},
    }
    keys = {
        "kind": "Workload",
        "name": _workload_name(job_name),
        "queue": _queue(options),
        "priority": _priority(options),
        "timeLimit": options.get("time", _time_limit),
        "requeue": False if "no-requeue" in options else None,
        "held": "hold" in options or None,
        "labels": _labels(options, job_name),
        **(options.get("dependency", lambda text: _dependencies(text, job_name)) or {}),
        "notBefore": options.get("begin", _moment),
        "deadline": options.get("deadline", _moment),
        "account": options.get("account", str),
        "warning": options.get("signal", _warning),
        "notify": _notify(options) if "mail-type" in options else None,
        "image": options.get("container-image", _image),
        **allocation.pod_set,
        "env": exported(options, environment) | variables | allocation.variables,
        "workdir": str(folder / (options.get("chdir", str) or "")),
    }
    return {key: value for key, value in keys.items() if value is not None}


def _notify(options: Options) -> dict[str, object] | None:
    from .mail import notify_key  # late, since most jobs have no need of it

    return notify_key(options)


def _workload_name(job_name: str) -> str:
    name = as_name(job_name)[:_NAME_LENGTH]
    return f"job-{name}" if re.fullmatch(r"[\d_]+", name) else name  # or it would hide an id


def partitions_asked(options: Options) -> list[str]:
    return options.get("partition", lambda text: list(map(check_name, text.split(",")))) or []


def _queue(options: Options) -> str | None:
    queues = partitions_asked(options)
    if len(queues) > 1:
        options.note("partition", f"only the first, {queues[0]}, is tried")
    return queues[0] if queues else None


def _priority(options: Options) -> int | None:
    if "nice" in options:
        nice = options.get("nice", parse_integer)
        return -100 if nice is None else -nice
    return options.get("priority", parse_integer)


def _time_limit(text: str) -> str | None:
    limit_ms = parse_slurm_time(text)
    if limit_ms > limits.DURATION_MS:
        raise Invalid(f"{text} is longer than 100 years")
    return format_duration(limit_ms) if limit_ms else None


def _moment(text: str) -> str:
    from .moments import parse_moment  # late, since most jobs have no need of it

    return format_instant(parse_moment(text, wall_clock_ms(), ahead=True))


def _labels(options: Options, job_name: str) -> dict[str, str]:
    """Many jobs may share a name in Slurm. The label is what finds them all."""
    labels = {"job-name": job_name} | {flag: options.get(flag, str) for flag in _LABELS}
    labels["nodelist"] = compress_hostlist(required_nodes(options))
    labels["exclude"] = compress_hostlist(excluded_nodes(options))
    return {key: text[: limits.LABEL_LENGTH] for key, text in labels.items() if text}


def _warning(text: str) -> dict[str, str]:
    """`B:` is for the script alone. `R:`, for a reservation's end, is passed over."""
    match = re.fullmatch(r"(?:([BRbr]{1,2}):)?(\w+)(?:@([0-9]{1,5}))?", text)
    if not match:
        raise Invalid(f"{text[:40]!r} is not a warning such as USR1@90 or B:TERM@120")
    to = "main" if "B" in (match[1] or "").upper() else "tasks"
    return {"signal": signal_name(match[2]), "before": f"{int(match[3] or 60)}s", "to": to}


def _image(text: str) -> str:
    """pyxis writes `nvcr.io#nvidia/pytorch` for `nvcr.io/nvidia/pytorch`."""
    is_file = text.startswith(("/", "./", "../"))
    return (
        str(Path(text).absolute()) if is_file else text.removeprefix("docker://").replace("#", "/")
    )


def _dependencies(text: str, job_name: str) -> dict[str, Any]:
    """The keys `after`, `anyOf` and `singleton`."""
    terms, any_of = re.split("[,?]", text), "?" in text
    if any_of and "," in text:
        raise Invalid("join its parts with , for all of them or with ? for any, and not both")
    if "+" in text or (any_of and "singleton" in terms):
        raise Invalid("a delay with +, or singleton as one of several choices, cannot be honoured")
    after: list[dict[str, object]] = []
    for term in (term for term in terms if term != "singleton"):
        kind, _, jobs = term.partition(":")
        if re.fullmatch(r"[0-9_:]+", term):  # bare ids
            kind, jobs = "afterany", term
        if kind not in _MILESTONES:
            raise Invalid(f"{kind[:40]!r} cannot be honoured; use {', '.join(_MILESTONES)}")
        for job in jobs.split(":"):
            if not job:
                raise Invalid(f"{term[:60]!r} lacks a job's id; did an earlier sbatch fail?")
            after.append({"name": check_name(job.removesuffix("_*")), "state": _MILESTONES[kind]})
            if kind == "aftercorr":
                after[-1]["each"] = True
    singleton = job_name[: limits.LABEL_LENGTH] if "singleton" in terms else None
    return {"after": after or None, "anyOf": any_of or None, "singleton": singleton}


def exported(options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """A job that submits another must not hand on its own SLURM_* variables."""
    entries = re.findall(
        r"""(?:[^,"']|"[^"]*"|'[^']*'|["'])+""", options.get("export", str) or "ALL"
    )
    exported = {}
    for entry in sorted(entries, key=lambda entry: entry.upper() != "ALL"):
        name, equals, value = entry.partition("=")
        if equals:
            exported[name] = re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
        elif name.upper() == "ALL":
            exported |= {k: v for k, v in environment.items() if not k.startswith("SLURM")}
        elif name in environment:
            exported[name] = environment[name]
    variables = {name: text for name, text in exported.items() if not name.startswith(_LIMITS)}
    return variables | _propagated(options, environment)


def _propagated(options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """The umask and the ulimits travel as variables, whatever --export says."""
    names = {name.upper() for name in options.words("propagate") or ["ALL"]}
    return {
        name: text
        for name, text in environment.items()
        if name == "ROTA_UMASK"
        or (name.startswith(_LIMITS) and names & {"ALL", name.removeprefix(_LIMITS)})
    }
