"""Kueue's Workloads, and Jobs with its queue label, as workloads."""

import re
import shlex
from typing import Any, Literal

from pydantic import Field, StrictBool

from ...events.values import Count, Name, Priority
from ...events.workloads import Workload
from .objects import KUEUE, Bookkeeping, Found, Object, Part
from .pods import Template, pod_set, together

QUEUE_LABEL = f"{KUEUE}/queue-name"
TIME_LIMIT_LABEL = f"{KUEUE}/max-exec-time-seconds"
PRIORITY_LABEL = f"{KUEUE}/priority-class"
FEWEST_PODS = f"{KUEUE}/job-min-parallelism"  # an annotation
_INDEX = "$(JOB_COMPLETION_INDEX)"


class TopologyRequest(Part):
    required: str | None = None
    preferred: str | None = None


class PodSet(Part):
    name: Name = "main"
    count: Count = 1
    min_count: Count | None = None
    template: Template
    topology_request: TopologyRequest = Field(default_factory=TopologyRequest)


class ClassReference(Part):
    name: Name
    group: Bookkeeping
    kind: Bookkeeping


class WorkloadSpec(Part):
    pod_sets: list[PodSet]
    queue_name: Name
    priority: Priority | None = None
    priority_class_ref: ClassReference | None = None
    priority_class_name: str | None = None  # v1beta1
    priority_class_source: Bookkeeping
    active: StrictBool = True
    maximum_execution_time_seconds: Count | None = None


class KueueWorkload(Object):
    spec: WorkloadSpec


class JobSpec(Part):
    template: Template
    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    backoff_limit: Count | None = None
    active_deadline_seconds: Count | None = None
    suspend: Bookkeeping  # Kueue's own switch
    selector: Bookkeeping


class Job(Object):
    spec: JobSpec


def convert_workload(found: Found[KueueWorkload]) -> Workload:
    spec = found.body.spec
    found.leave_out_marks(("metadata", "annotations"), found.body.metadata.annotations)
    pod_sets = [
        {"name": each.name, "count": each.count}
        | ({} if each.min_count is None else {"minCount": each.min_count})
        | pod_set(found, ("spec", "podSets", index, "template"), each.template)
        | together(each.topology_request.required, each.topology_request.preferred)
        for index, each in enumerate(spec.pod_sets)
    ]
    by_name = spec.priority_class_ref.name if spec.priority_class_ref else spec.priority_class_name
    data = _identity(found, found.body.metadata.labels) | {
        "queue": spec.queue_name,
        "priority": (by_name or None) if spec.priority is None else spec.priority,
        "timeLimit": _seconds(spec.maximum_execution_time_seconds),
        "held": not spec.active or None,
        "podSets": pod_sets,
    }
    return found.become(Workload.parse, data)


def convert_job(found: Found[Job]) -> Workload:
    spec = found.body.spec
    labels, annotations = dict(found.body.metadata.labels), dict(found.body.metadata.annotations)
    count = min(spec.parallelism, spec.completions or spec.parallelism)
    indexed, array = spec.completion_mode == "Indexed", None
    if indexed and spec.completions and spec.completions > count:
        array, count = {"indexes": f"0-{spec.completions - 1}", "maxRunning": count}, 1
    elif spec.completions and spec.completions > count:
        found.leave_out(("spec", "completions"), f"; {count} will run, once. An array does more")
    pods = pod_set(found, ("spec", "template"), spec.template)
    pods["count"] = count
    if indexed and "command" in pods:
        pods["command"] = _with_index(pods["command"])
    # With fewer pods, some indexes would never run.
    if not indexed and (fewest := annotations.pop(FEWEST_PODS, None)):
        pods["minCount"] = int(fewest) if re.fullmatch("[0-9]{1,9}", fewest) else fewest
    found.leave_out_marks(("metadata", "annotations"), annotations)
    time_limit_s = labels.pop(TIME_LIMIT_LABEL, None)
    if time_limit_s and not time_limit_s.isdecimal():
        path = ("metadata", "labels", TIME_LIMIT_LABEL)
        raise found.document.error(path, f"{time_limit_s[:40]!r} is not a number of seconds")
    if time_limit_s and spec.active_deadline_seconds:
        found.leave_out(("spec", "activeDeadlineSeconds"))
    priority = labels.pop(PRIORITY_LABEL, None) or spec.template.spec.priority_class_name
    data = {
        "queue": labels.pop(QUEUE_LABEL),
        "priority": priority or None,
        "timeLimit": _seconds(time_limit_s or spec.active_deadline_seconds),
        "retries": spec.backoff_limit,
        "array": array,
        "podSets": [pods],
    }
    return found.become(Workload.parse, _identity(found, labels) | data)


def _with_index(command: list[str]) -> list[str]:
    """Kubernetes writes a pod's index into its command. Here a shell does, on the node."""
    if not any(_INDEX in word for word in command):
        return command
    words = ('"$JOB_COMPLETION_INDEX"'.join(map(shlex.quote, w.split(_INDEX))) for w in command)
    return ["/bin/sh", "-c", f"exec {' '.join(words)}"]


def _identity(found: Found[Object], labels: dict[str, str | None]) -> dict[str, Any]:
    return {
        "kind": "Workload",
        "namespace": found.body.metadata.namespace,
        "name": found.body.metadata.name,
        "labels": {key: value or "" for key, value in labels.items()} or None,
    }


def _seconds(count: int | str | None) -> str | None:
    return f"{count}s" if count else None
