"""The `allotments` query: what a check's controller has to answer."""

from pydantic import TypeAdapter

from ...events.errors import Refused
from ...events.facts import AdmittedPod, PodSetSpec
from ...events.queries import AllotmentsQuery, Document, PageWriter, Who
from ...events.subjects import check_namespace
from ...projections.cluster.workloads import Workload
from ..foresight.documents import Documents
from .view import View

_PODS = TypeAdapter(tuple[AdmittedPod, ...])
_POD_SETS = TypeAdapter(tuple[PodSetSpec, ...])


async def answer_allotments(view: View, who: Who, query: AllotmentsQuery) -> bytes:
    if not (who.sees_all or who.namespace == check_namespace(query.check)):
        raise Refused("Forbidden", f"only admins, auditors and the check {query.check} may ask")
    state, now_ms = await view.moment(None)
    in_checks, documents = state.agenda.in_checks, Documents(state, now_ms)

    def document(workload: Workload) -> Document:
        return documents.workload(workload) | {
            "pods": _PODS.dump_python(workload.gang, mode="json", exclude_defaults=True),
            "podSets": _POD_SETS.dump_python(workload.pod_sets, mode="json", exclude_defaults=True),
        }

    ids = sorted(id for id in set(query.ids) or in_checks if id > query.after and id in in_checks)
    return PageWriter(state.position).fill(
        (workload.id, document(workload))
        for workload in map(in_checks.__getitem__, ids)
        if workload.allotment and query.check in workload.allotment.names and not workload.stop
    )
