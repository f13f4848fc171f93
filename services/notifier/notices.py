"""Which notices the log calls for. Like the fold, it has no I/O and no clock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...events.commits import Commit
from ...events.facts import Ended, Outcome, Requeued, Started
from ...events.notices import Occasion
from ...projections.cluster.fold import fold, fold_fact
from ...projections.cluster.lifecycle import can_be
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, Workload, count_by_node

PERCENT_OF_LIMIT: dict[Occasion, int] = {"limit50": 50, "limit80": 80, "limit90": 90}


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    occasion: Occasion
    time_ms: int
    subject: str
    id: int
    owner: str
    to: list[str]
    queue: str
    labels: dict[str, str]
    submitted_ms: int
    array_size: int | None = None
    attempt: int | None = None
    nodes: list[str] | None = None
    admitted_ms: int | None = None
    ends_ms: int | None = None  # by its time limit
    phase: Outcome | None = None
    reason: str | None = None
    message: str | None = None
    exit_code: int | None = None

    @property
    def key(self) -> str:
        """The same if it is sent twice. After a restore an id can be used again, but later."""
        return f"{self.submitted_ms}.{self.id}.{self.attempt or 0}.{self.occasion}.{self.time_ms}"

    @property
    def user(self) -> str:
        return f"{self.subject.partition('/')[0]}/{self.owner}"


def fold_with_notices(state: Cluster, commit: Commit) -> list[Notice]:
    """A fact is judged by the state just before it: an end takes the workload's spec away."""
    notices: list[Notice] = []
    fold(state, commit, already_tried=True)
    for fact in commit.facts:
        target = None
        if isinstance(fact, Started | Requeued | Ended):
            target = state.workloads.get(fact.id) or state.spent_arrays.get(fact.id)
            if target and target.spec.notify and _is_told_of(target):
                notices += _of_fact(target, fact, commit.time_ms)
        # The fold knows what counts as the start of an array's workload.
        array = state.arrays.get(target.spec.id) if target else None
        unstarted = array and not array.started
        fold_fact(state, fact, commit.time_ms)
        if array and unstarted and array.started and _is_told_of(array):
            notices += _if_asked(array, ["started"], commit.time_ms)
    state.forget_the_oldest()
    return notices


def nearing_their_limits(state: Cluster, after_ms: int, now_ms: int) -> Iterator[Notice]:
    """Of the attempts that have passed a part of their time limit between those two times."""
    for ends_ms, id in state.agenda.timers:
        workload = state.workloads[id]
        if (
            _is_told_of(workload)
            and workload.phase != "Pending"
            and (began_ms := workload.admitted_ms)
        ):
            for occasion, percent in PERCENT_OF_LIMIT.items():
                if (
                    after_ms
                    < (due_ms := began_ms + (ends_ms - began_ms) * percent // 100)
                    <= now_ms
                ):
                    yield from _if_asked(workload, [occasion], due_ms)


def _is_told_of(target: Workload | Array) -> bool:
    """An array is told of as a whole, or with `each`, by its workloads."""
    notify = target.spec.notify
    if notify is None:
        return False
    return not notify.each if isinstance(target, Array) else notify.each or target.index is None


def _of_fact(
    target: Workload | Array, fact: Started | Requeued | Ended, time_ms: int
) -> Iterator[Notice]:
    if isinstance(fact, Ended):
        for notice in _if_asked(target, _occasions_of(fact), time_ms):
            yield replace(
                notice,
                phase=fact.phase,
                reason=fact.reason,
                message=fact.message,
                exit_code=fact.exit_code,
            )
    elif isinstance(target, Array):
        return
    elif isinstance(fact, Started):
        if not target.has_started and any(pod in target.pods for pod in fact.pods):
            yield from _if_asked(target, ["started"], time_ms)
    elif can_be("requeued", target):
        for notice in _if_asked(target, _occasions_of(fact), time_ms):
            yield replace(notice, reason=fact.cause, message=fact.message)


def _occasions_of(fact: Requeued | Ended) -> list[Occasion]:
    """Those that it is, from the narrowest."""
    cause = fact.cause if isinstance(fact, Requeued) else fact.reason
    cases: dict[Occasion, bool] = {
        "timedOut": cause == "TimeLimit",
        "unmet": cause == "Dependency",
        "failed": isinstance(fact, Ended) and fact.phase == "Failed",
        "ended": isinstance(fact, Ended),
        "requeued": isinstance(fact, Requeued),
    }
    return [occasion for occasion, holds in cases.items() if holds]


def _if_asked(target: Workload | Array, occasions: list[Occasion], time_ms: int) -> list[Notice]:
    """One notice, however many of the occasions its owner has asked for."""
    spec = target.spec
    assert spec.notify
    asked = [occasion for occasion in occasions if occasion in spec.notify.when]
    if not asked:
        return []
    notice = Notice(
        occasion=asked[0],
        time_ms=time_ms,
        subject=target.subject,
        id=target.id,
        owner=spec.owner,
        to=list(spec.notify.to),
        queue=spec.queue,
        labels=spec.labels or {},
        submitted_ms=target.submitted_ms,
    )
    if isinstance(target, Array):
        return [replace(notice, array_size=target.size)]
    return [
        replace(
            notice,
            queue=target.leaf or target.queue,
            attempt=target.attempt,
            nodes=list(count_by_node(() if target.in_checks else target.gang)),
            admitted_ms=None if target.phase == "Pending" else target.admitted_ms,
            ends_ms=None if target.in_checks else target.ends_ms,
        )
    ]
