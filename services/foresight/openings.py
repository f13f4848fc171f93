"""The windows that keep a workload out, and when they no longer will."""

from ...events import limits
from ...events.times import format_duration, format_instant
from ...projections.cluster.closures import Closure
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ..policy.asks import Ask, ask_of
from ..policy.fit import empty_cluster, fit, never_fits
from ..policy.windows import in_the_way


def kept_out_by_windows(state: Cluster, ask: Ask, now_ms: int) -> str | None:
    """For one that does not fit now: why, if it would but for windows."""
    if not ask.terms.is_barred:
        return None
    wholly = never_fits(state, ask)
    ledger = empty_cluster(state.ledger.guarantees) if wholly else state.ledger
    if (closure := _first_obstacle(state, ledger, ask, now_ms)) is None:
        return None
    start, end = format_instant(closure.start_ms), format_instant(closure.end_ms)
    name = f"the window {closure.name}"
    name += f" for {', '.join(closure.queues)}" if closure.queues else ""
    if closure.start_ms <= now_ms:
        said = f"{name} has the nodes that it could use until {end}"
    else:
        limit = format_duration(ask.workload.limit_in_force_ms or ask.line.time_limit_ms or 0)
        said = f"its time limit of {limit} reaches into {name}, from {start} to {end}"
    if not wholly or (opens_ms := _opening_ms(state, ask, now_ms)) == closure.end_ms:
        return said
    if opens_ms is None:
        return f"{said}; no gap between windows is long enough, as far as rota looks ahead"
    return f"{said}; the first gap that is long enough is at {format_instant(opens_ms)}"


def _first_obstacle(state: Cluster, ledger: Ledger, ask: Ask, now_ms: int) -> Closure | None:
    """The first that takes a node on which it would be placed if there were no windows."""
    room = fit([ledger], ask.terms.at_least().without_windows())
    nodes = {place.node for place in room.places} if room else set()
    barring = in_the_way(state, ask.workload, ask.line, now_ms)
    return next((closure for closure in barring if not closure.nodes.isdisjoint(nodes)), None)


def _opening_ms(state: Cluster, ask: Ask, now_ms: int) -> int | None:
    """When an empty cluster would first take it. Nodes open only as a window ends."""
    time_ms = now_ms
    while barring := in_the_way(state, ask.workload, ask.line, time_ms):
        time_ms = min(closure.end_ms for closure in barring)
        if time_ms > now_ms + limits.CALENDAR_AHEAD_MS:
            return None
        if not never_fits(state, ask_of(state, ask.workload, ask.line, time_ms)):
            break
    return time_ms
