"""New claims, in the order of turns. Room is reserved here; nobody is evicted yet."""

from ...events.facts import Fact, Reserved, Victim
from ...projections.cluster import cache
from ...projections.cluster.state import Cluster
from ...projections.cluster.subtrees import Subtree, leaves_under
from ...projections.cluster.tree import TreeQueue
from ..policy.asks import Ask
from ..policy.backfill import Backfill
from ..policy.draft import Draft
from ..policy.fit import Fit
from ..policy.forecast import guests_of, promised
from ..policy.guarantees import leaves_owed_enough, may_be_within, owed_leaves
from ..policy.kept_room import beyond_claims
from ..policy.order import Usage
from ..policy.preemption.brakes import throttled
from ..policy.preemption.claimants import Planner, claimants
from ..policy.preemption.exposure import has_own_victims
from ..policy.preemption.verdict import Plan
from ..policy.reservations import recorded
from ..policy.turns import Offer, Turns
from .reservations import lift


def make_claims(draft: Draft) -> None:
    state = draft.state
    if not state.pods:
        return
    ledger = promised(state).ledger
    if not (hopeful := _hopeful_leaves(state, leaves_owed_enough(state, ledger))):
        return
    search = _Search(draft)
    # Often all waiting work only waits for the scheduler, and whose turn it is does not matter.
    if not cache.is_on() or any(map(search.has_a_claimant, hopeful)):
        # One claim's victims can leave another queue owed enough, so all that are owed take part.
        for fact in search.claims_in(_hopeful_leaves(state, owed_leaves(state, ledger))):
            draft.add(fact)
    for time_ms in search.retry_times_ms:
        draft.wake_at(time_ms)


def _hopeful_leaves(state: Cluster, owed: list[TreeQueue]) -> list[TreeQueue]:
    """Those whose waiting work some rule could let evict."""
    tree = Subtree.of(state, state.ledger, state.config.root)
    return leaves_under(tree, _needs_no_guarantee) + [
        leaf for leaf in owed if leaf.rights.reclaim != "never" or leaf.rights.lower_queues
    ]


def _needs_no_guarantee(tree: Subtree) -> bool:
    return tree.queue.is_leaf and tree.queue.evicts_beyond_guarantee


def _is_content(ask: Ask, room: Fit | None) -> bool:
    """A workload preempts only if no flavor fits, unless `whenCanPreempt` is `stop`."""
    return room is not None and ask.line.leaf.manifest.when_can_preempt != "stop"


class _Search:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._state = draft, draft.state
        self._backfill = Backfill(draft.state, draft.now_ms)
        self._forecast = promised(draft.state).fork()
        self._usage = Usage(self._forecast.ledger, draft.state.past_usage, draft.now_ms)
        self._planner = Planner(self._forecast, draft.now_ms)
        self.retry_times_ms = self._planner.retry_times_ms
        self._given_up: set[tuple[int, str]] = set()
        self._throttled: set[str] = set()

    def claims_in(self, leaves: list[TreeQueue]) -> list[Fact]:
        """A claim with no victims only keeps later claimants off the same stopping pods.

        It would jump the turn for nothing unless one of them evicts, so it is tried out first.
        """
        draft, start = self._draft, len(self._draft.facts)
        with self._state.trial():
            needed = self._take_turns(leaves)
            facts = draft.facts[start:needed]
            del draft.facts[start:]
        return facts

    def _take_turns(self, leaves: list[TreeQueue]) -> int:
        """Add claims to the draft, and say how many of its facts end with the last real one."""
        draft = self._draft
        needed = len(draft.facts)
        turns = Turns(self._state, self._usage, among=leaves)
        while first := turns.first():
            if isinstance(first, TreeQueue):
                turns.tell(first, self._offer_of(first))
                continue
            turns.forget(first.ask.line.leaf)
            if plan := self._plan(first.ask):
                self._reserve(first.ask, plan)
                needed = len(draft.facts) if plan.evictions else needed
                if draft.is_full:
                    break
            else:
                self._give_up(first.ask)
        return needed

    def has_a_claimant(self, leaf: TreeQueue) -> bool:
        return any(
            self._has_a_case(ask)
            and self._planner.has_waited(ask)
            and not _is_content(ask, self._free_room(ask))
            for ask in claimants(self._state, self._usage, leaf)
        )

    def _free_room(self, ask: Ask) -> Fit | None:
        room = beyond_claims(self._state, ask)
        return room if isinstance(room, Fit) else None

    def _offer_of(self, leaf: TreeQueue) -> Offer | None:
        for ask in claimants(self._state, self._usage, leaf, self._given_up):
            if self._has_a_case(ask) and self._planner.has_waited(ask):
                return Offer(ask, ask.terms.demand())
            self._give_up(ask)
        return None

    def _give_up(self, ask: Ask) -> None:
        self._given_up.add((ask.workload.id, ask.line.shape[0].pod_set))

    def _has_a_case(self, ask: Ask) -> bool:
        return (
            ask.line.leaf.evicts_while_borrowing
            or bool(guests_of(self._forecast, ask.workload))
            or has_own_victims(self._forecast, ask)
            or may_be_within(self._forecast.ledger, ask.terms, below=self._state.config.root)
        )

    def _plan(self, ask: Ask) -> Plan | None:
        room = self._free_room(ask)
        if _is_content(ask, room):
            return None
        plan = self._planner.plan(ask, rather_than=room)
        if plan is None:
            return None
        pods = plan.pods
        if not self._backfill.leaves_enough(ask, plan.places, pods):
            return None
        flavors, lifts_at_ms = throttled(self._state, self._draft.now_ms, pods)
        if flavors:
            self._throttled |= flavors
            self._draft.wake_at(lifts_at_ms)
        # Nobody passes a claimant that the rate holds back.
        waits = any(not self._throttled.isdisjoint(pod.place.flavors.values()) for pod in pods)
        return None if waits else plan

    def _reserve(self, ask: Ask, plan: Plan) -> None:
        state, workload = self._state, ask.workload
        if earlier := recorded(state, workload):
            lift(self._draft, earlier, "room is being made for it")
        id = state.last_ids.reservation + 1
        victims = [eviction.victim for eviction in plan.evictions]
        self._draft.add(
            Reserved(
                subject=workload.subject,
                id=workload.id,
                reservation=id,
                queue=ask.line.leaf.name,
                pods=tuple(plan.places),
                grows=ask.line.grows,
                victims=tuple(
                    Victim(id=v.workload.id, pods=tuple(pod.id for pod in v.pods), whole=v.whole)
                    for v in victims
                ),
            )
        )
        self._forecast.meet(state.reservations[id])
        self._backfill.changed(ask.line.leaf)
