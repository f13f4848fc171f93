"""Backfill: others may use reserved room if they end in time, leave enough, or go in as guests."""

from collections.abc import Sequence
from math import inf

from ...events.facts import Placement
from ...projections.cluster.cache import cached
from ...projections.cluster.lines import Line
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Pod, Workload
from .asks import Ask
from .departures import departures
from .fit import fit_at
from .forecast import Forecast, promised, supply_in
from .guarantees import borrows
from .preemption.brakes import is_shut_to, safe_until_ms, would_be_revenge
from .quota import Demand, demand_of
from .reservations import PlannedReservation, Reservers, plan_reservation, recorded, with_reserved

Planned = tuple[PlannedReservation, ...]


class Backfill:
    """Make one for each decision, and call `changed` after each fact that is tried."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self._state, self._now_ms = state, now_ms
        self._reservers = Reservers(state, now_ms)
        self.due_times_ms = self._reservers.due_times_ms
        self._last_logged_pod = state.last_ids.pod
        self._due: set[TreeQueue] | None = None
        self._unplanned: list[Ask] | None = None
        self._planned: Planned = ()
        self._ahead: dict[Workload | None, Planned] = {}

    def changed(self, leaf: TreeQueue) -> None:
        self._unplanned, self._planned, self._ahead = None, (), {}
        if self._due is not None:
            self._due = self._due | {leaf} if self._reservers.is_due(leaf) else self._due - {leaf}

    def reservations(self, ahead_of: Workload | None = None) -> Planned:
        """All, or those that rank ahead of one workload's. Each is planned once it is needed."""
        state = self._state
        if self._unplanned is None:
            if self._due is None:
                self._due = self._reservers.due_leaves()
            self._unplanned = self._reservers.in_order(self._due) if self._due else []
        while self._unplanned and ahead_of not in self._ahead:
            if (ask := self._unplanned[0]).workload is ahead_of:
                break
            self._ahead[self._unplanned.pop(0).workload] = self._planned
            plan = plan_reservation(state, ask, recorded(state, ask.workload), self._planned)
            self._planned += (plan,) if plan else ()
        return self._ahead.get(ahead_of, self._planned)

    def binding(self, ask: Ask, demand: Demand) -> Planned:
        """The reservations that it must leave enough for."""
        if not self.reservations(ahead_of=ask.workload):
            return ()
        within = not borrows(promised(self._state).ledger, ask, demand)
        return self._binding(ask.workload, ask.line, within)

    def _binding(self, workload: Workload, line: Line, within: bool) -> Planned:
        limit_ms = line.longest_stay_ms
        ends_ms = (workload.ends_ms if line.grows else limit_ms and self._now_ms + limit_ms) or inf
        binding = [
            each
            for each in self.reservations(ahead_of=workload)
            if ends_ms > (each.start.time_ms or 0) and not each.yields_to(line, within)
        ]
        return tuple(binding)

    def forecasts(self, binding: Planned) -> list[Forecast]:
        """The cluster at the start of each. To leave enough is to fit in all of these."""
        return _forecasts(self._state, binding, self._last_pods(binding)) if binding else []

    def _last_pods(self, binding: Planned) -> tuple[float, ...]:
        """Where one waits for pods with no time limit, those admitted since may still be there."""
        last_pods: list[float] = []
        for each in binding:
            before = each.start.for_ever and recorded(self._state, each.ask.workload)
            logged = self._last_logged_pod if each.start.for_ever else inf
            last_pods.append(before.last_pod if before else logged)
        return tuple(last_pods)

    def crowding_out(self, workload: Workload, line: Line) -> Planned:
        """Reservations that leave it too little of something in sum, whatever its flavors."""
        if not self.reservations(ahead_of=workload):
            return ()
        binding = self._binding(workload, line, within=True)
        if line.may_be_guest:
            binding = without_hosts(binding, workload, line)
        for forecast in self.forecasts(binding):
            if not supply_in(forecast).covers(line.least):
                return binding
        return ()

    def leaves_enough(self, ask: Ask, places: Sequence[Placement], evicted: list[Pod]) -> bool:
        """For a claimant, which would have these places once those pods are gone."""
        binding = self.binding(ask, demand_of(self._state.ledger, ask.line.leaf, places))
        forks = [forecast.fork() for forecast in self.forecasts(binding)]
        for fork in forks:
            fork.remove(evicted)
        return not forks or bool(fit_at([fork.ledger for fork in forks], ask.terms, places))


def without_hosts(binding: Planned, workload: Workload, line: Line) -> Planned:
    """Those that still bind a workload which goes in as a guest of the others."""
    return tuple(each for each in binding if not _hosts(each, workload, line))


def _hosts(reservation: PlannedReservation, guest: Workload, line: Line) -> bool:
    """`backfill: evictable`. No brake may keep the host from evicting its guest in time."""
    host = reservation.ask
    return (
        line.may_be_guest
        and host.line.leaf.backfill == "evictable"
        and not reservation.awaits_nothing
        and not is_shut_to(line.leaf, host)
        and not safe_until_ms(line.leaf, 0)
        and not would_be_revenge(host.workload, guest)
    )


@cached
def _forecasts(state: Cluster, binding: Planned, last_pods: tuple[float, ...]) -> list[Forecast]:
    numbers = [each.start.number for each in binding]
    return [
        with_reserved(
            departures(state).after(binding[at].start, last_pods[at]),
            [each for each in binding if each.start.number <= numbers[at]],
        )
        for at in map(numbers.index, sorted(set(numbers)))
    ]
