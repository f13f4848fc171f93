"""When a workload will start, or why nobody can say."""

from typing import NamedTuple

from ...events.facts import Allotted
from ...events.times import format_duration, format_instant
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..policy.asks import asks_of
from .lacks import lacks_of
from .lookahead import Lookahead, OutOfTime
from .why import Reasons, Why

TOO_MUCH = "There is no estimate: too much comes before it to work through."
_WAITS_FOR_A_PERSON = {
    "NoQueue": "it cannot start until it has a queue",
    "NoLeafQueue": "it cannot start until it has a queue",
    "Forbidden": "it cannot start until it has a queue that takes it",
    "Held": "it cannot start while it is held",
    "Checks": "it starts once its checks are ready",
    "NeverFits": "it cannot start until it, the config or the nodes change",
}


class Estimate(NamedTuple):
    start_ms: int | None
    message: str
    not_before_ms: int | None = None
    """What another start must come before, to be sooner. None: any start is."""


def from_now(time_ms: int, now_ms: int) -> str:
    """`now`, or `in 1h5m, at …`."""
    if time_ms <= now_ms:
        return "now"
    left_ms = time_ms - now_ms
    unit_ms = 60_000 if left_ms >= 3_600_000 else 1_000
    return f"in {format_duration(-(-left_ms // unit_ms) * unit_ms)}, at {format_instant(time_ms)}"


def estimate(
    state: Cluster, now_ms: int, workload: Workload, namespace: str | None, cpu_s: float
) -> Estimate:
    if workload.phase == "Pending":
        reason = Reasons(state, now_ms).why(workload).reason
        if reason in _WAITS_FOR_A_PERSON:
            return Estimate(None, f"There is no estimate: {_WAITS_FOR_A_PERSON[reason]}.")
    with state.trial():
        ahead = Lookahead(state, now_ms, cpu_s)
        try:
            start_ms = ahead.run_until_admitted(workload.id)
        except OutOfTime:
            return _too_far(ahead.now_ms, now_ms)
        if start_ms is None:
            return Estimate(
                None, f"There is no estimate: {_why_never(ahead, workload, namespace)}."
            )
    supposing = ", if jobs run to their time limits and no more arrive" * (start_ms > now_ms)
    if any(isinstance(fact, Allotted) and fact.id == workload.id for fact in ahead.facts):
        supposing += ", but only once its checks are ready"
    return Estimate(start_ms, f"It should start {from_now(start_ms, now_ms)}{supposing}.", start_ms)


def _too_far(reached_ms: int, now_ms: int) -> Estimate:
    message = TOO_MUCH
    if reached_ms > now_ms:
        message += f" By time limits, the soonest that it starts is {from_now(reached_ms, now_ms)}."
    return Estimate(None, message, reached_ms)


def _why_never(ahead: Lookahead, workload: Workload, namespace: str | None) -> str:
    state = ahead.state
    if ended := state.ended.get(workload.id):
        return f"if jobs succeed, it ends without a start ({ended.message})"
    why = Reasons(state, ahead.now_ms, namespace).why(workload)
    if why.reason == "Dependency":
        return f"{why.message}, and no time limit says when that is"
    if why.reason == "Window":
        return "the windows leave it no room within a year"
    if why.reason in _WAITS_FOR_A_PERSON or not _pods_are_in_the_way(ahead, workload, why):
        return why.message
    return f"it waits for pods that have no time limit. Once all others have ended, {why.message}"


def _pods_are_in_the_way(ahead: Lookahead, workload: Workload, why: Why) -> bool:
    """They are not where it lacks an open node, say."""
    state = ahead.state
    if why.reason != "Nodes":
        return bool(state.pods)
    asks = asks_of(state, workload.id, ahead.now_ms)
    return any(lack.pods for ask in asks for lack in lacks_of(state, ask))
