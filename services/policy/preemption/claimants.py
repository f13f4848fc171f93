"""Which waiting work may try to make room, and in which flavors."""

from collections.abc import Container, Iterator

from ....projections.cluster.fold_reservations import reserved_for_growth
from ....projections.cluster.guarantees import Account
from ....projections.cluster.ledger import Ledger
from ....projections.cluster.lines import Head
from ....projections.cluster.state import Cluster
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Reservation
from ..fit import Ask, Fit, ask_of, never_fits
from ..limits import running_limit, user_limit
from ..order.usage import Usage
from ..prospect import Prospect
from ..quota import at
from ..users import heads_in_turn
from .search import search
from .verdict import Plan
from .victims import Claim


def claims_of(state: Cluster, head: Head) -> list[Reservation]:
    """The room that has been reserved for this head as a claimant."""
    ids = state.workloads[head.id].reservations
    if not ids:
        return []
    held = [state.reservations[id] for id in ids if not state.reservations[id].fact.backfill]
    if head.line.grows:
        return reserved_for_growth(held, head.pod_set)
    return [reservation for reservation in held if not reservation.fact.grows]


def lacks_a_claim(state: Cluster, head: Head) -> bool:
    workload = state.workloads[head.id]
    pod_set = workload.pod_set(head.pod_set) if head.line.grows else None
    return len(claims_of(state, head)) < (workload.missing(pod_set) if pod_set else 1)


def is_owed_anything(ledger: Ledger, leaf: TreeQueue) -> bool:
    """Whether it, or a queue above it, has less than its guarantee of anything."""
    used = ledger.used
    for account in guaranteed(ledger, leaf):  # noqa: SIM110 (a loop is twice as quick)
        if used[account] < account.guarantee:
            return True
    return False


def guaranteed(ledger: Ledger, leaf: TreeQueue) -> list[Account]:
    """The accounts with a guarantee, from the leaf up to just below root."""
    found: list[Account] | None = ledger.memo.get((guaranteed, leaf))
    if found is None:
        found = ledger.memo[guaranteed, leaf] = [
            account
            for queue in leaf.path[:-1]
            for flavor in ledger.guarantees.totals
            for account in ledger.guarantees.measured(queue, flavor)
            if account.guarantee
        ]
    return found


def may_be_within(ledger: Ledger, ask: Ask, below: TreeQueue | None = None) -> bool:
    """In some resource, at some level. What it lacks decides which of them count."""
    return any(
        account.measured and ledger.used[account] + amount <= account.guarantee
        for choice in ask.in_each_flavor()
        for queue in ask.leaf.path[: -len(below.path) if below else -1]
        for account, amount in at(queue, choice.demand())
    )


def claimants(
    state: Cluster, usage: Usage, leaf: TreeQueue, given_up: Container[tuple[int, str]] = ()
) -> Iterator[tuple[Head, Ask]]:
    """The heads of a leaf that no limit and no StrictFIFO head keeps out, in turn.

    Those `given_up` on, by id and pod set, are passed over, but a StrictFIFO one still blocks.
    """
    strict = leaf.manifest.strategy == "StrictFIFO"
    for head in heads_in_turn(state, usage, leaf):
        passed = (head.id, head.pod_set) in given_up
        if (passed and not strict) or not lacks_a_claim(state, head):
            continue
        ask = ask_of(state, head, counting_reserved=True).at_least()
        if never_fits(state, ask):
            continue
        if not passed and (head.line.grows or not running_limit(usage.ledger, leaf, ask.workload)):
            yield head, ask
        if strict and not head.line.grows:
            return


def choices_before(ask: Ask, room: Fit) -> list[Ask]:
    """The choices of flavors that come before the one in which it fits."""
    taken = {place.pod_set: place.flavors for place in room.places}
    earlier = []
    for choice in ask.in_each_flavor():
        pairs = zip(choice.shape, choice.options, strict=True)
        if all(taken.get(need.pod_set) == options[0].flavors for need, options in pairs):
            break
        earlier.append(choice)
    return earlier


class Planner:
    """Plans for claimants against one prospect, and learns when trying again could help."""

    def __init__(
        self, state: Cluster, now_ms: int, prospect: Prospect, patient: bool = False
    ) -> None:
        self._state, self._now_ms, self._prospect, self._patient = state, now_ms, prospect, patient
        self.retry_times_ms: list[int] = []

    def has_waited(self, ask: Ask) -> bool:
        ready_ms = ask.workload.waiting_since_ms + ask.leaf.rights.after_ms
        if ask.leaf.rights.after_ms and ready_ms > self._now_ms and not self._patient:
            self.retry_times_ms.append(ready_ms)
            return False
        return True

    def plan(self, choices: list[Ask]) -> Plan | None:
        """In the first flavor where all victims are other queues', else the first where it can."""
        fallback = None
        ledger = self._prospect.ledger
        for ask in choices:
            claim = Claim(self._state, self._now_ms, ask, ask.demand(), self._patient)
            if user_limit(ledger, ask.leaf, ask.workload.holder.user, claim.demand):
                continue
            plan = search(claim, self._prospect)
            if claim.retry_at_ms:
                self.retry_times_ms.append(claim.retry_at_ms)
            if plan is None:
                continue
            spares_its_own = all(e.victim.leaf is not ask.leaf for e in plan.evictions)
            if spares_its_own or ask.leaf.manifest.when_can_preempt == "stop":
                return plan
            fallback = fallback or plan
        return fallback
