"""Does it fit: flavors, quota and nodes for a whole gang, or for one more pod."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ...events import limits
from ...events.facts import Placement
from ...projections.cluster.cache import cached
from ...projections.cluster.guarantees import Guarantees
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Need, Shape
from ...projections.cluster.state import Cluster
from .asks import Ask, Terms
from .flavors import Option
from .guarantees import is_within
from .limits import max_per_user
from .placement import are_free, place, suits
from .quota import Demand, demand_of, fits_quota


class Fit(NamedTuple):
    places: list[Placement]
    demand: Demand
    guest_of: tuple[int, ...] = ()  # workloads whose reserved room it takes, and that may evict it


def fit(ledgers: Sequence[Ledger], terms: Terms) -> Fit | None:
    """As many pods as fit in every one of the ledgers, and at least each set's `minCount`."""
    counts = [need.most for need in terms.shape]
    best = _fit_counts(ledgers, terms, counts)
    if best or counts == (counts := [need.least for need in terms.shape]):
        return best
    best = _fit_counts(ledgers, terms, counts)
    for index, need in enumerate(terms.shape if best else ()):
        too_many = need.most + 1
        while too_many - counts[index] > 1:
            tried = [*counts[:index], (counts[index] + too_many) // 2, *counts[index + 1 :]]
            if found := _fit_counts(ledgers, terms, tried):
                best, counts = found, tried
            else:
                too_many = tried[index]
    return best


def _fit_counts(ledgers: Sequence[Ledger], terms: Terms, counts: list[int]) -> Fit | None:
    sets = [index for index, count in enumerate(counts) if count]
    tries = range(limits.FLAVOR_CHOICES * len(sets) + sum(map(len, terms.options)))
    found = _fit_sets(ledgers, terms, counts, sets, {}, iter(tries))
    if found or len(sets) == 1:
        return found
    # An easy set may have taken the only node that a hard one can use, or large pods left gaps.
    harder = hardest_first(terms.shape, sets)
    for order in (harder, harder[::-1]):
        if order != sets and (found := _fit_sets(ledgers, terms, counts, order, {}, iter(tries))):
            return Fit(in_set_order(terms.shape, found.places), found.demand)
    return None


def hardest_first(shape: Shape, sets: Sequence[int]) -> list[int]:
    def ease(index: int) -> tuple[object, ...]:
        need, amount = shape[index], dict(shape[index].resources).get
        sizes = (-amount(name, 0) for name in ("gpu", "cpu", "memory"))
        return not (need.selector or need.where), not need.together, *sizes

    return sorted(sets, key=ease)


def in_set_order(shape: Shape, places: list[Placement]) -> list[Placement]:
    names = [need.pod_set for need in shape]
    return sorted(places, key=lambda pod: names.index(pod.pod_set))


def _fit_sets(
    ledgers: Sequence[Ledger],
    terms: Terms,
    counts: list[int],
    sets: list[int],
    before: Demand,
    tries: Iterator[int],
) -> Fit | None:
    """The first set takes the first flavor that fits and leaves the others a way in."""
    index, later = sets[0], sets[1:]
    choices: Sequence[Option] = terms.options[index]
    count = counts[index]
    if len(choices) > 1 and terms.leaf.manifest.when_can_borrow == "next":
        choices = sorted(choices, key=lambda o: _borrowed_in(ledgers[0], terms, before, o, count))
    for option, _ in zip(choices, tries, strict=False):
        demand = option.added_to(before, count)
        if not _all_allow(ledgers, terms, demand):
            continue
        places = place(ledgers, terms.shape[index], option, count)
        if places and not later:
            return Fit(places, demand)
        if places:
            forks = [ledger.fork() for ledger in ledgers]
            for fork, pod in product(forks, places):
                fork.occupy(pod)
            if rest := _fit_sets(forks, terms, counts, later, demand, tries):
                return Fit(places + rest.places, rest.demand)
    return None


def _all_allow(ledgers: Sequence[Ledger], terms: Terms, demand: Demand) -> bool:
    for ledger in ledgers:
        if not fits_quota(ledger, demand) or (terms.user and max_per_user(ledger, terms, demand)):
            return False
    return True


def _borrowed_in(ledger: Ledger, terms: Terms, before: Demand, option: Option, count: int) -> int:
    """In how many of its flavors. Having to borrow GPUs is no reason to borrow CPUs too."""
    demand = option.added_to(before, count)
    own = {account: demand[account] for account, _ in option.charges}
    if is_within(ledger, terms.leaf, own):
        return 0
    return sum(
        not is_within(ledger, terms.leaf, {a: n for a, n in own.items() if a.flavor == flavor})
        for flavor in set(option.flavors.values())
    )


def fit_at(ledgers: Sequence[Ledger], terms: Terms, places: Sequence[Placement]) -> Fit | None:
    """Whether places that were chosen earlier still serve its fewest pods, and are free."""
    unmatched = len(places)
    for need, choices in zip(terms.shape, terms.options, strict=True):
        own = [pod for pod in places if pod.pod_set == need.pod_set]
        if len(own) != need.least:
            return None
        unmatched -= len(own)
        for pod in own:
            if not _serves(ledgers[0], pod, need, choices):
                return None
    if unmatched:
        return None
    for ledger in ledgers:
        if not are_free(ledger, places):
            return None
    demand = demand_of(ledgers[0], terms.leaf, places)
    return Fit(list(places), demand) if _all_allow(ledgers, terms, demand) else None


def _serves(ledger: Ledger, pod: Placement, need: Need, choices: Sequence[Option]) -> bool:
    if need.max_per_node and need.beside.count(pod.node or "") >= need.max_per_node:
        return False
    for option in choices:
        if option.gave(pod):
            room = ledger.room(pod.node) if pod.node else None
            return room is None or suits(room.node, need, option)
    return False


@cached
def empty_cluster(guarantees: Guarantees) -> Ledger:
    """The same nodes, all open, with nothing running."""
    nodes = [n if n.state == "open" else replace(n, state="open") for n in guarantees.nodes]
    return Ledger(guarantees.config, nodes, (), guarantees)


@cached
def could_ever_fit(guarantees: Guarantees, terms: Terms) -> bool:
    return fit([empty_cluster(guarantees)], terms.at_least()) is not None


def never_fits(state: Cluster, ask: Ask) -> bool:
    """Whatever else ends. Such work holds nobody up, even if it is only windows that bar it."""
    return not could_ever_fit(state.ledger.guarantees, ask.terms)
