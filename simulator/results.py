"""Waits, usage and preemptions, summed from the facts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from statistics import fmean
from typing import Any, assert_never

from ..events import facts
from ..events.commits import Commit
from ..events.quantities import WHOLE
from ..projections.cluster.state import Cluster
from ..projections.cluster.status import leaf_name
from ..services.foresight.why import Reasons

_PASSED_OVER = (
    facts.Updated
    | facts.Started
    | facts.Reserved
    | facts.Unreserved
    | facts.Preempted
    | facts.Stopping
    | facts.Requeued
    | facts.Ended
    | facts.Allotted
    | facts.Checked
    | facts.Unallotted
    | facts.OfTheCluster
    | facts.Refusal
)
RESOURCES = ("cpu", "gpu")
SHORTEST_RUN_S = 10  # in a bounded slowdown


@dataclass(slots=True)
class _Sums:
    submitted: int = 0
    ended: int = 0
    never_fits: int = 0
    preemptions: int = 0
    held: Counter[str] = field(default_factory=Counter)  # base units times milliseconds
    lost: Counter[str] = field(default_factory=Counter)  # of that, by pods that were preempted
    jobs: list[tuple[int, int]] = field(default_factory=list)  # the wait and the run of each
    first_ms: int | None = None
    last_ms: int = 0


class Results:
    """An observer. A workload's run is its last attempt, and its wait is all that came before."""

    def __init__(self) -> None:
        self._queues: dict[str, _Sums] = defaultdict(_Sums)
        self._pods: dict[int, tuple[str, facts.AdmittedPod, int]] = {}
        self._preempted: set[int] = set()  # pods
        self._queue_of: dict[int, str] = {}
        self.ended = 0

    def observe(self, state: Cluster, commit: Commit) -> None:
        now_ms = commit.time_ms
        for fact in commit.facts:
            if isinstance(fact, facts.Queued):
                self._queued(state, fact, now_ms)
            elif isinstance(fact, facts.Admitted):
                self._pods.update({pod.id: (fact.queue, pod, now_ms) for pod in fact.pods})
            elif isinstance(fact, facts.Released):
                self._released(fact, now_ms)
            elif isinstance(fact, facts.Preempted) and fact.id in self._queue_of:
                self._queues[self._queue_of[fact.id]].preemptions += 1
                self._preempted.update(fact.pods)
            elif isinstance(fact, facts.Ended) and fact.id in self._queue_of:
                self._ended(state, fact.id, now_ms)
            elif not isinstance(fact, _PASSED_OVER):
                assert_never(fact)

    def _queued(self, state: Cluster, fact: facts.Queued, now_ms: int) -> None:
        members = state.members(fact.id)
        queue = (members and leaf_name(state, members[0])) or fact.queue
        ids = [member.id for member in members] or [fact.id]
        self._queue_of.update(dict.fromkeys(ids, queue))
        sums = self._queues[queue]
        sums.submitted += len(ids)
        sums.first_ms = now_ms if sums.first_ms is None else sums.first_ms

    def _released(self, fact: facts.Released, now_ms: int) -> None:
        for queue, pod, since_ms in map(self._pods.pop, fact.pods):
            sums = self._queues[queue]
            for resource in RESOURCES:
                held = pod.resources.get(resource, 0) * (now_ms - since_ms)
                sums.held[resource] += held
                sums.lost[resource] += held * (pod.id in self._preempted)
            self._preempted.discard(pod.id)

    def _ended(self, state: Cluster, id: int, now_ms: int) -> None:
        sums, ended = self._queues[self._queue_of.pop(id)], state.ended[id]
        self.ended += 1
        sums.ended += 1
        sums.last_ms = now_ms
        if ended.admitted_ms is not None:
            sums.jobs.append((ended.admitted_ms - ended.submitted_ms, now_ms - ended.admitted_ms))

    def summary(self, state: Cluster, now_ms: int, speed: float = 1) -> dict[str, Any]:
        """Times are multiplied by `speed`. A queue's utilization is of the whole cluster."""
        reasons = Reasons(state, now_ms)
        never_fit = Counter(
            queue
            for id, queue in self._queue_of.items()
            if (workload := state.workloads.get(id)) and workload.leaf is None
            if reasons.why(workload).reason == "NeverFits"
        )
        whole = _Sums()
        for name, sums in self._queues.items():
            sums.never_fits = never_fit[name]
            _add(whole, sums)
        seconds_per_ms = Fraction(speed) / 1000
        span_ms = _span_ms(whole)
        offered = {r: state.ledger.guarantees.grand_totals.get(r, 0) * span_ms for r in RESOURCES}
        queues = {n: _figures(s, offered, seconds_per_ms) for n, s in sorted(self._queues.items())}
        return _figures(whole, offered, seconds_per_ms) | {"queues": queues}


def _add(whole: _Sums, part: _Sums) -> None:
    whole.submitted += part.submitted
    whole.ended += part.ended
    whole.never_fits += part.never_fits
    whole.preemptions += part.preemptions
    whole.held += part.held
    whole.lost += part.lost
    whole.jobs += part.jobs
    whole.first_ms = min(
        (ms for ms in (whole.first_ms, part.first_ms) if ms is not None), default=None
    )
    whole.last_ms = max(whole.last_ms, part.last_ms)


def _span_ms(sums: _Sums) -> int:
    return max(0, sums.last_ms - (sums.first_ms or 0))


def _figures(sums: _Sums, offered: dict[str, int], seconds_per_ms: Fraction) -> dict[str, Any]:
    scale = float(seconds_per_ms)
    jobs = [(wait_ms * scale, run_ms * scale) for wait_ms, run_ms in sums.jobs]
    slowdowns = [max(1, (wait + run) / max(run, SHORTEST_RUN_S)) for wait, run in jobs]
    return {
        "submitted": sums.submitted,
        "skipped": 0,
        "ended": sums.ended,
        "neverFits": sums.never_fits,
        "preemptions": sums.preemptions,
        "resourceSeconds": {r: float(sums.held[r] * seconds_per_ms / WHOLE) for r in RESOURCES},
        "lostResourceSeconds": {r: float(sums.lost[r] * seconds_per_ms / WHOLE) for r in RESOURCES},
        "utilization": {r: sums.held[r] / offered[r] if offered[r] else 0.0 for r in RESOURCES},
        "makespanSeconds": float(_span_ms(sums) * seconds_per_ms),
        **wait_figures(wait for wait, _ in jobs),
        "longestWaitSeconds": max((wait for wait, _ in jobs), default=0.0),
        "meanBoundedSlowdown": fmean(slowdowns) if slowdowns else 1.0,
    }


def wait_figures(waits_s: Iterable[float]) -> dict[str, float]:
    waits = sorted(waits_s) or [0.0]
    return {"meanWaitSeconds": fmean(waits), "p95WaitSeconds": waits[ceil(0.95 * len(waits)) - 1]}
