"""What the fault search demands beyond the invariants: of each commit, and once all is healed."""

from collections import Counter
from dataclasses import astuple, fields
from typing import Any

from ...events import facts
from ...events.commits import Commit
from ...events.subjects import Writer
from ...projections.cluster import cache
from ...projections.cluster.agenda import Agenda
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Lines
from ...projections.cluster.node_summary import NodeSummary
from ...projections.cluster.spending import BudgetKey, budgets_of
from ...projections.cluster.state import Cluster
from ...services.foresight.why import Reasons
from ...services.policy.claims import claims
from ...services.policy.draft import Decision
from ...services.policy.forecast import Forecast
from ...services.policy.placement import are_free
from ...services.runtime.deciders import DECIDERS
from ..invariants import Violation
from ..windows import overstay
from .waits import Waits

_FOR_GOOD = ("NoQueue", "NoLeafQueue", "Forbidden", "Held", "Dependency", "NeverFits")


class Witness:
    """An observer of what only shows across commits."""

    def __init__(self) -> None:
        self.answered: set[str] = set()
        self._took_effect: Counter[str] = Counter()
        self._cancelled: set[int] = set()
        self._time_limits_ms: dict[int, int] = {}  # that updates have set
        self._last_change = 0
        self._waits = Waits()

    def observe(self, state: Cluster, commit: Commit) -> None:
        self._waits.observe(state, commit)
        for fact in commit.facts:
            if fact.asker and (id := fact.asker.request_id):
                self.answered.add(id)
                self._took_effect[id] += not isinstance(fact, facts.Rejected | facts.Ignored)
                if self._took_effect[id] > 1:
                    raise Violation(f"the request {id} took effect twice")
            if isinstance(fact, facts.Stopping) and fact.whole and fact.cause == "Cancelled":
                self._cancelled.add(fact.id)
            elif isinstance(fact, facts.Requeued | facts.Unallotted) and fact.id in self._cancelled:
                raise Violation(f"{fact.subject} came back after it was cancelled")
            elif isinstance(fact, facts.Admitted):
                workload = state.workloads.get(fact.id)
                if workload and workload.gang is fact.pods and workload.held and not workload.stop:
                    raise Violation(f"{fact.subject} starts an attempt while it is held")
            elif isinstance(fact, facts.Preempted) and self._last_change <= commit.basis:
                _check_eviction_helps(state, fact)
            if isinstance(fact, facts.Updated) and fact.time_limit_ms:
                for workload in state.members(fact.id):
                    self._time_limits_ms[workload.id] = fact.time_limit_ms
        for updated, limit_ms in self._time_limits_ms.items():
            workload = state.workloads.get(updated)
            if (
                workload
                and workload.phase != "Pending"
                and workload.ends_ms != workload.end_after(workload.admitted_ms or 0, limit_ms)
            ):
                raise Violation(f"{workload.subject} has lost an update of its timeLimit")
        if commit.writer == "queues":
            _check_nothing_is_overlooked(state, commit)
            self._last_change = commit.position


def _check_nothing_is_overlooked(state: Cluster, commit: Commit) -> None:
    """The queue manager has dealt with every pod that it could see."""
    if commit.basis == commit.position - 1:
        for pod in state.pods.values():
            if pod.place.node and pod.place.node not in state.nodes:
                raise Violation(f"the pod {pod.id} stays on the lost node {pod.place.node}")
            if pod.allotted and state.workloads[pod.workload_id].stop:
                raise Violation(f"the pod {pod.id} keeps an allotment that is over")
            if pod.stray and not pod.stop:
                raise Violation(f"the pod {pod.id} is wanted by nobody, and is not stopped")
            if window := overstay(state, pod, commit.time_ms):
                raise Violation(f"the pod {pod.id} runs on in the window {window}")


def _check_eviction_helps(state: Cluster, eviction: facts.Preempted) -> None:
    forecast = Forecast.after_stops(state)
    for claim in claims(state):
        if claim.fact.reservation == eviction.reservation:
            if not are_free(forecast.ledger, claim.fact.pods):
                raise Violation(
                    f"{eviction.subject} is evicted, and {eviction.claimant} has no room"
                )
        elif claim.fact.reservation < eviction.reservation:
            forecast.remove(
                state.pods[id] for v in claim.fact.victims for id in v.pods if id in state.pods
            )


def check_the_cache(writer: Writer, state: Cluster, now_ms: int, decision: Decision) -> None:
    with cache.switched_off():
        plain = DECIDERS[writer](state, now_ms)
    if plain.facts != decision.facts:
        raise Violation(f"the {writer} decides otherwise with the cache off")


def check_all_done(state: Cluster, now_ms: int) -> None:
    """With no faults left and all work finite, only what can never run still waits."""
    if state.pods:
        raise Violation(f"the pod {min(state.pods)} is never released")
    if state.reservations:
        raise Violation(f"the reservation {min(state.reservations)} is never lifted")
    reasons = Reasons(state, now_ms)
    for workload in state.workloads.values():
        if workload.phase != "Pending":
            raise Violation(f"{workload.subject} stays {workload.phase} with no pods")
        if (why := reasons.why(workload)).reason not in _FOR_GOOD:
            raise Violation(f"{workload.subject} waits on an idle cluster: {why.message}")


def fingerprint(state: Cluster) -> dict[str, Any]:
    """Equal for two states of the same log, however they got there."""

    def flat(record: Any) -> list[object]:
        values = (getattr(record, field.name) for field in fields(record))
        return [sorted(value) if isinstance(value, dict) else value for value in values]

    plain = ("nodes", "lost_nodes", "reservations", "names", "secrets", "dependents", "deserted")
    return {
        **{
            name: getattr(state, name) for name in (*plain, "position", "last_request", "evictions")
        },
        **{
            name: {id: flat(record) for id, record in getattr(state, name).items()}
            for name in ("workloads", "pods", "arrays", "spent_arrays")
        },
        "ended": list(state.ended.items()),
        "answered": list(state.answered.items()),
        "config": state.config.manifests,
        "ids": astuple(state.last_ids),
        "past": vars(state.past_usage),
        "budgets": (state.meters, state.budget_marks),
    }


def check_indexes(state: Cluster) -> None:
    """Each index equals a recount from scratch."""
    agenda = Agenda()
    for workload in state.workloads.values():
        agenda.file(workload, live=True)
    for pod in state.pods.values():
        agenda.add_pod(pod)
    lines = Lines(state.config, state.workloads, state.budget_marks, state.workloads)
    ledger = Ledger(
        state.config, state.nodes.values(), state.pods.values(), state.ledger.guarantees
    )
    for kept, recounted in ((state.agenda, agenda), (state.lines, lines), (state.ledger, ledger)):
        for name, value in vars(recounted).items():
            is_cache = name in ("touched", "subtrees", "answers", "present", "_gangs")
            if not is_cache and _comparable(value) != _comparable(getattr(kept, name)):
                raise Violation(f"{type(kept).__name__}.{name} differs from a recount")
    if state.pod_ids != sorted(state.pods):
        raise Violation("the order of the pods differs from a recount")
    held: Counter[BudgetKey] = Counter()
    for pod in (pod for pod in state.pods.values() if not pod.allotted):
        for key, _ in budgets_of(
            state.config.home(pod.queue), pod.tenant.user, pod.place.resources
        ):
            held[key] += pod.place.resources[key[2]]
    if held != Counter({key: meter.holds for key, meter in state.meters.items()}):
        raise Violation("the budgets are charged for other pods than those that run")
    for node, pods in state.pods_on.items():
        if state.summary_of(node) != NodeSummary.of(pods.values(), state.workloads):
            raise Violation(f"the summary of {node} differs from a recount")


def _comparable(index: object) -> object:
    if not isinstance(index, dict):
        return index
    return {
        key: (value.node, value.free, value.devices, value.pods_left)
        if hasattr(value, "devices")
        else value
        for key, value in index.items()
        if value
    }
