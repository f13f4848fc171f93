"""Workloads as rows, which cost a tenth of what status documents do."""

from functools import cache
from operator import itemgetter

from pydantic_core import to_json

from ...events import limits
from ...events.queries import PageWriter
from ...events.rows import Ending, WorkloadRow
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import EndedWorkload, Workload
from ...projections.history.database import Database
from ...projections.history.workloads import find_by_ids
from ..foresight.why import Reasons


def live_rows(
    state: Cluster, now_ms: int, namespace: str | None, workloads: list[Workload]
) -> list[WorkloadRow]:
    why = Reasons(state, now_ms, namespace).why
    leaf_of = cache(state.config.resolve)
    rows = []
    for workload in workloads:
        spec, queue, limit_ms = workload.spec, workload.leaf, workload.limit_in_force_ms
        reason: str | None = workload.stop.cause if workload.stop else None
        if workload.in_checks:
            reason = reason or "Checks"
        elif queue is None:
            reason = reason or why(workload).reason
            if leaf := leaf_of(workload.namespace, workload.queue):
                queue, limit_ms = leaf.name, leaf.time_limit_ms(limit_ms)
        places = () if workload.in_checks else workload.gang
        rows.append(
            WorkloadRow(
                workload.id,
                workload.subject,
                None if workload.index is None else spec.id,
                spec.max_running,
                spec.owner,
                queue or workload.queue,
                workload.priority,
                spec.labels,
                workload.phase,
                reason,
                workload.held,
                workload.attempt,
                sum([pod_set.count for pod_set in workload.pod_sets]),
                workload.resources,
                limit_ms,
                workload.submitted_ms,
                workload.admitted_ms if places else None,
                list(dict.fromkeys(each.node for each in places if each.node)) if places else None,
                None,
                spec.account,
                workload.backoff_until_ms,
            )
        )
    return rows


async def ended_rows(
    database: Database, position: int, workloads: list[EndedWorkload]
) -> list[WorkloadRow]:
    bearers = await find_by_ids(database, [each.id for each in workloads], position)
    arrays = {bearer.id: bearer.array for bearer in bearers}
    return [
        WorkloadRow(
            ended.id,
            ended.subject,
            arrays.get(ended.id),
            None,
            ended.owner,
            ended.queue,
            ended.priority,
            ended.labels,
            ended.phase,
            ended.reason,
            False,
            ended.attempt,
            sum((ended.nodes or {}).values()),
            ended.resources or {},
            ended.time_limit_ms,
            ended.submitted_ms,
            ended.admitted_ms,
            list(ended.nodes or ()),
            Ending(ended.ended_ms, ended.exit_code, ended.message, ended.used),
            ended.account,
        )
        for ended in workloads
    ]


def page_of_rows(position: int, rows: list[WorkloadRow], limit: int) -> bytes:
    """The first by id. They nearly always fit, and are written faster all at once."""
    rows.sort(key=itemgetter(0))
    last = rows[limit - 1].id if len(rows) > limit else None
    page = to_json({"position": position, "next": last, "items": list(map(tuple, rows[:limit]))})
    if len(page) <= limits.PAGE_BYTES:
        return page
    return PageWriter(position, limit).fill((row.id, row) for row in rows)
