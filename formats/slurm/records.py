"""A job, a node, a partition and the config, each as the lines that `scontrol show` prints."""

from ...events import limits
from . import job_fields
from .display import CLUSTER, NULL, long_duration, moment, tres, unix_account, wholes
from .flags import VERSION
from .hostlists import compress_hostlist
from .listed import MIN_JOB_AGE_S, Job
from .node_fields import features, megabytes, megabytes_used
from .nodes import DEFAULT, Node, Partition

_NODE_STATES = {"drained": "IDLE+DRAIN", "draining": "MIXED+DRAIN", "down*": "DOWN+NOT_RESPONDING"}


def _limit(limit_ms: int | None, none: str = "UNLIMITED") -> str:
    return long_duration(limit_ms) if limit_ms else none


def job_record(job: Job, now_ms: int) -> list[str]:
    uid, group, gid = unix_account(job.owner)
    array = ""
    if job.array:
        array = f" ArrayJobId={job.array} ArrayTaskId={job_fields.array_task(job)}"
        array += f" ArrayTaskThrottle={job.max_running}" if job.max_running else ""
    is_barred = job.reason in ("Held", "Dependency")
    eligible = moment(job.begins_ms or (None if is_barred else job.submitted_ms))
    gres, comment = job_fields.gres_of_each_node(job), job.label("comment")
    is_batch = job.pod_set.get("hasScript") or job.pod_set.get("command")
    lines = [
        f"JobId={job.raw_id}{array} JobName={job.name}",
        f"UserId={job.owner}({uid}) GroupId={group}({gid}) MCS_label=N/A",
        f"Priority={job.priority} Nice={-job.priority} Account={job.account or NULL} "
        f"QOS={job.label('qos', 'normal')}",
        f"JobState={job.state} Reason={job.why} Dependency={job_fields.dependencies(job)}",
        f"Requeue={job.spec.get('requeue', True):d} Restarts={job.restarts} "
        f"BatchFlag={bool(is_batch):d} Reboot=0 ExitCode={job.exit_code}",
        f"RunTime={long_duration(job.elapsed_ms(now_ms))} TimeLimit={_limit(job.time_limit_ms)} "
        "TimeMin=N/A",
        f"SubmitTime={moment(job.submitted_ms)} EligibleTime={eligible}",
        f"AccrueTime={eligible}",
        f"StartTime={moment(job.admitted_ms or job.begins_ms)} EndTime={moment(job.due_ms)} "
        f"Deadline={job_fields.deadline(job)}",
        "SuspendTime=None SecsPreSuspend=0",
        f"Partition={job.queue or NULL}",
        f"ReqNodeList={job_fields.required_nodes(job) or NULL} "
        f"ExcNodeList={job.label('exclude', NULL)}",
        f"NodeList={job.node_list}",
        f"BatchHost={job.nodes[0]}" if job.nodes else "",
        f"NumNodes={job.node_count} NumCPUs={job.cpus} NumTasks={job.tasks} "
        f"CPUs/Task={job_fields.least_cpus(job)} ReqB:S:C:T=0:0:*:*",
        f"TRES={','.join(tres(job.resources, job.node_count))}",
        "Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*",
        f"MinCPUsNode={job_fields.least_cpus(job)} MinMemoryNode={job_fields.least_memory(job)} "
        "MinTmpDiskNode=0",
        f"Features={job.label('constraint', NULL)} DelayBoot=00:00:00",
        f"OverSubscribe={job_fields.oversubscribe(job)} Contiguous=0 Licenses={NULL} "
        f"Network={NULL}",
        f"Command={job_fields.command(job)}",
        f"WorkDir={job.pod_set.get('workdir', NULL)}",
        comment and f"Comment={comment} ",
        f"StdErr={job_fields.file_of(job, 'error')}",
        "StdIn=/dev/null",
        f"StdOut={job_fields.file_of(job, 'output')}",
        gres and f"TresPerNode={gres}",
    ]
    return list(filter(None, lines))


def node_record(node: Node, partitions: list[Partition]) -> list[str]:
    names = ",".join(each.name for each in partitions if node in each.nodes)
    return [
        f"NodeName={node.name} CoresPerSocket=1 ",
        f"CPUAlloc={wholes(node.used, 'cpu')} CPUEfctv={node.cpus} CPUTot={node.cpus} CPULoad=N/A",
        f"AvailableFeatures={features(node)}",
        f"ActiveFeatures={features(node)}",
        f"Gres={node.gres(node.capacity)}",
        f"NodeAddr={node.name} NodeHostName={node.name}",
        f"RealMemory={megabytes(node)} AllocMem={megabytes_used(node)} FreeMem=N/A "
        f"Sockets={node.cpus} Boards=1",
        f"State={_NODE_STATES.get(node.state, node.state.upper())} ThreadsPerCore=1 TmpDisk=0 "
        "Weight=1 Owner=N/A MCS_label=N/A",
        *[f"Partitions={names} "] * bool(names),
        f"CfgTRES={','.join(tres(node.capacity))}",
        f"AllocTRES={','.join(tres(node.used, billed=False))}",
        *[f"Reason={node.reason}"] * bool(node.reason),
    ]


def partition_record(partition: Partition) -> list[str]:
    nodes = partition.nodes
    names = dict.fromkeys(name for node in nodes for name in node.capacity)
    total = {name: sum(node.capacity.get(name, 0) for node in nodes) for name in names}
    return [
        f"PartitionName={partition.name}",
        "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
        f"AllocNodes=ALL Default={'YES' if partition.name == DEFAULT else 'NO'} QoS=N/A",
        f"DefaultTime={_limit(partition.default_ms, 'NONE')} DisableRootJobs=NO ExclusiveUser=NO "
        "GraceTime=0 Hidden=NO",
        f"MaxNodes=UNLIMITED MaxTime={_limit(partition.max_ms)} MinNodes=0 LLN=NO "
        "MaxCPUsPerNode=UNLIMITED",
        f"Nodes={compress_hostlist(node.name for node in nodes) or NULL}",
        "PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO",
        "OverTimeLimit=NONE PreemptMode=REQUEUE",
        f"State={partition.availability.upper()} TotalCPUs={wholes(total, 'cpu')} "
        f"TotalNodes={len(nodes)} SelectTypeParameters=NONE",
        f"JobDefaults={NULL}",
        "DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED",
        f"TRES={','.join(tres(total, len(nodes)))}",
    ]


def config_record(grace_ms: int, silence_ms: int, now_ms: int) -> list[str]:
    """Those of Slurm's settings that mean something here."""
    settings = {
        "AccountingStorageEnforce": "none",
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "ClusterName": CLUSTER,
        "DefMemPerNode": "UNLIMITED",
        "JobRequeue": 1,
        "KillWait": f"{grace_ms // 1000} sec",
        "MaxArraySize": limits.ARRAY_SIZE,
        "MaxJobCount": limits.PENDING_PER_NAMESPACE,
        "MaxMemPerNode": "UNLIMITED",
        "MinJobAge": f"{MIN_JOB_AGE_S} sec",
        "PreemptMode": "REQUEUE",
        "SchedulerType": "sched/backfill",
        "SelectType": "select/cons_tres",
        "SlurmdTimeout": f"{silence_ms // 1000} sec",
        "SLURM_VERSION": VERSION.split()[1],
    }
    lines = [f"{key:23} = {value}" for key, value in settings.items()]
    return [f"Configuration data as of {moment(now_ms)}", *lines]
