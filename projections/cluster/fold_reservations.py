"""The facts that reserve room and let go of it."""

from dataclasses import replace

from ...events import facts
from .state import Cluster
from .workloads import Reservation, Tenant, Workload


def reserved(state: Cluster, fact: facts.Reserved, time_ms: int) -> None:
    """One that comes too late is kept too, for the preemptor to lift."""
    if fact.reservation <= state.last_ids.reservation:
        return
    state.journal.save(state.last_ids).reservation = fact.reservation
    workload = state.workloads.get(fact.id)
    tenant = workload.tenant if workload else Tenant(fact.id, "", None)
    reservation = Reservation(fact, tenant, state.position_of_fact, state.last_ids.pod)
    state.journal.put(state.reservations, fact.reservation, reservation)
    if workload:
        state.edit(workload).reservations += (fact.reservation,)
        workload.first_reservation = workload.first_reservation or fact.reservation
        state.refile(workload)


def unreserved(state: Cluster, fact: facts.Unreserved, time_ms: int) -> None:
    reservation = state.journal.pop(state.reservations, fact.reservation)
    if reservation and (workload := state.workloads.get(reservation.fact.id)):
        _forget(state.edit(workload), fact.reservation)
        state.refile(workload)


def note_victims_told(state: Cluster, id: int) -> None:
    if reservation := state.reservations.get(id):
        told = reservation.victims_told + 1
        state.journal.put(state.reservations, id, replace(reservation, victims_told=told))
        if state.config.has_budgets and (claimant := state.workloads.get(reservation.fact.id)):
            state.edit(claimant).has_evicted = True
            state.refile(claimant)


def consume_reservation(
    state: Cluster, workload: Workload, pods: tuple[facts.AdmittedPod, ...], grows: bool
) -> None:
    """A gang uses up every reservation of its workload, and one more pod uses up one."""
    held = [state.reservations[id] for id in workload.reservations]
    if grows and pods:
        pod = pods[0]
        held = reserved_for_growth(held, pod.pod_set)
        held = [r for r in held if r.fact.pods[0].node == pod.node][:1] or held[-1:]
    for reservation in held:
        state.journal.pop(state.reservations, reservation.fact.reservation)
        _forget(workload, reservation.fact.reservation)


def reserved_for_growth(reservations: list[Reservation], pod_set: str) -> list[Reservation]:
    return [
        reservation
        for reservation in reservations
        if reservation.fact.grows and any(pod.pod_set == pod_set for pod in reservation.fact.pods)
    ]


def _forget(workload: Workload, id: int) -> None:
    workload.reservations = tuple(other for other in workload.reservations if other != id)
    workload.has_evicted &= bool(workload.reservations)
