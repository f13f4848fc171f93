"""Configs that cannot mean anything. What the nodes do never makes one invalid."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import TypeVar

from ...events import limits
from ...events.errors import Refused
from ...events.manifests import ROOT, Figures, Queue
from ...events.models import suggestion
from ...events.quantities import format_quantity
from ...events.shares import Part, Share, part_of
from ...projections.cluster.config import Config
from ...projections.cluster.guarantees import asked_quantities, users_of
from ...projections.cluster.tree import TreeQueue

ANY = "*"  # stands for each flavor, or resource, that nobody names
NAMES_LISTED = 10

Figure = TypeVar("Figure")
Columns = dict[str, list[str]]
"""The resources that guarantees name, by flavor."""


def _bad(message: str) -> Refused:
    return Refused("BadConfig", message)


def check_tree(queues: Mapping[str, Queue]) -> None:
    root = queues.get(ROOT)
    if root and root.parent:
        raise _bad("root cannot have a parent")
    if root and any(figures.guarantee for figures in (root, *(root.flavors or ()))):
        raise _bad("root has no guarantee: it has what the nodes offer, its children, and `extra`")
    for name, queue in queues.items():
        path = {name: None}
        while queue.name != ROOT and (parent := queue.parent or ROOT) != ROOT:
            if parent in path:
                raise _bad(f"the queues form a cycle: {' -> '.join([*path, parent])}")
            if parent not in queues:
                hint = suggestion(parent, queues.keys() - {queue.name})
                raise _bad(f"the parent of {queue.name}, {parent}, would not exist{hint}")
            path[parent] = None
            if len(path) > limits.TREE_DEPTH:
                raise _bad(f"{name} is more than {limits.TREE_DEPTH} levels below root")
            queue = queues[parent]


def quota_columns(queues: Mapping[str, Queue]) -> Columns:
    """Each queue has a figure in every one. Too many are refused here, before a tree is grown."""
    named: defaultdict[str, set[str]] = defaultdict(set)
    general = named[ANY]
    for queue in queues.values():
        _add_resources(general, queue)
        for entry in queue.flavors or ():
            _add_resources(named[entry.name], entry)
    listed = [names for flavor, names in named.items() if flavor != ANY] or [general]
    pairs = sum(len(general) + len(names - general) or 1 for names in listed)
    count = len(queues) + (ROOT not in queues)
    if count * pairs > limits.QUOTA_FIGURES:
        raise Refused(
            "TooLarge",
            f"{count} queues in {pairs} pairs of flavor and resource make {count * pairs} figures; "
            f"the limit is {limits.QUOTA_FIGURES}",
        )
    return {flavor: [ANY, *sorted(general | named[flavor])] for flavor in sorted(named)}


def _add_resources(names: set[str], figures: Figures) -> None:
    if isinstance(figures.guarantee, dict):
        names.update(figures.guarantee)
    if figures.extra:
        names.update(figures.extra)


def check_quota(config: Config, columns: Columns | None = None) -> None:
    queues = config.queues.values()
    columns = columns or quota_columns({queue.name: queue.manifest for queue in queues})
    for queue in queues:
        _check_flavor_names(config, queue)
    checked = set()
    for flavor, resources in columns.items():
        external = flavor in config.external
        stated = {queue: queue.figures(flavor) for queue in queues if queue.lists(flavor, external)}
        # Flavors that no queue tells apart need only one check between them.
        likeness = (*stated, *map(id, stated.values()))
        if likeness not in checked:
            checked.add(likeness)
            shares = {queue: own.guarantee for queue, own in stated.items() if own.guarantee}
            _check_flavor(config, flavor, resources, shares)


def _check_flavor(
    config: Config, flavor: str, resources: list[str], shares: Mapping[TreeQueue, Share]
) -> None:
    families = {
        parent: {child: shares[child] for child in parent.children if child in shares}
        for parent in config.queues.values()
        if parent.children
    }
    users = None
    for resource in resources:
        where = "" if resource == ANY else f" of {resource}"
        where += "" if flavor == ANY else f" in the flavor {flavor}"
        quantities = None
        for parent, children in families.items():
            relative = {
                child: part
                for child, share in children.items()
                if (part := part_of(share, resource)) and part.kind != "quantity"
            }
            if relative:
                _check_relative(parent, flavor, relative, where)
            own = part_of(shares.get(parent), resource)
            if own and own.kind == "quantity":
                users = users or users_of(config, flavor)
                quantities = quantities or asked_quantities(config, users, flavor, resource)
                _check_quantities(parent, own, quantities, resource, where)


def _check_flavor_names(config: Config, queue: TreeQueue) -> None:
    manifest = queue.manifest
    names = [flavor.name for flavor in manifest.flavors or ()]
    if len(set(names)) < len(names):
        raise _bad(f"{queue.name} lists a flavor twice")
    for name in manifest.default_flavors or ():
        if queue.is_leaf and not queue.lists(name, name in config.external):
            raise _bad(f"{queue.name} has {name} in defaultFlavors, and may not use it")
    for figures in (manifest, *(manifest.flavors or ())):
        if figures.extra and figures.guarantee:
            raise _bad(f"{queue.name} has `extra`, which is for a queue without a guarantee")


def _listed(figures: Mapping[TreeQueue, Figure], text: Callable[[Figure], str]) -> str:
    first = islice(figures.items(), NAMES_LISTED)
    entries = ", ".join(f"{queue.name} {text(figure)}" for queue, figure in first)
    more = len(figures) - NAMES_LISTED
    return entries + (f" and {more} more" if more > 0 else "")


def _sum(values: Iterable[Fraction]) -> Fraction:
    """Adding Fractions is slow, and siblings' figures have few denominators between them."""
    numerators: defaultdict[int, int] = defaultdict(int)
    for numerator, denominator in map(Fraction.as_integer_ratio, values):
        numerators[denominator] += numerator
    return sum((Fraction(above, below) for below, above in numerators.items()), Fraction(0))


def _check_relative(
    parent: TreeQueue, flavor: str, parts: Mapping[TreeQueue, Part], where: str
) -> None:
    if parent.parent and parent.figures(flavor).guarantee is None:
        figures = _listed(parts, Part.text)
        raise _bad(f"{parent.name} has no guarantee{where} to take a share of: {figures}")
    total = _sum([part.value for part in parts.values() if part.kind == "percent"])
    if total > 100:
        percents = {child: part for child, part in parts.items() if part.kind == "percent"}
        raise _bad(
            f"the children of {parent.name} ask for {Part('percent', total).text()}{where}: "
            f"{_listed(percents, Part.text)}"
        )


def _check_quantities(
    parent: TreeQueue,
    own: Part,
    asked: Mapping[TreeQueue, Fraction | None],
    resource: str,
    where: str,
) -> None:
    total = _sum([amount for child in parent.children if (amount := asked[child]) is not None])
    if total > own.value:
        amounts = {child: int(amount) for child in parent.children if (amount := asked[child])}
        figures = _listed(amounts, partial(format_quantity, resource))
        raise _bad(
            f"the children of {parent.name} ask for {format_quantity(resource, int(total))}"
            f"{where}, and it has {own.text(resource)}: {figures}"
        )
