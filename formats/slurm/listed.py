"""A workload in Slurm's words: its id, its state, and why it waits."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from ...events.errors import Invalid
from ...events.rows import Ending, WorkloadRow
from .display import wholes
from .hostlists import compress_hostlist, expand_hostlist, join_ranges, sort_hosts

STATES = {
    "PENDING": "PD",
    "RUNNING": "R",
    "COMPLETING": "CG",
    "COMPLETED": "CD",
    "CANCELLED": "CA",
    "FAILED": "F",
    "TIMEOUT": "TO",
    "NODE_FAIL": "NF",
    "PREEMPTED": "PR",
    "OUT_OF_MEMORY": "OOM",
    "DEADLINE": "DL",
    # No job of rota's is ever in these, but scripts ask for them.
    "BOOT_FAIL": "BF",
    "CONFIGURING": "CF",
    "REQUEUED": "RQ",
    "REQUEUE_FED": "RF",
    "REQUEUE_HOLD": "RH",
    "RESIZING": "RS",
    "RESV_DEL_HOLD": "RD",
    "REVOKED": "RV",
    "SIGNALING": "SI",
    "SPECIAL_EXIT": "SE",
    "STAGE_OUT": "SO",
    "STOPPED": "ST",
    "SUSPENDED": "S",
}
LIVE_STATES = frozenset(["PENDING", "RUNNING", "COMPLETING"])
MIN_JOB_AGE_S = 300  # how long squeue and scontrol still list a job that has ended

_BY_PHASE = {
    "Pending": "PENDING",
    "Running": "RUNNING",
    "Stopping": "COMPLETING",
    "Succeeded": "COMPLETED",
    "Cancelled": "CANCELLED",
}
_FAILURES = {
    "TimeLimit": "TIMEOUT",
    "Deadline": "DEADLINE",
    "Lost": "NODE_FAIL",
    "Preempted": "PREEMPTED",
    "Drained": "PREEMPTED",
}
_REASONS: dict[str | None, str] = {
    "Backoff": "BeginTime",
    "Behind": "Priority",
    "Budget": "AssocGrpBillingMinutes",
    "Checks": "Prolog",
    "Deadline": "DeadLine",
    "Dependency": "Dependency",
    "Error": "NonZeroExitCode",
    "Forbidden": "AccountNotAllowed",
    "Held": "PartitionDown",
    "Limit": "QOSJobLimit",
    "Lost": "NodeDown",
    "NeverFits": "PartitionConfig",
    "NoLeafQueue": "PartitionInactive",
    "NoQueue": "PartitionInactive",
    "Nodes": "Resources",
    "NotBefore": "BeginTime",
    "Preempting": "Resources",
    "Quota": "QOSResourceLimit",
    "TimeLimit": "TimeLimit",
    "Window": "ReqNodeNotAvail, Reserved for maintenance",
}
_JOB_ID = re.compile(
    r"([0-9]{1,18})(?:_(?:\*|([0-9]{1,9})|(\[[0-9,-]+)(?:%[0-9]+)?\]))?(?:\.(\w+))?", re.ASCII
)


class Job(WorkloadRow):
    indexes: str | None = None  # where it stands for several waiting jobs of its array
    spec: Mapping[str, Any] = {}  # its `queued` fact, once that has been fetched

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return None if self.array is None else int(self.subject.rpartition(".")[2])

    @property
    def shown_id(self) -> str:
        if self.array is None:
            return str(self.id)
        return f"{self.array}_[{self.indexes}]" if self.indexes else f"{self.array}_{self.index}"

    @property
    def raw_id(self) -> int:
        return self.array if self.array and self.indexes else self.id

    @property
    def name(self) -> str:
        if self.labels and "job-name" in self.labels:
            return self.labels["job-name"]
        name = self.subject.partition("/")[2]
        return name if self.array is None else name.rpartition(".")[0]

    def label(self, key: str, otherwise: str = "") -> str:
        return self.labels.get(key, otherwise) if self.labels else otherwise

    @property
    def ending(self) -> Ending | None:
        return self.ended and Ending._make(self.ended[: len(Ending._fields)])

    @property
    def used(self) -> Mapping[str, Any]:
        return (self.ending and self.ending.used) or {}

    @property
    def state(self) -> str:
        if self.phase != "Failed":
            return _BY_PHASE[self.phase]
        if self.used.get("outOfMemory"):
            return "OUT_OF_MEMORY"
        return _FAILURES.get(self.reason or "", "FAILED")

    @property
    def why(self) -> str:
        if self.reason == "Held" and self.held:
            return "JobHeldUser"
        if self.reason == "Limit" and self.max_running:
            return "JobArrayTaskLimit"
        if self.ended and self.reason == "Dependency":
            return "DependencyNeverSatisfied"
        if self.ended and self.state == "OUT_OF_MEMORY":
            return "OutOfMemory"
        return _REASONS.get(self.reason, "None")

    @property
    def exit_code(self) -> str:
        if self.state == "OUT_OF_MEMORY":
            return "0:125"
        return f"{(self.ending and self.ending.exit_code) or 0}:0"

    @property
    def ended_ms(self) -> int | None:
        return self.ending and self.ending.time_ms

    @property
    def due_ms(self) -> int | None:
        """When it ended, or when its time limit will end it."""
        if self.ended or not (self.admitted_ms and self.time_limit_ms):
            return self.ended_ms
        return self.admitted_ms + self.time_limit_ms

    def elapsed_ms(self, now_ms: int) -> int:
        """In whole seconds, so that it is the difference of the times that are shown."""
        if not self.admitted_ms:
            return 0
        return max(0, (self.ended_ms or now_ms) // 1000 - self.admitted_ms // 1000) * 1000

    @property
    def restarts(self) -> int:
        return self.attempt - 1 if self.admitted_ms else self.attempt

    @property
    def node_count(self) -> int:
        return len(self.nodes) if self.nodes else self.pods or self.pod_set.get("count", 1)

    @property
    def node_list(self) -> str:
        return compress_hostlist(sort_hosts(self.nodes)) if self.nodes else ""

    @property
    def cpus(self) -> int:
        return wholes(self.resources, "cpu")

    @property
    def tasks(self) -> str:
        return self.label("tasks", str(self.node_count))

    @property
    def each_node(self) -> dict[str, int]:
        return {name: amount // self.node_count for name, amount in self.resources.items()}

    @property
    def pod_set(self) -> Mapping[str, Any]:
        """The first, from its `spec`."""
        return self.spec["podSets"][0] if self.spec else {}


def gather_arrays(jobs: list[Job], asked: list["JobId"] | None) -> list[Job]:
    """The jobs of an array that have never started, and are alike, become one, as in Slurm."""
    gathered = []
    alike: dict[object, list[Job]] = {}
    for job in jobs:
        if job.array is None or job.attempt:
            gathered.append(job)
        else:
            key = job.array, job.phase, job.reason, job.queue, job.priority, job.time_limit_ms
            alike.setdefault(key, []).append(job)
    picked = {id.id for id in asked or () if id.indexes is not None}
    for first, *others in alike.values():
        cap = f"%{first.max_running}" if first.max_running and first.array not in picked else ""
        if others or first.array not in picked:
            first.indexes = _index_ranges([job.index or 0 for job in (first, *others)]) + cap
        gathered.append(first)
    return gathered


def _index_ranges(indexes: list[int]) -> str:
    steps = {later - earlier for earlier, later in pairwise(indexes)}
    if len(steps) == 1 and steps != {1} and len(indexes) > 5:
        return f"{indexes[0]}-{indexes[-1]}:{steps.pop()}"
    return join_ranges(map(str, indexes))


class JobId(NamedTuple):
    """`12`, `12_3`, `12_[1-4]` or `12.batch`, as someone has typed it."""

    text: str
    id: int
    indexes: frozenset[int] | None
    step: str | None

    def means(self, job: Job) -> bool:
        if self.indexes is None:
            return self.id in (job.id, job.array)
        return job.array == self.id and job.index in self.indexes


def parse_job_ids(text: str) -> list[JobId]:
    ids = []
    for entry in re.findall(r"(?:\[[^\]]*\]|[^,\s])+", text):
        match = _JOB_ID.fullmatch(entry)
        if not match:
            raise Invalid(f"Invalid job id: {entry[:60]}")
        written = match[2] or (match[3] and f"{match[3]}]")
        indexes = frozenset(map(int, expand_hostlist(written))) if written else None
        ids.append(JobId(entry, int(match[1]), indexes, match[4]))
    return ids


def parse_states(text: str) -> set[str]:
    """By their names or their codes, in either case."""
    by_word = {code: state for state, code in STATES.items()} | {state: state for state in STATES}
    words = text.upper().split(",")
    if "ALL" in words:
        return set(STATES)
    if unknown := [word for word in words if word not in by_word]:
        raise Invalid(f"Invalid job state specified: {unknown[0][:40]}")
    return {by_word[word] for word in words}


def meant_by(ids: Iterable[JobId]) -> Callable[[Job], list[JobId]]:
    """For any job, those of these ids that mean it. It stays quick with thousands of each."""
    by_number: dict[int | None, list[JobId]] = {}
    for id in ids:
        by_number.setdefault(id.id, []).append(id)

    def find(job: Job) -> list[JobId]:
        near = by_number.get(job.id, []) + by_number.get(job.array, [])
        return [id for id in near if id.means(job)]

    return find
