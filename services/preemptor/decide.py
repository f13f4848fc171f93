"""The preemptor's decision: see claims through, make new ones, then reserve for the rest."""

from ...projections.cluster.state import Cluster
from ..policy.draft import Decision, Draft
from ..policy.smallest_first import next_reordering_ms
from ..policy.windows import next_window_change_ms
from .claims import make_claims
from .reservations import reserve_for_backfill
from .review import review_claims


def decide(state: Cluster, now_ms: int) -> Decision:
    draft = Draft(state, now_ms)
    if state.lines.heads or state.reservations:
        with state.trial():
            review_claims(draft)
            make_claims(draft)
            reserve_for_backfill(draft)
    draft.wake_at(next_reordering_ms(state, now_ms))
    draft.wake_at(next_window_change_ms(state, now_ms))
    return Decision(draft.facts, draft.wake_at_ms)
