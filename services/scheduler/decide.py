"""The scheduler's decision: admit the one thing whose turn it is, and start again."""

from ...events.facts import Admitted, AdmittedPod, Allotted, Placement, Updated
from ...projections.cluster.checks import checks_for
from ...projections.cluster.fold import fold_fact
from ...projections.cluster.state import Cluster
from ..policy.draft import Decision, Draft
from ..policy.quota import Supply
from ..policy.smallest_first import next_reordering_ms
from ..policy.turns import Offer
from ..policy.windows import next_window_change_ms
from .cleared import admit_the_cleared
from .offers import Offers


def decide(state: Cluster, now_ms: int) -> Decision:
    draft = Draft(state, now_ms)
    with state.trial():
        has_seen_all = admit_the_cleared(draft) and _admit_in_turn(draft)
        is_complete = has_seen_all and not draft.is_full
    draft.wake_at(next_reordering_ms(state, now_ms))
    draft.wake_at(next_window_change_ms(state, now_ms))
    # The preemptor evicts only once it knows that the scheduler has seen the reservation.
    owed = any(
        reservation.awaits_check and reservation.position > state.scheduler_basis
        for reservation in state.reservations.values()
    )
    return Decision(draft.facts, draft.wake_at_ms, is_complete=is_complete, must_commit=owed)


def _admit_in_turn(draft: Draft) -> bool:
    """Whether it has seen every offer."""
    state, now_ms = draft.state, draft.now_ms
    if not (state.lines.heads and (supply := Supply(state.ledger)).covers_any(state.lines.sizes)):
        return True
    if state.agenda.timers:
        _pass_over_the_late(state, now_ms)
    offers = Offers(state, now_ms, supply)
    while not draft.is_full and (offer := offers.first()):
        draft.add(admission(state, offer))
        offers.taken(offer)
    for time_ms in offers.retry_times_ms:
        draft.wake_at(time_ms)
    return offers.has_seen_all


def _pass_over_the_late(state: Cluster, now_ms: int) -> None:
    """As if held. The queue manager ends them for their deadlines, but may not have yet."""
    for id in state.agenda.due(now_ms):
        if state.workloads[id].is_too_late(now_ms):
            fold_fact(state, Updated(id=id, held=True), now_ms)


def admission(state: Cluster, offer: Offer) -> Admitted | Allotted:
    """A gang that has checks to pass only holds its room."""
    workload, line = offer.ask.workload, offer.ask.line
    in_use = {(pod.place.pod_set, pod.place.index) for pod in workload.pods.values()}
    next_index: dict[str, int] = {}
    pods = []
    for id, place in enumerate(offer.places, state.last_ids.pod + 1):
        index = next_index.get(place.pod_set, 0)
        while (place.pod_set, index) in in_use:
            index += 1
        next_index[place.pod_set] = index + 1
        pods.append(_pod_at(place, id, index, state.config.remote))
    if line.leaf.checks and not line.grows and (checks := checks_for(line.leaf, pods)):
        return Allotted(
            subject=workload.subject,
            id=workload.id,
            allotment=(workload.allotment.number if workload.allotment else 0) + 1,
            queue=line.leaf.name,
            pods=tuple(pods),
            checks=tuple(check.name for check in checks),
            timeouts={check.name: check.timeout_ms for check in checks},
            time_limit_ms=line.time_limit_ms,
            revision=workload.revision,
            guest_of=offer.guest_of,
            over_budget=line.over_budget,
        )
    return Admitted(
        subject=workload.subject,
        id=workload.id,
        queue=line.leaf.name,
        attempt=workload.attempt + (not line.grows),
        pods=tuple(pods),
        time_limit_ms=None if line.grows else line.time_limit_ms,
        revision=workload.revision,
        guest_of=offer.guest_of,
        over_budget=line.over_budget,
    )


def _pod_at(place: Placement, id: int, index: int, remote_flavors: set[str]) -> AdmittedPod:
    return AdmittedPod(
        id=id,
        index=index,
        pod_set=place.pod_set,
        node=place.node,
        flavors=place.flavors,
        resources=place.resources,
        devices=place.devices,
        off_node=place.off_node,
        labels=place.labels,
        exclusive=place.exclusive,
        remote=not (place.node or remote_flavors.isdisjoint(place.flavors.values())),
    )
