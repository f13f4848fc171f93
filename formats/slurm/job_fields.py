"""What squeue can show of a job. scontrol shows some of the same."""

import re
from collections.abc import Callable
from operator import attrgetter
from pathlib import PurePosixPath

from ...events.times import parse_instant
from .columns import Field, Fields, constants
from .display import (
    CLUSTER,
    NULL,
    gres_names,
    moment,
    short_duration,
    size,
    tres,
    unix_account,
    wholes,
)
from .listed import STATES, Job

# Those that need a job's `spec`, by their titles.
NEED_SPEC = frozenset(
    [
        "COMMAND",
        "DEADLINE",
        "DEPENDENCY",
        "OVER_SUBSCRIBE",
        "REQ_NODES",
        "REQUEUE",
        "STDERR",
        "STDOUT",
        "WORK_DIR",
    ]
)
_KINDS = {"started": "after", "succeeded": "afterok", "failed": "afternotok", "ended": "afterany"}
_HELD_LAST = -(2**32)
_NEVER = 2**63


def job_fields(now_ms: int) -> Fields:
    def time_left(job: Job) -> str:
        limit_ms = job.time_limit_ms
        return short_duration(limit_ms - job.elapsed_ms(now_ms)) if limit_ms else "UNLIMITED"

    def label(key: str, otherwise: str = NULL) -> Callable[[Job], str]:
        return lambda job: job.label(key, otherwise)

    def waited_s(job: Job) -> int:
        return ((job.admitted_ms or job.ended_ms or now_ms) - job.submitted_ms) // 1000

    return Fields(
        Field("i jobarrayid", "JOBID", attrgetter("shown_id"), attrgetter("id")),
        Field("A jobid", "JOBID", attrgetter("raw_id")),
        Field("F arrayjobid", "ARRAY_JOB_ID", lambda job: job.array or job.id),
        Field("K arraytaskid", "ARRAY_TASK_ID", array_task),
        Field("j name", "NAME", attrgetter("name")),
        Field("P partition", "PARTITION", lambda job: job.queue or NULL),
        Field("u username", "USER", attrgetter("owner")),
        Field("U userid", "UID", lambda job: unix_account(job.owner)[0]),
        Field("g groupname", "GROUP", lambda job: unix_account(job.owner)[1]),
        Field("G groupid", "GROUP", lambda job: unix_account(job.owner)[2]),
        Field("T state", "STATE", attrgetter("state")),
        Field("t statecompact", "ST", lambda job: STATES[job.state]),
        Field("r reason", "REASON", attrgetter("why")),
        Field("R reasonlist", "NODELIST(REASON)", _nodes_or_reason),
        Field("N nodelist", "NODELIST", attrgetter("node_list")),
        Field("B batchhost", "EXEC_HOST", lambda job: job.nodes[0] if job.nodes else "n/a"),
        Field("D numnodes", "NODES", attrgetter("node_count")),
        Field("C numcpus", "CPUS", attrgetter("cpus")),
        Field("c mincpus", "MIN_CPUS", least_cpus),
        Field("numtasks", "TASKS", attrgetter("tasks")),
        Field("cpus-per-task", "CPUS_PER_TASK", label("cpus-per-task", "1")),
        Field("m minmemory", "MIN_MEMORY", least_memory, lambda j: j.each_node.get("memory", 0)),
        Field("b gres tres-per-node", "TRES_PER_NODE", lambda job: gres_of_each_node(job) or "N/A"),
        Field("tres tres-alloc", "TRES_ALLOC", lambda j: ",".join(tres(j.resources, j.node_count))),
        Field(
            "M timeused",
            "TIME",
            lambda job: short_duration(job.elapsed_ms(now_ms)),
            lambda job: job.elapsed_ms(now_ms),
            is_cut=False,
        ),
        Field(
            "l timelimit",
            "TIME_LIMIT",
            _time_limit,
            lambda job: job.time_limit_ms or _NEVER,
            is_cut=False,
        ),
        Field("L timeleft", "TIME_LEFT", time_left, lambda job: job.due_ms or _NEVER, is_cut=False),
        Field("pendingtime", "PENDING_TIME", waited_s),
        Field("V submittime", "SUBMIT_TIME", lambda job: moment(job.submitted_ms)),
        Field(
            "eligibletime", "ELIGIBLE_TIME", lambda job: moment(job.begins_ms or job.submitted_ms)
        ),
        Field(
            "S starttime", "START_TIME", lambda job: moment(job.admitted_ms or job.begins_ms, "N/A")
        ),
        Field("deadline", "DEADLINE", deadline),
        Field("e endtime", "END_TIME", _end_time),
        Field("Q prioritylong", "PRIORITY", attrgetter("priority"), _precedence),
        Field("p priority", "PRIORITY", lambda job: f"{job.priority / 2**32:.14f}", _precedence),
        Field("y nice", "NICE", lambda job: -job.priority),
        Field("exit_code", "EXIT_CODE", _wait_status),
        Field("restartcnt", "RESTART_COUNT", attrgetter("restarts")),
        Field("a account", "ACCOUNT", lambda job: job.account or NULL),
        Field("q qos", "QOS", label("qos", "normal")),
        Field("k comment", "COMMENT", label("comment")),
        Field("w wckey", "WCKEY", label("wckey")),
        Field("f feature", "FEATURES", label("constraint")),
        Field("o command", "COMMAND", command),
        Field("E dependency", "DEPENDENCY", dependencies),
        Field("n reqnodes", "REQ_NODES", required_nodes),
        Field("x excnodes", "EXC_NODES", label("exclude", "")),
        Field("h oversubscribe", "OVER_SUBSCRIBE", oversubscribe),
        Field("requeue", "REQUEUE", lambda job: int(job.spec.get("requeue", True))),
        Field("Z workdir", "WORK_DIR", lambda job: job.pod_set.get("workdir", NULL)),
        Field("stdout", "STDOUT", lambda job: file_of(job, "output")),
        Field("stderr", "STDERR", lambda job: file_of(job, "error")),
        *constants(
            {
                "cluster": ("CLUSTER", CLUSTER),
                "d mintmpdisk": ("MIN_TMP_DISK", "0"),
                "H sockets": ("SOCKETS_PER_NODE", "*"),
                "I cores": ("CORES_PER_SOCKET", "*"),
                "J threads": ("THREADS_PER_CORE", "*"),
                "O contiguous": ("CONTIGUOUS", "0"),
                "stdin": ("STDIN", "/dev/null"),
                "tres-per-job": ("TRES_PER_JOB", "N/A"),
                "tres-per-task": ("TRES_PER_TASK", "N/A"),
                "v reservation": ("RESERVATION", NULL),
                "W licenses": ("LICENSES", NULL),
                "X corespec": ("CORE_SPEC", "N/A"),
                "Y schednodes": ("SCHEDNODES", NULL),
                "z sct": ("S:C:T", "*:*:*"),
            }
        ),
    )


def array_task(job: Job) -> str:
    return job.indexes or ("N/A" if job.array is None else str(job.index))


def _nodes_or_reason(job: Job) -> str:
    if job.phase == "Pending" or job.state in ("FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"):
        return f"({job.why})"
    return job.node_list


def _time_limit(job: Job) -> str:
    return short_duration(job.time_limit_ms) if job.time_limit_ms else "UNLIMITED"


def _end_time(job: Job) -> str:
    return moment(job.due_ms, "NONE" if job.admitted_ms else "N/A")


def _precedence(job: Job) -> int:
    """Slurm holds a job by giving it the lowest priority."""
    return _HELD_LAST if job.held else job.priority


def _wait_status(job: Job) -> int:
    code, signal = job.exit_code.split(":")
    return int(code) << 8 | int(signal)


def least_cpus(job: Job) -> int:
    """Of one task, as in Slurm."""
    return int(job.label("cpus-per-task", "1")) if job.label("cpus-per-task").isdecimal() else 1


def least_memory(job: Job) -> str:
    return size(job.each_node.get("memory", 0))


def gres_of_each_node(job: Job) -> str:
    each = job.each_node
    return ",".join(f"gres:{name}:{wholes(each, name)}" for name in gres_names(each))


def command(job: Job) -> str:
    return job.label("script") or " ".join(job.pod_set.get("command", ())) or NULL


def required_nodes(job: Job) -> str:
    return job.label("nodelist") or str(job.pod_set.get("nodeSelector", {}).get("node", ""))


def oversubscribe(job: Job) -> str:
    return "NO" if job.pod_set.get("exclusive") else "OK"


def deadline(job: Job) -> str:
    return moment(parse_instant(job.spec["deadline"])) if "deadline" in job.spec else "N/A"


def dependencies(job: Job) -> str:
    spec = job.spec if job.reason == "Dependency" else {}
    terms = [
        f"aftercorr:{each['id']}_*"
        if "members" in each
        else f"{_KINDS[each['state']]}:{each['id']}"
        for each in spec.get("after", ())
    ]
    terms += ["singleton"] * ("singleton" in spec)
    between = "?" if spec.get("anyOf") else ","
    return between.join(f"{term}(unfulfilled)" for term in terms) or NULL


def file_of(job: Job, stream: str) -> str:
    """With those symbols filled in that do not depend on where it runs."""
    pattern = job.pod_set.get(stream) or job.pod_set.get("output")
    if not pattern:
        return NULL
    values = {"A": job.array or job.id, "a": job.index, "j": job.raw_id, "u": job.owner}
    values |= {"x": job.name, "%": "%", "J": job.raw_id}

    def fill(symbol: re.Match[str]) -> str:
        value = values.get(symbol[2])
        if isinstance(value, int):
            return str(value).zfill(int(symbol[1] or 0))
        return value or symbol[0]

    return str(PurePosixPath(job.pod_set.get("workdir", ""), re.sub(r"%(\d?)(.)", fill, pattern)))
