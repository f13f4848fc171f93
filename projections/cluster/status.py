"""Status documents: the state as users see it. Why a workload waits is policy, and is passed in."""

from collections import Counter
from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import Any

from ...events.heartbeats import ABILITY_LABELS, ENGINE_LABEL, MEMORY_LABEL
from ...events.manifests import DEFAULT, LocalQueue
from ...events.quantities import format_amounts
from ...events.times import format_duration, format_instant
from .figures import borrowed
from .guarantees import Account
from .nodes import Node
from .state import Cluster
from .tree import TreeQueue
from .workloads import Array, EndedWorkload, Workload, count_by_node, flavors_by_pod_set

Document = dict[str, Any]
PENDING_LISTED = 1_000
_SHOWN_APART = ("node", *ABILITY_LABELS)


def short_name(subject: str) -> str:
    return subject.removeprefix(f"{DEFAULT}/")


def _times(**times_ms: int | None) -> Document:
    return {key: None if ms is None else format_instant(ms) for key, ms in times_ms.items()}


def _blank(id: int, subject: str) -> Document:
    namespace, _, name = subject.partition("/")
    return {
        "name": name,
        "namespace": namespace,
        "id": id,
        "owner": None,
        "account": None,
        "queue": None,
        "priority": 0,
        "phase": "Pending",
        "reason": None,
        "message": None,
        "notice": None,
        "allotment": None,
        "attempt": 0,
        "exitCode": None,
        "podCount": 0,
        "nodes": {},
        "flavors": {},
        "preempted": 0,
        "reserved": [],
        "labels": {},
        "resources": {},
        "timeLimit": None,
        "arraySize": None,
        "used": None,
        **_times(submittedAt=None, admittedAt=None, startedAt=None, endedAt=None),
    }


def leaf_name(state: Cluster, workload: Workload) -> str | None:
    leaf = state.config.resolve(workload.namespace, workload.queue)
    return workload.leaf or (leaf.name if leaf else None)


def workload_status(
    state: Cluster, workload: Workload, reason: str | None, message: str | None
) -> Document:
    places = [workload.pods[id].place for id in sorted(workload.pods)]
    reserved = [place for id in workload.reservations for place in state.reservations[id].fact.pods]
    limit_ms = workload.limit_in_force_ms
    return _blank(workload.id, workload.subject) | {
        "owner": workload.spec.owner,
        "account": workload.spec.account,
        "queue": leaf_name(state, workload),
        "priority": workload.priority,
        "phase": workload.phase,
        "reason": reason,
        "message": message,
        "allotment": _allotment(workload) if workload.allotment and workload.leaf else None,
        "attempt": workload.attempt,
        "exitCode": workload.exit_code,
        "podCount": len(places),
        "nodes": count_by_node(places),
        "flavors": flavors_by_pod_set(places),
        "preempted": workload.preempted,
        "reserved": sorted({place.node for place in reserved if place.node}),
        "labels": workload.spec.labels or {},
        "resources": format_amounts(workload.resources),
        "used": workload.used,
        "timeLimit": format_duration(limit_ms) if limit_ms else None,
        **_times(
            submittedAt=workload.submitted_ms,
            admittedAt=workload.admitted_ms,
            startedAt=workload.started_ms,
        ),
    }


def _allotment(workload: Workload) -> Document | None:
    """The one that it holds, or that its attempt came from."""
    allotment = workload.allotment
    if not (allotment and allotment.checks):
        return None
    checks = [
        {"name": each.name, "answer": each.answer, "message": each.message, "by": each.by}
        | _times(deadline=each.deadline_ms)
        for each in allotment.checks
    ]
    return {
        "number": allotment.number,
        **_times(since=allotment.since_ms),
        "checks": checks,
        "started": workload.has_started,
    }


def array_status(state: Cluster, array: Array) -> Document:
    members = state.members(array.id)
    running = sum(member.phase != "Pending" for member in members)
    succeeded = array.size - array.live - array.failed - array.cancelled
    return _blank(array.id, array.subject) | {
        "owner": array.spec.owner,
        "account": array.spec.account,
        "queue": leaf_name(state, members[0]) if members else None,
        "priority": members[0].priority if members else array.spec.priority,
        "phase": "Running" if running else "Pending",
        "message": f"{array.live - running} pending, {running} running, {succeeded} succeeded, "
        f"{array.failed} failed, {array.cancelled} cancelled",
        "podCount": sum(len(member.pods) for member in members),
        "labels": array.spec.labels or {},
        "arraySize": array.size,
        **_times(submittedAt=array.submitted_ms),
    }


def ended_status(ended: EndedWorkload) -> Document:
    return _blank(ended.id, ended.subject) | {
        "owner": ended.owner,
        "account": ended.account,
        "queue": ended.queue,
        "priority": ended.priority,
        "phase": ended.phase,
        "reason": ended.reason,
        "message": ended.message,
        "attempt": ended.attempt,
        "exitCode": ended.exit_code,
        "preempted": ended.preempted,
        "labels": ended.labels or {},
        "arraySize": ended.array_size,
        "used": ended.used,
        "resources": format_amounts(ended.resources or {}),
        "timeLimit": format_duration(ended.time_limit_ms) if ended.time_limit_ms else None,
        "nodes": ended.nodes or {},
        "flavors": ended.flavors or {},
        **_times(
            submittedAt=ended.submitted_ms,
            admittedAt=ended.admitted_ms,
            startedAt=ended.started_ms,
            endedAt=ended.ended_ms,
        ),
    }


def _pending(workloads: Iterable[Workload], namespace: str | None) -> Document:
    waiting = list(workloads)
    visible = (workload for workload in waiting if namespace in (None, workload.namespace))
    first = nsmallest(PENDING_LISTED, visible, key=lambda w: (-w.priority, w.id))
    return {"pending": [short_name(w.subject) for w in first], "pendingCount": len(waiting)}


def queue_status(
    state: Cluster,
    queue: TreeQueue,
    pending: Iterable[Workload],
    running: int,
    namespace: str | None,
) -> Document:
    """`pending` and `running` are of its subtree. A `namespace` sees only its own names."""
    ledger = state.ledger

    def by_flavor(
        figure: Callable[[Account], int], accounts: Iterable[Account]
    ) -> dict[str, dict[str, str]]:
        table: dict[str, dict[str, int]] = {}
        for account in accounts:
            table.setdefault(account.flavor, {})[account.resource] = figure(account)
        return {flavor: format_amounts(amounts) for flavor, amounts in table.items()}

    flavors = ledger.guarantees.flavors(queue)
    usable = [
        account for flavor in flavors for account in ledger.guarantees.accounts(queue, flavor)
    ]
    in_use = [account for account in ledger.guarantees.known(queue) if ledger.used[account]]
    return {
        "name": queue.name,
        "parent": queue.parent.name if queue.parent else None,
        "state": queue.manifest.state,
        "guarantee": by_flavor(lambda a: a.guarantee, (a for a in usable if a.measured)),
        "max": by_flavor(lambda a: a.max, usable),
        "used": by_flavor(lambda a: ledger.used[a], [*usable, *in_use]),
        "borrowed": by_flavor(lambda a: borrowed(ledger, a), in_use),
        **_pending(pending, namespace),
        "runningCount": running,
    }


def local_queue_status(state: Cluster, local: LocalQueue) -> Document:
    waiting = state.agenda.pending.get((local.namespace, local.name), {})
    return {
        "name": local.name,
        "namespace": local.namespace,
        "queue": local.queue,
        "state": local.state,
        **_pending(waiting.values(), None),
    }


def node_status(state: Cluster, node: Node) -> Document:
    pods = state.pods_on.get(node.name, {})
    used = Counter(dict.fromkeys(node.capacity, 0))
    for place in (pod.place for pod in pods.values()):
        used.update({r: amount for r, amount in place.resources.items() if r not in place.off_node})
    word, withdrawn = state.config.nodes.get(node.name), node.report.withdrawn
    reasons = [word.reason if word else None, withdrawn and f"withdrawn: {withdrawn}"]
    return {
        "name": node.name,
        "flavor": node.flavor,
        "labels": {key: value for key, value in node.labels.items() if key not in _SHOWN_APART},
        "taints": [*node.taints, *state.config.flavor_taints.get(node.flavor, ())],
        "engine": node.labels.get(ENGINE_LABEL),
        "memoryLimit": node.labels.get(MEMORY_LABEL),
        "state": node.state if node.name in state.nodes else "lost",
        "reason": "; ".join(filter(None, reasons)) or None,
        "capacity": format_amounts(node.capacity),
        "used": format_amounts(dict(sorted(used.items()))),
        "podCount": len(pods),
        "withdrawnGpus": list(node.report.failed_gpus),
    }
