"""The `submissions` query: workloads as a dispatcher is to submit them to another cluster."""

from collections import Counter

from pydantic import TypeAdapter
from pydantic_core import to_json

from ...events.assignments import PodSetSecrets
from ...events.dispatch import SubmissionsQuery
from ...events.errors import Refused
from ...events.facts import PodSetSpec, WarningSpec
from ...events.queries import Document, PageWriter, Who
from ...events.subjects import ADMIN
from ...events.times import format_duration
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from .assignments import membership
from .secrets import SecretReader
from .view import View

_POD_SET = TypeAdapter(PodSetSpec)
_WARNING = TypeAdapter(WarningSpec)
_NOT_PASSED_ON = {"min_count", "flavors", "has_script", "together", "together_required"}


async def answer_submissions(
    reader: SecretReader, view: View, who: Who, query: SubmissionsQuery
) -> bytes:
    if who.namespace != ADMIN:
        raise Refused("Forbidden", "only an admin may read what is to be dispatched")
    state = view.state
    page = PageWriter(state.position)
    for id in sorted(id for id in set(query.ids) if id > query.after):
        workload = state.workloads.get(id)
        if workload and workload.open_allotment:
            item: Document = {"id": id, "allotment": workload.open_allotment.number}
            if obstacle := _obstacle(workload):
                item["obstacle"] = obstacle
            else:
                item |= await _with_secrets(reader, workload, _copy(state, workload))
            if not page.add(id, to_json(item)):
                break
    return page.finish()


def _obstacle(workload: Workload) -> str | None:
    if not all(place.remote for place in workload.gang):
        return "its pods' flavor lacks `placement: remote`"
    if workload.spec.origin:
        return "it is a copy, and its lease would not hold on a further cluster"
    if workload.is_elastic:
        return "an elastic workload cannot be dispatched"
    sets = workload.pod_sets
    has_work = [bool(each.command or each.has_script) for each in sets]
    if not any(has_work) or not all(
        runs or each.once for runs, each in zip(has_work, sets, strict=True)
    ):
        return "only a workload with a command or a script can be dispatched"
    return None


def _copy(state: Cluster, workload: Workload) -> Document:
    """One attempt, of the pods that were allotted. The hub keeps retries, notices and waits."""
    spec, counts = workload.spec, Counter(place.pod_set for place in workload.gang)
    limit_ms = state.config.home(workload.leaf or "").time_limit_ms(workload.time_limit_ms)
    copy = {
        "namespace": workload.namespace,
        "name": workload.name,
        "owner": spec.owner,
        "priority": workload.priority,
        "timeLimit": limit_ms and format_duration(limit_ms),
        "requeue": False,
        "labels": spec.labels,
        "account": spec.account,
        "warning": spec.warning and _WARNING.dump_python(spec.warning, mode="json"),
        "origin": {
            "id": workload.id,
            "attempt": workload.attempt + 1,
            "array": membership(workload),
        },
        "podSets": [_pod_set(each, counts[each.name]) for each in workload.pod_sets],
    }
    return {key: value for key, value in copy.items() if value is not None}


def _pod_set(spec: PodSetSpec, count: int) -> Document:
    keys: Document = _POD_SET.dump_python(
        spec, mode="json", exclude=_NOT_PASSED_ON, exclude_defaults=True
    )
    if spec.together:
        keys["together"] = {"label": spec.together, "required": spec.together_required}
    return keys | {"count": count}


async def _with_secrets(reader: SecretReader, workload: Workload, copy: Document) -> Document:
    secrets = await reader.read(workload.spec) if workload.spec.secrets else {}
    if secrets is None:
        return {"obstacle": "its env and script are no longer kept"}
    for pod_set in copy["podSets"]:
        own = secrets.get(pod_set["name"], PodSetSecrets())
        pod_set |= {"env": own.env, "script": own.script}
    return {"workload": copy}
