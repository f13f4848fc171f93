"""The queues that a file lists, each with its name in rota and its capacity in each partition."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeVar

from ...events import limits
from ...events.errors import Invalid
from ...events.manifests import DEFAULT, ROOT
from ...events.names import check_name
from ...events.shares import Part
from . import values
from .properties import Properties
from .values import Capacity

T = TypeVar("T")

_LABELS = "accessible-node-labels"
_LABEL_KEY = re.compile(rf"root\b.*\.{_LABELS}\.([\w-]+)\.(?:maximum-)?capacity", re.ASCII)
_SUM_TOLERANCE = Fraction(5, 100)  # YARN takes 100.05 for 100


@dataclass(eq=False, slots=True)
class YarnQueue:
    path: str
    parent: "YarnQueue | None"
    properties: Properties
    name: str = ROOT
    children: list["YarnQueue"] = field(default_factory=list)
    capacities: dict[str, Capacity | None] = field(default_factory=dict)
    """By the flavors that it may use: `default`, then its node labels."""
    weight_sums: dict[str, Fraction] = field(default_factory=dict)  # of its children, by flavor

    def key(self, setting: str, flavor: str = DEFAULT) -> str:
        return f"{self.path}.{'' if flavor == DEFAULT else f'{_LABELS}.{flavor}.'}{setting}"

    def get(self, setting: str, parser: Callable[[str], T], flavor: str = DEFAULT) -> T | None:
        return self.properties.get(self.key(setting, flavor), parser)

    def inherited(self, setting: str, parser: Callable[[str], T | None]) -> T | None:
        stated = [queue.get(setting, parser) for queue in self.lineage()]
        return next((value for value in stated if value is not None), None)

    def lineage(self) -> list["YarnQueue"]:
        """Itself, then each ancestor."""
        return [self, *(self.parent.lineage() if self.parent else ())]

    def walk(self) -> Iterator["YarnQueue"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def cluster_share(self) -> Fraction | None:
        """Its largest guaranteed part of any partition. None if that depends on the nodes."""
        shares = [self._share_of(flavor) for flavor in self.capacities]
        return None if None in shares else max(share or Fraction(0) for share in shares)

    def _share_of(self, flavor: str) -> Fraction | None:
        if self.parent is None:
            return Fraction(1)
        own = self.capacities[flavor] or Part("percent", Fraction(0))
        above = self.parent._share_of(flavor)
        if above is None or isinstance(own, dict):
            return None
        if own.kind == "percent" or not own.value:
            return above * own.value / 100
        return above * own.value / self.parent.weight_sums[flavor]


def read_tree(properties: Properties) -> YarnQueue:
    root = YarnQueue(ROOT, None, properties)
    count = 0
    for queue in root.walk():  # the walk finds the children given here
        names = queue.get("queues", _queue_names) or []
        count += len(names)
        if count > limits.QUEUES:
            raise properties.error(queue.key("queues"), f"the limit is {limits.QUEUES} queues")
        if names and len(queue.lineage()) > limits.TREE_DEPTH:
            raise properties.error(queue.key("queues"), f"the limit is {limits.TREE_DEPTH} levels")
        queue.children = [YarnQueue(f"{queue.path}.{n}", queue, properties, n) for n in names]
    if not root.children:
        raise properties.error("root.queues", "is not set; is this a capacity-scheduler.xml?")
    _part_namesakes(root)
    _read_capacities(root)
    return root


def _queue_names(text: str) -> list[str]:
    names = list(map(check_name, values.names(text)))
    if any("." in name for name in names):
        raise Invalid("a queue's name cannot hold a dot")
    return names


def _part_namesakes(root: YarnQueue) -> None:
    bearers = Counter(queue.name for queue in root.walk())
    for queue in root.walk():
        if queue.parent and bearers[queue.name] > 1:
            short_path = queue.path.removeprefix("root.")
            name = queue.path if short_path == ROOT else short_path
            if name != queue.name:
                queue.properties.note(queue.parent.key("queues"), f"{queue.name} becomes {name}")
            queue.name = name


def _read_capacities(root: YarnQueue) -> None:
    root.capacities = dict.fromkeys([DEFAULT, *_all_labels(root)])
    for flavor in root.capacities:
        root.get("capacity", values.capacity, flavor)  # whatever it says, root has everything
        if root.get("maximum-capacity", values.ceiling, flavor):
            root.properties.note(root.key("maximum-capacity", flavor), "not carried over")
    for parent in root.walk():
        for child in parent.children:
            child.capacities = {
                flavor: child.get("capacity", values.capacity, flavor)
                for flavor in _accessible(child, parent)
            }
        for flavor in parent.capacities:
            _fit_percentages(parent, flavor)
            parent.weight_sums[flavor] = sum(_shares(parent, flavor, "weight").values(), Fraction())


def _all_labels(root: YarnQueue) -> list[str]:
    matches = map(_LABEL_KEY.fullmatch, root.properties.keys())
    labels = [match[1] for match in matches if match]
    for queue in root.walk():
        labels += queue.get(_LABELS, values.names) or ()
        labels += queue.get("default-node-label-expression", values.names) or ()
    labels = [label for label in dict.fromkeys(labels) if label not in ("*", DEFAULT)]
    queues = len(list(root.walk()))
    most = min(limits.FLAVORS_PER_QUEUE - 1, limits.YARN_CAPACITIES // queues)
    if len(labels) > most:
        cause = f"there are {len(labels)} labels; with {queues} queues the limit is {most}"
        raise root.properties.error(root.key(_LABELS), cause)
    return labels


def _accessible(queue: YarnQueue, parent: YarnQueue) -> list[str]:
    text = queue.properties.raw(queue.key(_LABELS))
    labels = ["*"] if text is None else values.names(text)
    if "*" in labels:
        return list(parent.capacities)
    if closed := [label for label in labels if label not in parent.capacities]:
        note = f"{', '.join(closed)} not carried over, since {parent.path} has no access"
        queue.properties.note(queue.key(_LABELS), note)
    return [flavor for flavor in parent.capacities if flavor == DEFAULT or flavor in labels]


def _shares(parent: YarnQueue, flavor: str, kind: str) -> dict[YarnQueue, Fraction]:
    return {
        child: share.value
        for child in parent.children
        if isinstance(share := child.capacities.get(flavor), Part) and share.kind == kind
    }


def _fit_percentages(parent: YarnQueue, flavor: str) -> None:
    """Thirds written as 33.34 pass in YARN, but rota refuses any sum above 100."""
    percentages = _shares(parent, flavor, "percent")
    total = sum(percentages.values())
    if total <= 100:
        return
    partition = "" if flavor == DEFAULT else f" in {flavor}"
    sum_is = f"their capacities{partition} sum to {float(total):g}"
    if total > 100 + _SUM_TOLERANCE:
        raise parent.properties.error(parent.key("queues"), f"{sum_is}, which is more than 100")
    parent.properties.note(parent.key("queues"), f"{sum_is}, and are scaled to 100")
    for child, value in percentages.items():
        child.capacities[flavor] = Part("percent", Fraction(value * 10**8 // total, 10**6))
