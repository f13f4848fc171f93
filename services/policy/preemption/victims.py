"""Who could yield to one claimant, and in which order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ....projections.cluster.ledger import Ledger
from ....projections.cluster.state import Cluster
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Pod, Workload
from ..asks import Ask
from ..forecast import Forecast
from ..order import Usage, fair, share
from ..quota import Demand
from .brakes import safe_until_ms
from .case import Case, Lacks, Victim
from .rules import rule_allowing, rules_for


@dataclass(slots=True)
class Claim:
    """A gang, or one elastic pod, in one choice of flavors."""

    state: Cluster
    now_ms: int
    ask: Ask
    demand: Demand
    patient: bool = False
    """Judged as it will be once every `minRuntime` has passed."""
    retry_at_ms: int | None = None
    """When a pod that it had to spare stops being safe."""

    def case(self, ledger: Ledger, lacks: Lacks, leaf: TreeQueue) -> Case:
        return Case(ledger, self.ask, self.demand, lacks, leaf)

    def is_too_young(self, leaf: TreeQueue, admitted_ms: int) -> bool:
        until_ms = safe_until_ms(leaf, admitted_ms)
        if self.patient or until_ms <= self.now_ms:
            return False
        self.retry_at_ms = min(until_ms, self.retry_at_ms or until_ms)
        return True


def victims_among(claim: Claim, forecast: Forecast, pods: Iterable[Pod]) -> list[Victim]:
    """Each way to be rid of some of these pods, in order."""
    victims = []
    wholes: dict[int, TreeQueue] = {}
    for pod in pods:
        if pod.stray or pod.id in forecast.gone:
            continue
        workload = claim.state.workloads[pod.workload_id]
        leaf = wholes[workload.id] = claim.state.config.home(pod.queue)
        pod_set = workload.pod_set(pod.place.pod_set)
        if pod_set and pod_set.elastic and not claim.is_too_young(leaf, pod.admitted_ms):
            victims.append(Victim(workload, leaf, (pod,), whole=False))
    for id, leaf in wholes.items():
        workload = claim.state.workloads[id]
        if not claim.is_too_young(leaf, workload.holds_since_ms or 0):
            victims.append(Victim(workload, leaf, (), whole=True))
    return sorted(victims, key=lambda victim: victim.order)


def _left(workload: Workload, forecast: Forecast) -> list[Pod]:
    return [pod for pod in workload.pods.values() if pod.id not in forecast.gone]


def as_it_stands(victim: Victim, forecast: Forecast) -> Victim | None:
    """A whole victim with the pods that it has left; an elastic pod only above `minCount`."""
    left = _left(victim.workload, forecast)
    if victim.whole:
        return victim._replace(pods=tuple(sorted(left, key=lambda pod: pod.id))) if left else None
    pod = victim.pods[0]
    pod_set = victim.workload.pod_set(pod.place.pod_set)
    if pod.id in forecast.gone or pod_set is None or len(left) == 1:
        return None
    in_set = sum(other.place.pod_set == pod_set.name for other in left)
    return victim if in_set > pod_set.min_count else None


def goes_anyway(victim: Victim, others: list[Victim]) -> bool:
    """An elastic pod cannot be given back while its whole workload is taken."""
    return not victim.whole and any(o.whole and o.workload is victim.workload for o in others)


def take_until(
    claim: Claim, forecast: Forecast, pool: list[Victim], lacks: Lacks, done: Callable[[], bool]
) -> list[Victim] | None:
    """Remove victims from the forecast, one at a time, until there is room.

    Work over its budget yields first, then other queues, then its own. Once its own have, it may be
    within its guarantee, so the others are looked at again.
    """
    by_leaf: dict[TreeQueue, list[Victim]] = {}
    over_budget: dict[TreeQueue, list[Victim]] = {}
    for victim in pool:
        by_leaf.setdefault(victim.leaf, []).append(victim)
        if victim.workload.over_budget:
            over_budget.setdefault(victim.leaf, []).append(victim)
    own = {claim.ask.line.leaf: by_leaf.pop(claim.ask.line.leaf, [])}
    taken, ahead = [], by_leaf.copy()
    while not done():
        passes = [(over_budget, False)] if over_budget else []
        passes += [(ahead, False)] if len(ahead) < len(by_leaf) else []
        for leaves, second_pass in (*passes, (by_leaf, False), (own, False), (by_leaf, True)):
            if firsts := list(_firsts(claim, forecast, leaves, lacks, second_pass)):
                break
        else:
            return None
        taken.append(_last_in_turn(claim, forecast.ledger, claim.state.config.root, firsts))
        if leaves is not own and leaves is not over_budget:
            for leaf in list(_passed_over(claim, forecast.ledger, ahead, firsts, taken[-1])):
                del ahead[leaf]
        forecast.remove(taken[-1].pods)
    return taken


def _passed_over(
    claim: Claim,
    ledger: Ledger,
    leaves: dict[TreeQueue, list[Victim]],
    firsts: list[Victim],
    taken: Victim,
) -> Iterator[TreeQueue]:
    """Leaves that would have yielded before `taken`, had that been fair.

    A victim in the claimant's own branch lowers that branch's share and can make it fair. As in
    Kueue, they are gone back to only when the others are spent.
    """
    shared = [queue for queue in taken.leaf.path if queue in claim.ask.line.leaf.path]
    if any(queue.order == "fair" for queue in shared[1:]):
        for leaf in leaves.keys() - {victim.leaf for victim in firsts}:
            sooner = _last_in_turn(claim, ledger, shared[-1], [taken, *leaves[leaf][:1]])
            if shared[0] not in leaf.path and sooner is not taken:
                yield leaf


def _firsts(
    claim: Claim,
    forecast: Forecast,
    leaves: dict[TreeQueue, list[Victim]],
    lacks: Lacks,
    second_pass: bool,
) -> Iterator[Victim]:
    """Of each leaf, the first victim that a rule allows."""
    for leaf, pool in leaves.items():
        case = claim.case(forecast.ledger, lacks, leaf)
        rules = rules_for(case) if pool else []
        spent = set()  # elastic sets that are down to their minCount
        for listed in pool if rules else ():
            pod = None if listed.whole else listed.pods[0]
            pod_set = pod and (pod.workload_id, pod.place.pod_set)
            if pod and (pod.id in forecast.gone or pod_set in spent):
                continue
            victim = as_it_stands(listed, forecast)
            if victim is None:
                spent.add(pod_set)
            elif rule_allowing(case, rules, victim, second_pass):
                yield victim
                break


def _last_in_turn(claim: Claim, ledger: Ledger, queue: TreeQueue, victims: list[Victim]) -> Victim:
    """Level by level, from the branch whose turn would come last, unless the order is `fifo`."""
    if len(victims) == 1:
        return victims[0]
    usage, flavors = Usage(ledger), {account.flavor for account in claim.demand}
    branches: dict[TreeQueue, list[Victim]] = {}
    for victim in victims:
        if victim.leaf is queue:  # pods of a leaf that has been deleted, or has become a parent
            return victim
        branches.setdefault(victim.leaf.path[-len(queue.path) - 1], []).append(victim)

    def lateness(branch: TreeQueue) -> tuple[float, ...]:
        if queue.order == "share":
            return share(usage, branch, flavors)
        added = claim.demand if branch in claim.ask.line.leaf.path else None
        return fair(usage, branch, added) if queue.order == "fair" else ()

    late = {branch: lateness(branch) for branch in branches}
    last = max(late.values())
    tied = [_last_in_turn(claim, ledger, b, branches[b]) for b in branches if late[b] == last]
    return min(tied, key=lambda victim: victim.order)
