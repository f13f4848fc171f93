"""Does it fit: flavors, quota and nodes for a whole gang, or for one more pod."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import NamedTuple

from ...events.facts import Placement
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Head, Line, Need, Shape
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Workload
from .flavors import Option, options
from .limits import user_limit
from .placement import are_free, place, suits
from .quota import Demand, demand_of, fits_quota, is_within

COMBINATIONS_TRIED = 64  # of flavors, over the sets of one gang


@dataclass(slots=True)
class Ask:
    """What the head of a line asks for."""

    workload: Workload
    line: Line
    leaf: TreeQueue
    shape: Shape
    options: Sequence[tuple[Option, ...]]  # for each set

    @property
    def is_rigid(self) -> bool:
        for need in self.shape:  # noqa: SIM110 (a loop is twice as quick)
            if need.least != need.most:
                return False
        return True

    def at_least(self) -> "Ask":
        """Without the pods that a partial admission can do without."""
        if self.is_rigid:
            return self
        kept = [index for index, need in enumerate(self.shape) if need.least]
        shape = tuple(self.shape[index]._replace(most=self.shape[index].least) for index in kept)
        return replace(self, shape=shape, options=[self.options[index] for index in kept])

    def in_each_flavor(self) -> Iterator["Ask"]:
        """One ask for each choice of flavors, in the order in which they are tried."""
        if all(len(choices) == 1 for choices in self.options):
            yield self
            return
        for choice in islice(product(*self.options), max(COMBINATIONS_TRIED, len(self.options[0]))):
            yield replace(self, options=[(option,) for option in choice])

    def demand(self) -> Demand:
        """Of its least, in its first flavors."""
        demand: Demand = {}
        for need, choices in zip(self.shape, self.options, strict=True):
            demand = _plus(demand, choices[0], need.least) if choices else demand
        return demand


class Fit(NamedTuple):
    places: list[Placement]
    demand: Demand


def ask_of(state: Cluster, head: Head, counting_reserved: bool = False) -> Ask:
    workload, line, shape = state.workloads[head.id], head.line, head.line.shape
    if line.grows and (shape[0].max_per_node or shape[0].together):
        pods: list[Placement] = [pod.place for pod in workload.pods.values()]
        if counting_reserved:
            pods += [p for id in workload.reservations for p in state.reservations[id].fact.pods]
        nodes = sorted(pod.node for pod in pods if pod.node and pod.pod_set == head.pod_set)
        shape = (shape[0]._replace(beside=tuple(nodes)),)
    ledger, leaf = state.ledger, line.leaf
    return Ask(workload, line, leaf, shape, [options(ledger, leaf, need) for need in shape])


def fit(ledgers: Sequence[Ledger], ask: Ask) -> Fit | None:
    """The most of the ask that fits in every one of the ledgers."""
    counts = [need.most for need in ask.shape]
    best = _fit_counts(ledgers, ask, counts)
    if best or ask.is_rigid:
        return best
    counts = [need.least for need in ask.shape]
    best = _fit_counts(ledgers, ask, counts)
    for index, need in enumerate(ask.shape if best else ()):
        too_many = need.most + 1
        while too_many - counts[index] > 1:
            tried = [*counts[:index], (counts[index] + too_many) // 2, *counts[index + 1 :]]
            if found := _fit_counts(ledgers, ask, tried):
                best, counts = found, tried
            else:
                too_many = tried[index]
    return best


def _plus(demand: Demand, option: Option, count: int) -> Demand:
    more = demand.copy()
    for account, amount in option.charges:
        more[account] = more.get(account, 0) + amount * count
    return more


def _all_allow(ledgers: Sequence[Ledger], ask: Ask, demand: Demand) -> bool:
    leaf, user = ask.leaf, ask.workload.holder.user
    for ledger in ledgers:
        if not fits_quota(ledger, demand) or (
            leaf.per_user and user_limit(ledger, leaf, user, demand)
        ):
            return False
    return True


def _fit_counts(ledgers: Sequence[Ledger], ask: Ask, counts: list[int]) -> Fit | None:
    sets = [index for index, count in enumerate(counts) if count]
    tries = iter(range(COMBINATIONS_TRIED * len(sets) + sum(map(len, ask.options))))
    found = _fit_sets(ledgers, ask, counts, sets, {}, tries)
    if found or len(sets) == 1:
        return found
    # An easy set may have taken the only node that a hard one can use, or large pods left gaps.
    harder = hardest_first(ask, sets)
    for order in (harder, harder[::-1]):
        tries = iter(range(COMBINATIONS_TRIED * len(sets)))
        if order != sets and (found := _fit_sets(ledgers, ask, counts, order, {}, tries)):
            return Fit(in_set_order(ask, found.places), found.demand)
    return None


def hardest_first(ask: Ask, sets: Sequence[int]) -> list[int]:
    def ease(index: int) -> tuple[object, ...]:
        need, amount = ask.shape[index], dict(ask.shape[index].resources).get
        sizes = (-amount(name, 0) for name in ("gpu", "cpu", "memory"))
        return not need.selector, not need.together, *sizes

    return sorted(sets, key=ease)


def in_set_order(ask: Ask, places: list[Placement]) -> list[Placement]:
    names = [need.pod_set for need in ask.shape]
    return sorted(places, key=lambda pod: names.index(pod.pod_set))


def _fit_sets(
    ledgers: Sequence[Ledger],
    ask: Ask,
    counts: list[int],
    sets: list[int],
    before: Demand,
    tries: Iterator[int],
) -> Fit | None:
    """The first set takes the first flavor that fits and leaves the others a way in."""
    index, later = sets[0], sets[1:]
    choices, count = ask.options[index], counts[index]
    if len(choices) > 1 and ask.leaf.manifest.when_can_borrow == "next":
        choices = tuple(
            sorted(choices, key=lambda option: _borrowed_in(ledgers[0], ask, before, option, count))
        )
    for option, _ in zip(choices, tries, strict=False):
        demand = _plus(before, option, count)
        if not _all_allow(ledgers, ask, demand):
            continue
        places = place(ledgers, ask.shape[index], option, count)
        if places and not later:
            return Fit(places, demand)
        if places:
            forks = [ledger.fork() for ledger in ledgers]
            for fork, pod in product(forks, places):
                fork.occupy(pod)
            if rest := _fit_sets(forks, ask, counts, later, demand, tries):
                return Fit(places + rest.places, rest.demand)
    return None


def _borrowed_in(ledger: Ledger, ask: Ask, before: Demand, option: Option, count: int) -> int:
    """In how many of its flavors. Having to borrow GPUs is no reason to borrow CPUs too."""
    demand = _plus(before, option, count)
    own = {account: demand[account] for account, _ in option.charges}
    if is_within(ledger, ask.leaf, own):
        return 0
    return sum(
        not is_within(ledger, ask.leaf, {a: n for a, n in own.items() if a.flavor == flavor})
        for flavor in set(option.flavors.values())
    )


def fit_at(ledgers: Sequence[Ledger], ask: Ask, places: Sequence[Placement]) -> Fit | None:
    """Whether places that were chosen earlier still serve the ask, and are free."""
    unmatched = len(places)
    for need, choices in zip(ask.shape, ask.options, strict=True):
        own = [pod for pod in places if pod.pod_set == need.pod_set]
        if len(own) != need.least:
            return None
        unmatched -= len(own)
        for pod in own:
            if not _serves(ledgers[0], pod, need, choices):
                return None
    if unmatched:
        return None
    demand = demand_of(ledgers[0], ask.leaf, places)
    for ledger in ledgers:
        if not are_free(ledger, places):
            return None
    return Fit(list(places), demand) if _all_allow(ledgers, ask, demand) else None


def _serves(ledger: Ledger, pod: Placement, need: Need, choices: Sequence[Option]) -> bool:
    if need.max_per_node and need.beside.count(pod.node or "") >= need.max_per_node:
        return False
    for option in choices:
        if option.flavors == pod.flavors:
            room = ledger.room(pod.node) if pod.node else None
            return room is None or suits(room.node, need, option)
    return False


def empty_cluster(state: Cluster) -> Ledger:
    """The same nodes, all open, with nothing running."""
    memo = state.ledger.memo
    if "empty" not in memo:
        nodes = [replace(node, state="open") for node in state.nodes.values()]
        memo["empty"] = Ledger(state.config, nodes, (), state.ledger.guarantees)
    empty: Ledger = memo["empty"]
    return empty


def never_fits(state: Cluster, ask: Ask) -> bool:
    """Not even an empty cluster would do."""
    memo, key = state.ledger.memo, (ask.leaf, ask.shape)
    if key not in memo:
        memo[key] = fit([empty_cluster(state)], ask.at_least()) is None
    return bool(memo[key])
