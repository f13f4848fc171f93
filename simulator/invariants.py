"""What must hold after every commit. It keeps its own count, from the facts alone."""

from collections import Counter
from typing import TypeGuard, assert_never

from ..events import facts
from ..events.commits import Commit
from ..events.expressions import FLAVOR_LABEL, parse_expression
from ..events.quantities import GPU, WHOLE, format_quantity
from ..events.taints import untolerated
from ..projections.cluster.state import Cluster
from ..projections.cluster.tree import TreeQueue
from .checks import Allotments, check_asks_all
from .violation import Violation as Violation
from .windows import trespass

_PASSED_OVER = (
    facts.Queued
    | facts.Updated
    | facts.Started
    | facts.Reserved
    | facts.Unreserved
    | facts.Stopping
    | facts.Requeued
    | facts.Checked
    | facts.Unallotted
    | facts.OfTheLog
    | facts.BudgetMarked
    | facts.Refusal
)
Column = tuple[str, str]  # a flavor and a resource
_PODS, _EXCLUSIVE = "all pods", "exclusive pods"  # counted on a node; no resource has such a name
_RULE_CHANGES = (facts.NodeReport, facts.NodeLost, facts.ConfigApplied, facts.ConfigDeleted)
_SOLE_WRITER = {
    facts.Admitted: "scheduler",
    facts.Allotted: "scheduler",
    facts.Reserved: "preemptor",
    facts.Unreserved: "preemptor",
    facts.Preempted: "preemptor",
}
Taking = facts.Admitted | facts.Allotted


class Invariants:
    """Show it every commit from the first, each just after it has been folded."""

    def __init__(self) -> None:
        self._pods: dict[int, tuple[str, facts.AdmittedPod]] = {}
        self._last_pod = 0
        self._own: dict[Column, Counter[str]] = {}  # by the name of the leaf that admitted
        self._on_node: Counter[tuple[str, str | int]] = Counter()  # by resource, and by device
        self._rules_changed_at = 0
        self._reserved_at: dict[int, int] = {}
        self._allotments = Allotments()

    def check(self, state: Cluster, commit: Commit) -> None:
        try:
            self._check(state, commit)
        except Violation as violation:
            raise Violation(f"position {commit.position}: {violation}") from None

    def _check(self, state: Cluster, commit: Commit) -> None:
        admissions = [fact for fact in commit.facts if _takes_room(fact)]
        columns = {(f, r) for a in admissions for pod in a.pods for r, f in pod.flavors.items()}
        # An admission stands if the nodes or the quota shrank while it was on its way.
        judged = columns if commit.basis >= self._rules_changed_at else set()
        before = {column: self._loads(state, column) for column in judged}

        for fact in commit.facts:
            self._count(state, commit, fact)
        if len(self._pods) != len(state.pods):
            raise Violation(
                f"{len(state.pods)} pods are live, but the facts leave {len(self._pods)}"
            )

        for admission in admissions:
            _check_gang(state, admission)
            if commit.basis >= self._rules_changed_at:
                check_asks_all(state, admission)
            for pod in admission.pods if commit.basis >= self._rules_changed_at else ():
                self._check_node(state, pod)
                _check_wishes(state, admission, pod)
                if window := state.config.windows and trespass(state, commit, admission, pod):
                    raise Violation(f"the pod {pod.id} is admitted into the window {window}")
        for column, loads in before.items():
            self._check_ceilings(state, column, loads)
        for column, own in self._own.items():
            counted = state.ledger.used[state.ledger.guarantees.account(state.config.root, *column)]
            if counted != own.total():
                raise Violation(f"the usage of {column} is {counted}, but pods hold {own.total()}")

    def _count(self, state: Cluster, commit: Commit, fact: facts.Fact) -> None:
        if _SOLE_WRITER.get(type(fact), "queues") != commit.writer:
            raise Violation(f"{commit.writer} wrote a {fact.type}")
        for id in self._allotments.follow(state, fact):
            self._charge(*self._pods.pop(id), -1)
        if isinstance(fact, facts.Admitted | facts.Allotted):
            for pod in fact.pods:
                if pod.id in self._pods or (_takes_room(fact) and pod.id <= self._last_pod):
                    raise Violation(f"the pod id {pod.id} is used twice")
                self._last_pod = max(self._last_pod, pod.id)
                if isinstance(fact, facts.Admitted) or fact.id in self._allotments:
                    self._pods[pod.id] = (fact.queue, pod)
                    self._charge(fact.queue, pod, 1)
        elif isinstance(fact, facts.Released):
            for id in fact.pods:
                if id not in self._pods:
                    raise Violation(f"the pod {id} is released, and was not live")
                self._charge(*self._pods.pop(id), -1)
        elif isinstance(fact, facts.Reserved) and fact.victims:
            self._reserved_at = {
                r: at for r, at in self._reserved_at.items() if r in state.reservations
            }
            self._reserved_at[fact.reservation] = commit.position
        elif isinstance(fact, facts.Preempted):
            if self._reserved_at.get(fact.reservation, 0) > state.scheduler_basis:
                raise Violation(
                    f"{fact.subject} is evicted before the scheduler saw the reservation"
                )
        elif isinstance(fact, facts.Ended):
            if fact.id in state.workloads:
                raise Violation(f"{fact.subject} has ended, and is still live")
        elif isinstance(fact, _RULE_CHANGES):
            self._rules_changed_at = commit.position
        elif not isinstance(fact, _PASSED_OVER):
            assert_never(fact)

    def _charge(self, queue: str, pod: facts.AdmittedPod, times: int) -> None:
        for resource, amount in pod.resources.items():
            column = (pod.flavors[resource], resource)
            self._own.setdefault(column, Counter())[queue] += amount * times
            if pod.node and resource not in pod.off_node:
                self._on_node[pod.node, resource] += amount * times
        self._on_node[pod.node or "", _PODS] += times
        self._on_node[pod.node or "", _EXCLUSIVE] += times * pod.exclusive
        for device in pod.devices:
            self._on_node[pod.node or "", device] += min(pod.resources[GPU], WHOLE) * times

    def _check_node(self, state: Cluster, pod: facts.AdmittedPod) -> None:
        if pod.node is None:
            return
        node = state.nodes.get(pod.node)
        if node is None or node.state != "open":
            raise Violation(f"the pod {pod.id} is admitted to {pod.node}, which is not open")
        for resource in pod.resources.keys() - set(pod.off_node):
            used, capacity = self._on_node[node.name, resource], node.capacity.get(resource, 0)
            if used > capacity:
                figures = " of ".join(format_quantity(resource, n) for n in (used, capacity))
                raise Violation(f"{node.name} is overcommitted: {resource} {figures}")
        if self._on_node[node.name, _EXCLUSIVE] and self._on_node[node.name, _PODS] > 1:
            raise Violation(f"an exclusive pod shares {node.name}")
        gpu = 0 if GPU in pod.off_node else pod.resources.get(GPU, 0)
        if len(set(pod.devices)) * min(gpu, WHOLE) != gpu:
            raise Violation(f"the devices of the pod {pod.id} do not match its gpu")
        for device in pod.devices:
            if (
                device >= len(node.devices)
                or self._on_node[node.name, device] > node.devices[device]
            ):
                raise Violation(f"GPU {device} of {node.name} is overcommitted")

    def _loads(self, state: Cluster, column: Column) -> Counter[TreeQueue]:
        loads: Counter[TreeQueue] = Counter()
        for name, amount in self._own.get(column, Counter()).items():
            loads[state.config.home(name)] += amount
        for queue in reversed(state.config.queues.values()):
            if queue.parent:
                kept = state.ledger.guarantees.account(queue, *column).kept
                loads[queue.parent] += max(loads[queue], kept)
        return loads

    def _check_ceilings(self, state: Cluster, column: Column, before: Counter[TreeQueue]) -> None:
        flavor, resource = column
        for queue, load in self._loads(state, column).items():
            ceiling = state.ledger.guarantees.account(queue, flavor, resource).ceiling
            if ceiling is not None and load > max(ceiling, before[queue]):
                figures = " of ".join(format_quantity(resource, n) for n in (load, ceiling))
                raise Violation(
                    f"{queue.name} is above its ceiling in {flavor}: {resource} {figures}"
                )


def _takes_room(fact: facts.Fact) -> TypeGuard[Taking]:
    """An admission after checks does not: its allotment did."""
    return isinstance(fact, facts.Allotted) or (
        isinstance(fact, facts.Admitted) and not fact.allotment
    )


def _check_wishes(state: Cluster, admission: Taking, pod: facts.AdmittedPod) -> None:
    """A pod is where its set's keys allow."""
    workload, node = state.workloads.get(admission.id), state.nodes.get(pod.node or "")
    pod_set = workload.pod_set(pod.pod_set) if workload else None
    if pod_set is None:
        return
    taints = [t for f in pod.flavors.values() for t in state.config.flavor_taints.get(f, ())]
    if taints := untolerated([*taints, *(node.taints if node else ())], pod_set.tolerations):
        raise Violation(f"the pod {pod.id} does not tolerate the taint {taints[0]}")
    labels = (node.labels | {FLAVOR_LABEL: node.flavor} if node else {}) | (pod.labels or {})
    if pod_set.where and not parse_expression(pod_set.where).holds(labels, partial=not node):
        raise Violation(f"the pod {pod.id} is not where {pod_set.where}")
    if node and pod_set.exclusive and not pod.exclusive:
        raise Violation(f"the pod {pod.id} does not have {node.name} to itself")


def _check_gang(state: Cluster, admission: Taking) -> None:
    workload = state.workloads.get(admission.id)
    if workload and workload.gang is admission.pods and not workload.stop:
        counts = Counter(pod.pod_set for pod in admission.pods)
        for pod_set in workload.pod_sets:
            if not pod_set.min_count <= counts[pod_set.name] <= pod_set.count:
                raise Violation(
                    f"{admission.subject} is admitted with {counts[pod_set.name]} pods of "
                    f"{pod_set.name}, and needs {pod_set.min_count} to {pod_set.count}"
                )
