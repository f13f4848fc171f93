"""An allotment whose checks are all ready becomes an admission, in the room that it holds."""

from ...events import limits
from ...events.facts import Admitted
from ..policy.draft import Draft


def admit_the_cleared(draft: Draft) -> bool:
    """Whether the commit had room for them all."""
    state, pods = draft.state, 0
    if not state.agenda.cleared:
        return True
    # The preemptor may be evicting these just now. A frontend must not hear of that first.
    doomed = {victim.id for each in state.reservations.values() for victim in each.fact.victims}
    for id in sorted(state.agenda.cleared - doomed):
        workload = state.workloads[id]
        allotment, leaf = workload.allotment, state.config.leaf(workload.leaf or "")
        assert allotment and leaf
        if draft.is_full or pods >= limits.PODS_PER_COMMIT:
            return False
        if workload.is_too_late(draft.now_ms):
            continue
        pods += len(workload.gang)
        draft.add(
            Admitted(
                subject=workload.subject,
                id=id,
                queue=leaf.name,
                attempt=workload.attempt + 1,
                pods=workload.gang,
                time_limit_ms=leaf.time_limit_ms(workload.time_limit_ms),
                revision=workload.revision,
                over_budget=workload.over_budget,
                allotment=allotment.number,
                checks=allotment.names,
            )
        )
    return True
