"""The spans that a commit stands for.

Their ids follow from the log, so processes that never talk add to one trace, even after a restart.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from ....events import facts
from ....events.commits import Commit
from ....projections.cluster.state import Cluster
from ....projections.cluster.workloads import Array, Workload

Attributes = dict[str, str | int | bool | None]

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")
_TOLD = ("attempt", "cause", "claimant", "exit_code", "message", "phase", "reason", "rule", "whole")


class Context(NamedTuple):
    """A span, as W3C Trace Context names it."""

    trace_id: int
    span_id: int
    sampled: bool = True

    @classmethod
    def parse(cls, traceparent: str | None) -> "Context | None":
        if match := _TRACEPARENT.fullmatch(traceparent or ""):
            return cls(int(match[1], 16), int(match[2], 16), bool(int(match[3], 16) & 1))
        return None

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id:032x}-{self.span_id:016x}-{self.sampled:02x}"


class Trace(NamedTuple):
    """Of one submission, so an array's workloads share one."""

    frontend: Context | None
    queued: Context  # the parent of the workload's other spans

    @classmethod
    def of(cls, spec: facts.Queued, submitted_ms: int) -> "Trace":
        seed = blake2b(f"{spec.subject} {spec.id} {submitted_ms}".encode(), digest_size=24).digest()
        frontend = Context.parse(spec.asker and spec.asker.traceparent)
        trace_id = frontend.trace_id if frontend else int.from_bytes(seed[8:])
        return cls(frontend, Context(trace_id, int.from_bytes(seed[:8])))

    def run(self, pod: int) -> Context:
        """Known ahead, so that the pod can be told it."""
        return self.queued._replace(span_id=self.queued.span_id ^ pod)


@dataclass(slots=True)
class Span:
    name: str
    parent: Context | None
    start_ms: int
    attributes: Attributes
    own: Context | None = None  # where others must know it
    link: Context | None = None
    failed: bool = False


def spans_of(state: Cluster, commit: Commit, wanted: Callable[[Trace], bool]) -> Iterator[Span]:
    """`state` is the one that the commit was decided on. Each span lasts until it is stored."""
    new: dict[int, Trace] = {}
    for fact in commit.facts:
        if not isinstance(fact, facts.WorkloadFact) or isinstance(fact, facts.Started):
            continue  # a pod's run tells of its start
        if isinstance(fact, facts.Queued):
            new[fact.id] = Trace.of(fact, commit.time_ms)
        trace = new.get(fact.id) or _trace(state, fact.id)
        if trace and wanted(trace):
            yield from _spans(state, trace, fact, commit.time_ms)


def _trace(state: Cluster, id: int) -> Trace | None:
    live = state.by_id(id)
    return Trace.of(live.spec, live.submitted_ms) if isinstance(live, Workload | Array) else None


def _spans(state: Cluster, trace: Trace, fact: facts.WorkloadFact, time_ms: int) -> Iterator[Span]:
    told: Attributes = {name: getattr(fact, name, None) for name in (*_TOLD, "queue")}
    told |= {"workload": fact.subject, "workload_id": fact.id}
    span = Span(fact.type.removeprefix("rota.workload."), trace.queued, time_ms, told)
    match fact:
        case facts.Queued():
            span.parent, span.own = trace.frontend, trace.queued
            told |= {"owner": fact.owner, "priority": fact.priority}
        case facts.Admitted():
            told["pods"] = len(fact.pods)
            workload = state.workloads.get(fact.id)
            if workload and workload.phase == "Pending":
                yield Span("wait", trace.queued, workload.waiting_since_ms, told)
        case facts.Preempted():
            told["pods"] = len(fact.pods)
            claimant = _trace(state, fact.claimant_id)
            span.link = claimant and claimant.queued
        case facts.Released():
            yield from _runs(state, trace, fact, told)
            return
        case facts.Ended():
            span.failed = fact.phase == "Failed"
    yield span


def _runs(state: Cluster, trace: Trace, fact: facts.Released, told: Attributes) -> Iterator[Span]:
    for pod in filter(None, map(state.pods.get, fact.pods)):
        its: Attributes = {
            "pod": pod.id,
            "node": pod.place.node,
            "queue": pod.queue,
            "attempt": pod.attempt,
            "cause": pod.stop.cause if pod.stop else None,
            "start_delay_ms": pod.started_ms and pod.started_ms - pod.admitted_ms,
        }
        failed = bool(fact.exit_code) and not pod.stop
        yield Span(
            "run", trace.queued, pod.admitted_ms, told | its, trace.run(pod.id), None, failed
        )
