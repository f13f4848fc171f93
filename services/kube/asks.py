"""The workload that a Job or a Pod asks for."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from ...events import limits
from ...events.errors import Invalid
from ...events.expressions import FLAVOR_LABEL, joined
from ...events.quantities import format_amounts
from ...events.times import format_instant
from ...formats.kueue.jobs import FEWEST_PODS, PRIORITY_LABEL, QUEUE_LABEL, TIME_LIMIT_LABEL
from ...formats.kueue.objects import KUEUE
from ...formats.kueue.pods import PodSpec, constraints, request
from . import marks
from .objects import Job, Json, Queueable

_HONOURED = (QUEUE_LABEL, PRIORITY_LABEL, TIME_LIMIT_LABEL, FEWEST_PODS)
_OFF_AGENTS = f"!{FLAVOR_LABEL}"  # each agent's node has that label, and no external flavor


@dataclass(slots=True)
class Defaults:
    """The objects from which Kubernetes fills in a pod as it makes it, each kind by uid."""

    limit_ranges: Mapping[str, Json] = field(default_factory=dict)
    runtime_classes: Mapping[str, Json] = field(default_factory=dict)
    priority_classes: Mapping[str, Json] = field(default_factory=dict)


def workload_for(held: Queueable, defaults: Defaults, cluster: str) -> Json:
    """Raises Invalid, with the reason for its owner."""
    if not held.size:
        raise Invalid("its parallelism is 0")
    if not held.labels[QUEUE_LABEL]:
        raise Invalid(f"its label {QUEUE_LABEL} is empty")
    spec = held.template["spec"]
    pod = PodSpec.parse(_as_made(held, defaults) if isinstance(held, Job) else spec)
    pods: Json = {"resources": format_amounts(request(pod)), "count": held.size}
    pods |= constraints(pod, label=str)  # its flavors have Kubernetes' own labels
    pods["where"] = joined("and", [pods.get("where", ""), _OFF_AGENTS])
    if isinstance(held, Job) and (fewest := _positive(held.annotations, FEWEST_PODS)):
        pods["minCount"] = min(fewest, held.size)
    ask: Json = {
        "queue": held.labels[QUEUE_LABEL],
        "priority": held.labels.get(PRIORITY_LABEL) or _pods_priority(spec, defaults),
    }
    if limit_s := _positive(held.labels, TIME_LIMIT_LABEL):
        ask["timeLimit"] = f"{limit_s}s"
    digest = hashlib.sha256(json.dumps([ask, pods], sort_keys=True).encode()).hexdigest()[:16]

    # What follows may change and leave it the same ask.
    pods |= {key: min(pods[key], held.need) for key in ("count", "minCount") if key in pods}
    if not_before_ms := held.instant_ms(marks.NOT_BEFORE):
        ask["notBefore"] = format_instant(not_before_ms)
    return ask | {
        "namespace": held.namespace,
        "name": held.workload_name,
        "owner": f"{marks.OWNER_PREFIX}{ask['queue']}"[: limits.TOKEN_LENGTH],
        "awaitReport": True,
        "labels": _labels(held, {marks.CLUSTER: cluster, marks.ASK: digest}),
        "podSets": [pods],
    }


def not_honoured(held: Queueable) -> list[str]:
    """Kueue's labels and annotations that it bears to no effect."""
    of_pods = held.template.get("metadata", {}).get("annotations", {})
    keys = {*held.labels, *held.annotations, *of_pods}.difference(_HONOURED)
    found = sorted(key for key in keys if key.startswith(f"{KUEUE}/"))
    return found + ["resourceClaims"] * ("resourceClaims" in held.template["spec"])


def _positive(texts: Mapping[str, str], key: str) -> int | None:
    if key in texts and not re.fullmatch("[1-9][0-9]{0,8}", texts[key]):
        raise Invalid(f"{key}: {texts[key][:40]!r} is not a whole number above 0")
    return int(texts[key]) if key in texts else None


def _labels(held: Queueable, ours: dict[str, str]) -> dict[str, str]:
    ours |= {marks.KIND: held.kind, marks.NAME: held.name, marks.UID: held.uid}
    if isinstance(held, Job) and held.own_selector:
        ours[marks.PODS] = held.own_selector
    theirs = (item for item in held.labels.items() if not item[0].startswith((marks.PREFIX, KUEUE)))
    return dict(islice(theirs, limits.LABELS - len(ours))) | ours


def _named(objects: Mapping[str, Json], kind: str, name: str) -> Json:
    for each in objects.values():
        if each["metadata"]["name"] == name:
            return each
    raise Invalid(f"Kubernetes has no {kind} {name!r}")


def _pods_priority(spec: Json, defaults: Defaults) -> int:
    if "priority" in spec:
        return int(spec["priority"])
    if name := spec.get("priorityClassName"):
        return int(_named(defaults.priority_classes, "PriorityClass", name)["value"])
    classes = defaults.priority_classes.values()
    return int(min((each["value"] for each in classes if each.get("globalDefault")), default=0))


def _as_made(job: Queueable, defaults: Defaults) -> Json:
    """Its pods' spec, with what Kubernetes' admission will add."""
    spec = dict(job.template["spec"])
    if name := spec.get("runtimeClassName"):
        runtime = _named(defaults.runtime_classes, "RuntimeClass", name)
        scheduling = runtime.get("scheduling", {})
        spec["overhead"] = runtime.get("overhead", {}).get("podFixed", {})
        spec["nodeSelector"] = scheduling.get("nodeSelector", {}) | spec.get("nodeSelector", {})
        spec["tolerations"] = spec.get("tolerations", []) + scheduling.get("tolerations", [])
    for fallback in _default_requests(job.namespace, defaults):
        for key in ("containers", "initContainers"):
            spec[key] = [_with_requests(each, fallback) for each in spec.get(key, ())]
    return spec


def _default_requests(namespace: str, defaults: Defaults) -> Iterator[Json]:
    for limit_range in defaults.limit_ranges.values():
        if limit_range["metadata"]["namespace"] == namespace:
            for limit in limit_range["spec"].get("limits") or ():
                if limit["type"] == "Container":
                    yield limit.get("defaultRequest", {})


def _with_requests(container: Json, fallback: Json) -> Json:
    stated = container.get("resources", {})
    requests = fallback | stated.get("limits", {}) | stated.get("requests", {})
    return container | {"resources": {"requests": requests}}
