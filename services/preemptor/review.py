"""Claims that are in the log: check each again, and evict for it or lift it."""

from ...events.facts import Preempted
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Reservation
from ..policy.asks import Ask, asks_of
from ..policy.claims import claims, claims_of, claims_wanted
from ..policy.draft import Draft
from ..policy.fit import fit_at
from ..policy.forecast import Forecast
from ..policy.limits import limit_reached
from ..policy.preemption.case import Victim
from ..policy.preemption.verdict import Eviction, conclude
from ..policy.preemption.victims import Claim, as_it_stands
from ..policy.quota import demand_of
from .reservations import lift


def review_claims(draft: Draft) -> None:
    """Oldest first, each against the cluster as the earlier ones leave it, as it was planned."""
    state = draft.state
    open_claims = claims(state)
    if not open_claims:
        return
    forecast = Forecast.after_stops(state)
    for reservation in open_claims:
        ask = _still_asked(state, reservation, draft.now_ms)
        if ask is None:
            lift(draft, reservation, "it no longer asks for that room")
        elif limit_reached(forecast.ledger, ask):
            lift(draft, reservation, "a maxRunning keeps it out")
        elif not reservation.awaits_check:
            if fit_at([forecast.ledger], ask.terms, reservation.fact.pods):
                forecast.meet(reservation)
            else:
                lift(draft, reservation, "that room will not come free")
        elif draft.is_full or not _scheduler_has_seen(state, reservation):
            forecast.meet(reservation)
        elif evictions := _confirm(draft, forecast, ask, reservation):
            for eviction in evictions:
                forecast.remove(eviction.victim.pods)
                draft.add(_preemption(draft, reservation, eviction))
            forecast.ledger.add_reservation(reservation)
        else:
            lift(draft, reservation, "the cluster has changed since its victims were chosen")


def _scheduler_has_seen(state: Cluster, reservation: Reservation) -> bool:
    """Until it has, it may be admitting others into that very room."""
    return state.scheduler_basis >= reservation.position


def _still_asked(state: Cluster, reservation: Reservation, now_ms: int) -> Ask | None:
    fact = reservation.fact
    for ask in asks_of(state, fact.id, now_ms):
        wanted = claims_of(state, ask.workload, ask.line)[: claims_wanted(ask.workload, ask.line)]
        if ask.line.leaf.name == fact.queue and any(claim.fact is fact for claim in wanted):
            return ask.at_least()
    return None


def _confirm(
    draft: Draft, forecast: Forecast, ask: Ask, reservation: Reservation
) -> list[Eviction]:
    """The evictions, if the plan holds just as it was made."""
    state, places = draft.state, reservation.fact.pods
    ask = ask._replace(terms=ask.terms.in_flavors_of(places))
    victims, after = [], forecast.fork()
    for listed in reservation.fact.victims[reservation.victims_told :]:
        pods = tuple(state.pods[id] for id in listed.pods if id in state.pods)
        if not pods:
            return []
        workload, leaf = state.workloads[listed.id], state.config.home(pods[0].queue)
        victim = as_it_stands(Victim(workload, leaf, pods, listed.whole), after)
        if victim is None or victim.pods != pods:
            return []
        victims.append(victim)
        after.remove(pods)
    claim = Claim(state, draft.now_ms, ask, demand_of(state.ledger, ask.line.leaf, places))
    plan = conclude(claim, forecast, victims, places)
    same = plan and len(plan.evictions) == len(victims) and tuple(plan.places) == places
    return plan.evictions if plan and same else []


def _preemption(draft: Draft, reservation: Reservation, eviction: Eviction) -> Preempted:
    victim = eviction.victim
    return Preempted(
        subject=victim.workload.subject,
        id=victim.workload.id,
        pods=tuple(pod.id for pod in victim.pods),
        whole=victim.whole,
        claimant=reservation.fact.subject,
        claimant_id=reservation.fact.id,
        reservation=reservation.fact.reservation,
        rule=eviction.rule,
        deadline_ms=draft.stop_deadline_ms,
        message=eviction.grounds,
    )
