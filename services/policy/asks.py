"""What a waiting workload asks for, and the choices of flavors that it has."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import inf, prod
from typing import NamedTuple

from ...events import limits
from ...events.facts import Placement
from ...projections.cluster.cache import cached
from ...projections.cluster.guarantees import Guarantees
from ...projections.cluster.lines import Line, Shape
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Workload
from .flavors import Option, options
from .quota import Demand
from .windows import around_windows


class Terms(NamedTuple):
    """All that decides whether some pods fit. Many workloads ask on the same terms."""

    leaf: TreeQueue
    user: str | None
    shape: Shape
    options: tuple[tuple[Option, ...], ...]  # for each set

    def at_least(self) -> "Terms":
        """Without the pods that it can start without. A rigid gang gives these very terms."""
        for need in self.shape:
            if need.least != need.most:
                kept = [index for index, need in enumerate(self.shape) if need.least]
                shape = tuple(self.shape[at]._replace(most=self.shape[at].least) for at in kept)
                return self._replace(shape=shape, options=tuple(self.options[at] for at in kept))
        return self

    @property
    def is_barred(self) -> bool:
        """Whether a window keeps it off some nodes."""
        return bool(self.shape[0].barred)

    def without_windows(self) -> "Terms":
        free = (need._replace(barred=frozenset(), shunned=frozenset()) for need in self.shape)
        return self._replace(shape=tuple(free))

    def demand(self) -> Demand:
        """Of its fewest pods, in its first flavors."""
        demand: Demand = {}
        for need, choices in zip(self.shape, self.options, strict=True):
            demand = choices[0].added_to(demand, need.least) if choices else demand
        return demand

    def in_each_flavor(self, could_work: Callable[["Terms"], object]) -> Iterator["Terms"]:
        """One for each choice of flavors, in the queue's order.

        A gang of several sets can have millions. Then flavors are skipped in which a set alone
        could not work, or the sets so far could not work together.
        """
        count = prod(map(len, self.options))
        if count == 1:
            yield self
        elif count <= limits.FLAVOR_CHOICES or len(self.shape) == 1:
            yield from map(self._part, product(*self.options))
        else:
            usable = [
                [option for option in choices if could_work(self._part([option], first=index))]
                for index, choices in enumerate(self.options)
            ]
            untried: list[tuple[Option, ...]] = [()] if all(usable) else []
            for _ in range(sum(map(len, usable)) + limits.FLAVOR_CHOICES):
                if not untried:
                    return
                taken = untried.pop()
                if len(taken) == len(usable):
                    yield self._part(taken)
                elif len(taken) < 2 or could_work(self._part(taken)):
                    untried += [(*taken, option) for option in reversed(usable[len(taken)])]

    def _part(self, taken: Sequence[Option], first: int = 0) -> "Terms":
        shape = self.shape[first : first + len(taken)]
        return Terms(self.leaf, self.user, shape, tuple([(option,) for option in taken]))

    def in_flavors_of(self, places: Sequence[Placement]) -> "Terms":
        taken = {place.pod_set: place for place in places}
        narrowed = (
            tuple(o for o in choices if need.pod_set in taken and o.gave(taken[need.pod_set]))
            for need, choices in zip(self.shape, self.options, strict=True)
        )
        return self._replace(options=tuple(narrowed))

    def rank(self, choice: "Terms") -> list[float]:
        """Where one of its choices of flavors comes in their order."""
        if not all(choice.options):
            return [inf]
        return [mine.index(its[0]) for mine, its in zip(self.options, choice.options, strict=True)]


class Ask(NamedTuple):
    """A workload's gang, or one more pod for one of its elastic sets."""

    workload: Workload
    line: Line
    terms: Terms

    def at_least(self) -> "Ask":
        least = self.terms.at_least()
        return self if least is self.terms else Ask(self.workload, self.line, least)


def ask_of(
    state: Cluster, workload: Workload, line: Line, start_ms: int, counting_reserved: bool = False
) -> Ask:
    shape, need = line.shape, line.shape[0]
    if line.grows and (need.max_per_node or need.together):
        pods: list[Placement] = [pod.place for pod in workload.pods.values()]
        if counting_reserved:
            pods += [p for id in workload.reservations for p in state.reservations[id].fact.pods]
        nodes = sorted(pod.node for pod in pods if pod.node and pod.pod_set == need.pod_set)
        shape = (need._replace(beside=tuple(nodes)),)
    if state.config.windows:
        shape = around_windows(state, workload, line, shape, start_ms)
    return Ask(workload, line, _terms(state.ledger.guarantees, line.leaf, line.user, shape))


def asks_of(state: Cluster, workload_id: int, start_ms: int) -> list[Ask]:
    """One for each line that it stands in."""
    lines = state.lines.of(workload_id)
    return [ask_of(state, state.workloads[workload_id], line, start_ms) for line in lines]


def terms_of(guarantees: Guarantees, line: Line) -> Terms:
    """Whatever the time, and wherever its pods are. They charge what those of its ask do."""
    return _terms(guarantees, line.leaf, line.user, line.shape)


@cached
def _terms(guarantees: Guarantees, leaf: TreeQueue, user: str | None, shape: Shape) -> Terms:
    return Terms(leaf, user, shape, tuple([options(guarantees, leaf, need) for need in shape]))
