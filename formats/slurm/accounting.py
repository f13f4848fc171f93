"""What sacct can show of a job and of its batch step."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ...events.errors import Invalid
from .display import CLUSTER, cpu_time, long_duration, moment, size, tres, unix_account
from .job_fields import file_of
from .listed import Job

# Those that need a job's `spec`.
NEED_SPEC = frozenset(["StdErr", "StdOut", "WorkDir"])
# What rota does not measure stays blank.
_BLANK = """
    AdminComment AssocID AveCPUFreq AveDiskRead AveDiskWrite AvePages AveVMSize BlockID
    ConsumedEnergy ConsumedEnergyRaw Container DBIndex Extra FailedNode Flags Layout Licenses
    MaxDiskRead MaxDiskReadNode MaxDiskReadTask MaxDiskWrite MaxDiskWriteNode MaxDiskWriteTask
    MaxPages MaxPagesNode MaxPagesTask MaxRSSNode MaxRSSTask MaxVMSize MaxVMSizeNode MaxVMSizeTask
    McsLabel MinCPU MinCPUNode MinCPUTask QOSRAW ReqCPUFreq ReqCPUFreqGov ReqCPUFreqMax
    ReqCPUFreqMin Reservation ReservationId ResvCPU ResvCPURAW SubmitLine SystemComment SystemCPU
    TRESUsageInAve TRESUsageInMax TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin
    TRESUsageInMinNode TRESUsageInMinTask TRESUsageInTot TRESUsageOutAve TRESUsageOutMax
    TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMin TRESUsageOutMinNode
    TRESUsageOutMinTask TRESUsageOutTot UserCPU WCKeyID
"""

Value = Callable[[Job], object]


class Item(NamedTuple):
    title: str
    width: int  # below 0 for one that is set to the left
    of_job: Value | None
    of_step: Value | None


def accounting_items(now_ms: int, unit: str | None) -> list[Item]:
    """Sizes are in `unit`, if one is given."""

    def both(title: str, width: int, value: Value) -> Item:
        return Item(title, width, value, value)

    def of_job(title: str, width: int, value: Value) -> Item:
        return Item(title, width, value, None)

    def peak(job: Job) -> str:
        return size(job.used["peakMemory"], unit) if job.used else ""

    def asked(job: Job) -> str:
        return ",".join(sorted(tres(job.resources, job.node_count, unit=unit)))

    def first_node(job: Job) -> str:
        return ",".join(sorted(tres(job.each_node, 1, billed=False, unit=unit)))

    def waited(job: Job) -> str:
        return long_duration((job.admitted_ms or job.ended_ms or now_ms) - job.submitted_ms)

    def step_cpus(job: Job) -> int:
        return job.cpus // job.node_count

    def spent(job: Job) -> str:
        return cpu_time(job.used.get("cpuSeconds", 0))

    def limit(job: Job, form: Callable[[int], object]) -> object:
        return form(job.time_limit_ms) if job.time_limit_ms else "UNLIMITED"

    def start(job: Job) -> str:
        return moment(job.admitted_ms, "None" if job.ended else "Unknown")

    items = [
        Item("JobID", -12, lambda job: job.shown_id, lambda job: f"{job.shown_id}.batch"),
        Item("JobIDRaw", -12, lambda job: job.raw_id, lambda job: f"{job.id}.batch"),
        Item("JobName", 10, lambda job: job.name, lambda _: "batch"),
        Item("State", 10, _state, _step_state),
        Item("ExitCode", 8, lambda job: job.exit_code, _step_exit_code),
        of_job("DerivedExitCode", 15, lambda _: "0:0"),
        of_job("Reason", 22, lambda job: "None" if job.admitted_ms else job.why),
        of_job("Partition", 10, lambda job: job.queue or ""),
        of_job("User", 9, lambda job: job.owner),
        of_job("UID", 6, lambda job: unix_account(job.owner)[0]),
        of_job("Group", 9, lambda job: unix_account(job.owner)[1]),
        of_job("GID", 6, lambda job: unix_account(job.owner)[2]),
        both("Account", 10, lambda job: job.account or ""),
        of_job("QOS", 10, lambda job: job.label("qos", "normal")),
        of_job("WCKey", 10, lambda job: job.label("wckey")),
        of_job("Comment", 14, lambda job: job.label("comment")),
        of_job("Constraints", 19, lambda job: job.label("constraint")),
        of_job("Priority", 10, lambda job: job.priority),
        of_job("Restarts", 8, lambda job: job.restarts),
        both("Cluster", 10, lambda _: CLUSTER),
        of_job("WorkDir", 20, lambda job: job.pod_set.get("workdir", "")),
        of_job("StdOut", 20, lambda job: file_of(job, "output")),
        of_job("StdErr", 20, lambda job: file_of(job, "error")),
        Item("Submit", 19, lambda job: moment(job.submitted_ms), start),
        Item("Eligible", 19, lambda job: moment(job.submitted_ms), start),
        both("Start", 19, start),
        both("End", 19, lambda job: moment(job.ended_ms)),
        both("Elapsed", 10, lambda job: long_duration(job.elapsed_ms(now_ms))),
        both("ElapsedRaw", 10, lambda job: job.elapsed_ms(now_ms) // 1000),
        both("Suspended", 10, lambda _: long_duration(0)),
        of_job("Reserved", 10, waited),
        of_job("Planned", 10, waited),
        of_job("Timelimit", 10, lambda job: limit(job, long_duration)),
        of_job("TimelimitRaw", 10, lambda job: limit(job, lambda ms: -(-ms // 60_000))),
        Item(
            "NodeList",
            15,
            lambda job: job.node_list or "None assigned",
            lambda job: job.nodes[0] if job.nodes else "None assigned",
        ),
        *(
            Item(title, width, lambda job: job.node_count, lambda _: 1)
            for title, width in (("NNodes", 8), ("AllocNodes", 10), ("ReqNodes", 8))
        ),
        *(
            Item(title, width, lambda job: job.cpus, step_cpus)
            for title, width in (("NCPUS", 10), ("AllocCPUS", 10), ("ReqCPUS", 8))
        ),
        Item("NTasks", 8, None, lambda _: 1),
        of_job("ReqMem", 10, lambda job: size(job.resources.get("memory", 0), unit)),
        of_job("ReqTRES", 10, asked),
        Item("AllocTRES", 10, lambda job: asked(job) if job.admitted_ms else "", first_node),
        Item(
            "CPUTime",
            10,
            lambda job: long_duration(job.cpus * job.elapsed_ms(now_ms)),
            lambda job: long_duration(step_cpus(job) * job.elapsed_ms(now_ms)),
        ),
        Item(
            "CPUTimeRAW",
            10,
            lambda job: job.cpus * job.elapsed_ms(now_ms) // 1000,
            lambda job: step_cpus(job) * job.elapsed_ms(now_ms) // 1000,
        ),
        both("TotalCPU", 10, spent),
        Item("AveCPU", 10, None, lambda j: long_duration(int(1000 * j.used.get("cpuSeconds", 0)))),
        Item("MaxRSS", 10, None, peak),
        Item("AveRSS", 10, None, peak),
        *(Item(title, max(10, len(title)), None, None) for title in _BLANK.split()),
    ]
    return sorted(items, key=lambda item: item.title.lower())


def choose_items(items: list[Item], text: str) -> list[Item]:
    """From a format such as `jobid,jobname%30,state%-12`. The start of a name will do."""
    chosen = []
    for entry in filter(None, re.split(r"[,\s]+", text)):
        name, _, width = entry.lower().partition("%")
        found = (
            items if name == "all" else [i for i in items if i.title.lower().startswith(name)][:1]
        )
        if not (name and found and re.fullmatch("(-?[0-9]{1,4})?", width)):
            raise Invalid(f'Invalid field requested: "{entry[:40]}"')
        chosen += [item._replace(width=int(width or 0) or item.width) for item in found]
    return chosen


def final_state(job: Job) -> str:
    """sacct has no word for a job that is being stopped."""
    return "RUNNING" if job.state == "COMPLETING" else job.state


def _state(job: Job) -> str:
    if job.ending and job.reason == "Cancelled" and job.ending.message:
        return f"CANCELLED by {unix_account(job.ending.message.rpartition(' ')[2])[0]}"
    return final_state(job)


def _step_state(job: Job) -> str:
    stopped = job.state in ("CANCELLED", "TIMEOUT", "PREEMPTED", "NODE_FAIL")
    return "CANCELLED" if stopped else final_state(job)


def _step_exit_code(job: Job) -> str:
    return "0:15" if _step_state(job) == "CANCELLED" else job.exit_code
