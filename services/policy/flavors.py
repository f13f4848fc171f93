"""The flavors that a pod set could take, in the order in which they are tried."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from ...events import limits
from ...events.expressions import parse_expression
from ...events.facts import Placement
from ...events.quantities import Amounts
from ...events.taints import untolerated
from ...projections.cluster.guarantees import Account, Guarantees
from ...projections.cluster.lines import Need
from ...projections.cluster.nodes import WHOLE_NODE
from ...projections.cluster.tree import TreeQueue
from .quota import Demand


class Site(NamedTuple):
    """What an option asks of a node. Unlike the option, it is the same for every queue."""

    flavor: str | None
    labels: tuple[tuple[str, str], ...]  # which external flavors supply
    size: tuple[tuple[str, int], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Option:
    """At most one node flavor, and external flavors for what its nodes do not offer."""

    node_flavor: str | None
    on_node: tuple[tuple[str, int], ...]
    charges: tuple[tuple[Account, int], ...]  # for each pod
    flavors: dict[str, str]
    resources: Amounts
    off_node: tuple[str, ...]
    labels: dict[str, str] | None
    exclusive: bool = False
    node_size: tuple[tuple[str, int], ...] = ()  # just what the nodes of exclusive pods have

    @property
    def site(self) -> Site:
        labels = tuple(self.labels.items()) if self.labels else ()
        return Site(self.node_flavor, labels, self.node_size)

    def added_to(self, demand: Demand, pods: int) -> Demand:
        more = demand.copy()
        for account, amount in self.charges:
            more[account] = more.get(account, 0) + amount * pods
        return more

    def place(self, pod_set: str, node: str | None, devices: tuple[int, ...] = ()) -> Placement:
        return Placement(
            pod_set=pod_set,
            node=node,
            flavors=self.flavors,
            resources=self.resources,
            devices=devices,
            off_node=self.off_node,
            labels=self.labels,
            exclusive=self.exclusive,
        )

    def gave(self, place: Placement) -> bool:
        return self.flavors == place.flavors and self.resources == place.resources


def usable_flavors(guarantees: Guarantees, leaf: TreeQueue, need: Need) -> list[str]:
    """The queue's flavors, narrowed by the pod set's or else by `defaultFlavors`."""
    listed = guarantees.node_flavors if leaf.flavors is None else leaf.flavors
    wanted = need.flavors or leaf.default_flavors
    external, taints = guarantees.config.external, guarantees.config.flavor_taints

    def selected(flavor: str) -> bool:
        if flavor in taints and untolerated(taints[flavor], need.tolerations):
            return False
        labels = external[flavor].labels if flavor in external else {}
        if need.where and not parse_expression(need.where).holds(labels, partial=True):
            return False
        return all(labels.get(key, value) == value for key, value in need.selector)

    return [flavor for flavor in listed if (not wanted or flavor in wanted) and selected(flavor)]


def options(guarantees: Guarantees, leaf: TreeQueue, need: Need) -> tuple[Option, ...]:
    resources, totals = dict(need.resources), guarantees.totals
    covering = {
        flavor: resources.keys() & totals[flavor].keys()
        for flavor in usable_flavors(guarantees, leaf, need)
        if flavor in totals
    }
    covers = _covers(guarantees, covering, set(resources), ())
    found: Iterable[Option] = (_option(guarantees, leaf, resources, covering, c) for c in covers)
    if need.exclusive:
        found = (whole for option in found for whole in _whole_nodes(guarantees, leaf, option))
    return tuple(islice(found, limits.FLAVOR_OPTIONS))


def _whole_nodes(guarantees: Guarantees, leaf: TreeQueue, option: Option) -> Iterator[Option]:
    """The option again for each size of node that could hold a pod, smallest first."""
    flavor = option.node_flavor
    if flavor is None:
        yield option
        return
    sizes = {
        tuple((name, node.capacity.get(name, 0)) for name in WHOLE_NODE)
        for node in guarantees.nodes
        if node.flavor == flavor
        and all(node.capacity.get(name, 0) >= amount for name, amount in option.on_node)
    }
    for size in sorted(sizes) or [()]:
        whole = {name: amount for name, amount in size if amount and name not in option.off_node}
        resources, flavors = option.resources | whole, option.flavors | dict.fromkeys(whole, flavor)
        yield replace(
            option,
            on_node=tuple((dict(option.on_node) | whole).items()),
            charges=_charges(guarantees, leaf, resources, flavors),
            flavors=flavors,
            resources=resources,
            exclusive=True,
            node_size=size,
        )


def _charges(
    guarantees: Guarantees, leaf: TreeQueue, resources: Amounts, flavors: dict[str, str]
) -> tuple[tuple[Account, int], ...]:
    return tuple(
        (guarantees.account(leaf, flavors[name], name), amount)
        for name, amount in resources.items()
    )


def _covers(
    guarantees: Guarantees, covering: dict[str, set[str]], left: set[str], taken: tuple[str, ...]
) -> Iterator[tuple[str, ...]]:
    """Flavors that name the same resources are alternatives; those that do not, combine."""
    if taken and not left:
        yield taken
        return
    external = guarantees.config.external
    has_nodes = any(flavor not in external for flavor in taken)
    fitting = [
        flavor
        for flavor, named in covering.items()
        if named <= left and (named or not left) and (flavor in external or not has_nodes)
    ]
    if not left <= set().union(*(covering[flavor] for flavor in fitting)):
        return
    # Every cover has exactly one flavor for this resource, so none is found twice.
    first = min(covering[fitting[0]], default=None) if fitting else None
    for flavor in fitting:
        if first is None or first in covering[flavor]:
            yield from _covers(guarantees, covering, left - covering[flavor], (*taken, flavor))


def _option(
    guarantees: Guarantees,
    leaf: TreeQueue,
    resources: Amounts,
    covering: dict[str, set[str]],
    cover: tuple[str, ...],
) -> Option:
    external = guarantees.config.external
    node_flavor = next((flavor for flavor in cover if flavor not in external), None)
    flavors = {name: flavor for name in resources for flavor in cover if name in covering[flavor]}
    labels = {k: v for f in cover if f in external for k, v in external[f].labels.items()}
    return Option(
        node_flavor,
        on_node=tuple(item for item in resources.items() if flavors[item[0]] == node_flavor),
        charges=_charges(guarantees, leaf, resources, flavors),
        flavors=flavors,
        resources=resources,
        off_node=tuple(name for name in resources if node_flavor and flavors[name] != node_flavor),
        labels=labels or None,
    )
