"""The search for victims: on the cheapest node for each pod, then wherever the quota is held."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ....events.facts import Placement
from ....projections.cluster.lines import Need
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Pod
from ..fit import hardest_first, in_set_order
from ..flavors import Option
from ..forecast import Forecast
from ..placement import groups, place
from ..quota import fits_quota, shortages
from .case import Lacks, Victim, claims_within
from .cheapest_node import CheapestNode, cost
from .exposure import Exposed, has_own_victims
from .verdict import Plan, conclude, quota_lacks
from .victims import Claim, take_until, victims_among


class _Made(NamedTuple):
    """The room made so far: places, the victims that they need, and the cluster with both."""

    forecast: Forecast
    places: list[Placement]
    victims: list[Victim]


def search(claim: Claim, before: Forecast) -> Plan | None:
    """Nobody is in the plan unless the whole claimant then fits."""
    plan = _search_from(claim, before, _Made(before.fork(), [], []))
    if plan or not has_own_victims(before, claim.ask):
        return plan
    # It may be within its guarantee with its own victims gone, on whichever nodes they are.
    forecast, leaf = before.fork(), claim.ask.line.leaf
    wanted = frozenset((account.flavor, account.resource) for account in claim.demand)
    pool = victims_among(claim, forecast, _pods_of(claim, [leaf], wanted))
    own = take_until(
        claim,
        forecast,
        pool,
        wanted,
        lambda: claims_within(forecast.ledger, leaf, claim.demand, wanted),
    )
    return _search_from(claim, before, _Made(forecast, [], own)) if own else None


def _search_from(claim: Claim, before: Forecast, room: _Made) -> Plan | None:
    ask, lacks = claim.ask, quota_lacks(claim, before.ledger)
    for index in hardest_first(ask.terms.shape, range(len(ask.terms.shape))):
        need, option = ask.terms.shape[index], ask.terms.options[index][0]
        found = _room_for_set(claim, before, room, need, option, lacks)
        if found is None:
            return None
        room = found

    ledger = room.forecast.ledger
    victims = room.victims
    if short := list(shortages(ledger, claim.demand)):
        tight = {shortage.account.queue for shortage in short}
        under = list(Exposed(claim, before).under(tight))
        if not under:
            return None
        anywhere = {s.account.resource for s in short if s.over_all_flavors}
        freeing = lacks | {(flavor, r) for flavor in ledger.guarantees.totals for r in anywhere}
        pool = victims_among(claim, room.forecast, _pods_of(claim, under, freeing))
        more = take_until(
            claim, room.forecast, pool, lacks, lambda: fits_quota(ledger, claim.demand)
        )
        if more is None:
            return None
        victims = victims + more
    return conclude(claim, before, victims, in_set_order(ask.terms.shape, room.places))


def _pods_of(claim: Claim, leaves: list[TreeQueue], lacks: Lacks) -> Iterator[Pod]:
    """The pods of these leaves that hold something that is lacking."""
    config, pods_in = claim.state.config, claim.state.agenda.pods_in
    deleted = [
        name
        for name in config.last_parents
        if name not in config.queues and config.home(name) in leaves
    ]
    for name in [leaf.name for leaf in leaves] + deleted:
        for pod in pods_in.get(name, {}).values():
            if any((flavor, r) in lacks for r, flavor in pod.place.flavors.items()):
                yield pod


def _room_for_set(
    claim: Claim, before: Forecast, room: _Made, need: Need, option: Option, lacks: Lacks
) -> _Made | None:
    ledger = room.forecast.ledger
    if places := place([ledger], need, option, need.least):
        for pod in places:
            ledger.occupy(pod)
        return room._replace(places=room.places + places)
    leaves = Exposed(claim, before)
    if not any(leaves.under({claim.state.config.root})):
        return None
    anywhere = need._replace(together=None)
    in_groups = []
    if label := need.together:
        for value in groups(ledger, need, option):
            in_group = anywhere._replace(selector=(*need.selector, (label, value)))
            in_groups.append(_room_for_pods(claim, room, in_group, option, leaves, lacks))
    if found := [candidate for candidate in in_groups if candidate]:
        return min(found, key=lambda candidate: cost(candidate.victims, claim.now_ms))
    if need.together and need.together_required:
        return None
    return _room_for_pods(claim, room, anywhere, option, leaves, lacks)


def _room_for_pods(
    claim: Claim, room: _Made, need: Need, option: Option, leaves: Exposed, lacks: Lacks
) -> _Made | None:
    forecast, places, victims = room.forecast.fork(), list(room.places), list(room.victims)
    nodes = CheapestNode(claim, forecast, need, option, leaves, lacks)
    for _ in range(need.least):
        free = place([forecast.ledger], need, option, 1)
        if not free:
            cheapest = nodes.victims(Counter(need.beside))
            if cheapest is None:
                return None
            for victim in cheapest:
                forecast.remove(victim.pods)
            victims += cheapest
            free = place([forecast.ledger], need, option, 1) or []
        for pod in free:
            forecast.ledger.occupy(pod)
            places.append(pod)
            if need.max_per_node:
                need = need._replace(beside=(*need.beside, pod.node or ""))
    return _Made(forecast, places, victims)
