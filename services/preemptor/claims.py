"""New claims, in the order of turns. Room is reserved here; nobody is evicted yet."""

from ...events.facts import Reserved, Victim
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Head
from ...projections.cluster.tree import TreeQueue
from ..policy.backfill import recorded
from ..policy.draft import Draft
from ..policy.fit import Ask, Fit
from ..policy.order.usage import Usage
from ..policy.outlook import Outlook
from ..policy.preemption import claimants
from ..policy.preemption.exposure import has_own_victims
from ..policy.preemption.rate import throttled
from ..policy.preemption.verdict import Plan
from ..policy.turns import Candidate, Turns
from .reservations import lift


def make_claims(draft: Draft) -> None:
    state = draft.state
    leaves = [leaf for leaf in state.lines.heads if _has_rights(state.ledger, leaf)]
    if not (leaves and state.pods):
        return
    search = _Search(draft)
    # A claim with no victims only keeps later claimants from counting on the same stopping pods.
    # It would jump the turn for nothing unless one of them evicts, so it is tried out first.
    with state.trial():
        start = len(draft.facts)
        needed = search.run(leaves)
        facts = draft.facts[start:needed]
        del draft.facts[start:]
    for fact in facts:
        draft.add(fact)


def _has_rights(ledger: Ledger, leaf: TreeQueue) -> bool:
    """Whether any rule could ever let the leaf evict."""
    if (leaf.rights.reclaim != "never" or leaf.rights.lower_queues) and claimants.guaranteed(
        ledger, leaf
    ):
        return True
    return leaf.evicts_beyond_guarantee


class _Search:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._state = draft, draft.state
        self._outlook = Outlook(draft.state, draft.now_ms)
        self._prospect = self._outlook.promised.fork()
        self._usage = Usage(self._prospect.ledger, draft.state.past_usage, draft.now_ms)
        self._planner = claimants.Planner(draft.state, draft.now_ms, self._prospect)
        self._heads: dict[Candidate, Head] = {}
        self._given_up: set[tuple[int, str]] = set()
        self._throttled: set[str] = set()

    def run(self, leaves: list[TreeQueue]) -> int:
        """Add claims to the draft, and say how many of its facts end with the last real one."""
        draft = self._draft
        needed = len(draft.facts)
        ledger = self._prospect.ledger
        hopeful = (
            leaf
            for leaf in leaves
            if leaf.evicts_beyond_guarantee or claimants.is_owed_anything(ledger, leaf)
        )
        for candidate in Turns(self._state, self._usage, among=hopeful).each(self._candidate_of):
            head, ask = self._heads.pop(candidate), candidate.ask
            plan = self._plan(head, ask)
            if plan is None:
                self._given_up.add((head.id, head.pod_set))
                continue
            self._reserve(ask, plan)
            if plan.evictions:
                needed = len(draft.facts)
            if draft.is_full:
                break
        for time_ms in self._planner.retry_times_ms:
            draft.wake_at(time_ms)
        return needed

    def _candidate_of(self, leaf: TreeQueue) -> Candidate | None:
        for head, ask in claimants.claimants(self._state, self._usage, leaf, self._given_up):
            if self._has_a_case(ask) and self._planner.has_waited(ask):
                candidate = Candidate(ask, ask.demand())
                self._heads[candidate] = head
                return candidate
            self._given_up.add((head.id, head.pod_set))
        return None

    def _has_a_case(self, ask: Ask) -> bool:
        return (
            ask.leaf.evicts_while_borrowing
            or has_own_victims(self._state, self._prospect, ask)
            or claimants.may_be_within(self._prospect.ledger, ask)
        )

    def _plan(self, head: Head, ask: Ask) -> Plan | None:
        """A workload preempts only if no flavor fits, unless `whenCanPreempt` is `stop`."""
        room = self._outlook.beyond_claims(head, ask)
        if not isinstance(room, Fit):
            choices = list(ask.in_each_flavor())
        elif ask.leaf.manifest.when_can_preempt == "stop":
            choices = claimants.choices_before(ask, room)
        else:
            return None
        plan = self._planner.plan(choices)
        if plan is None or not self._outlook.leaves_enough(ask, plan):
            return None
        pods = [pod for eviction in plan.evictions for pod in eviction.victim.pods]
        flavors, lifts_at_ms = throttled(self._state, self._draft.now_ms, pods)
        if flavors:
            self._throttled |= flavors
            self._draft.wake_at(lifts_at_ms)
        # Nobody passes a claimant that the rate holds back.
        waits = any(
            flavor in self._throttled for pod in pods for flavor in pod.place.flavors.values()
        )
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
                queue=ask.leaf.name,
                pods=tuple(plan.places),
                grows=ask.line.grows,
                victims=tuple(
                    Victim(id=v.workload.id, pods=tuple(pod.id for pod in v.pods), whole=v.whole)
                    for v in victims
                ),
            )
        )
        self._prospect.keep_promise(state, state.reservations[id])
        self._outlook.changed(ask.leaf)
