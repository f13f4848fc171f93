"""Nodes and devices for the pods of one set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from heapq import heappop, heappush
from itertools import tee
from typing import NamedTuple

from ...events.expressions import FLAVOR_LABEL, parse_expression
from ...events.facts import Placement
from ...events.quantities import GPU
from ...events.taints import untolerated
from ...projections.cluster.cache import cached
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Need
from ...projections.cluster.nodes import Node, Rank, Room
from .flavors import Option, Site
from .packing import Pattern, Preference, by_preference, nodes_in_order


class Wish(NamedTuple):
    """All that one pod asks of a node. Pods of many queues have the same."""

    need: Need
    site: Site
    pattern: Pattern


def wish_of(ledger: Ledger, need: Need, option: Option) -> Wish:
    return Wish(need, option.site, Pattern.of(ledger, option.on_node, option.exclusive))


def could_be_met(ledger: Ledger, wish: Wish) -> bool:
    """At present. An external flavor needs no node."""
    return wish.site.flavor is None or any(copy(_usable(ledger.present, wish)))


def suits(node: Node, need: Need, option: Option) -> bool:
    return _suits(node, need, option.site)


def _suits(node: Node, need: Need, site: Site) -> bool:
    """A label that one of its external flavors has is not asked of the node as well."""
    for key, value in need.selector:
        if node.labels.get(key) != value and key not in dict(site.labels):
            return False
    if node.name in need.barred or (node.taints and untolerated(node.taints, need.tolerations)):
        return False
    if site.size and any(node.capacity.get(resource, 0) != has for resource, has in site.size):
        return False
    if need.where:
        labels = node.labels | {FLAVOR_LABEL: node.flavor} | dict(site.labels)
        if not parse_expression(need.where).holds(labels):
            return False
    return node.flavor == site.flavor and node.state == "open"


def place(
    ledgers: Sequence[Ledger], need: Need, option: Option, count: int
) -> list[Placement] | None:
    """Places that are free in each of the ledgers. The first ledger decides the order."""
    if option.node_flavor is None:
        return [option.place(need.pod_set, None)] * count
    if need.shunned:
        choosy = need._replace(barred=need.barred | need.shunned, shunned=frozenset())
        if places := place(ledgers, choosy, option, count):
            return places
    _, _, pattern = wish = wish_of(ledgers[0], need, option)
    if need.together:
        rooms = list(_rooms(ledgers, wish))
        for value in groups(ledgers[0], need, option):
            group = (room for room in rooms if room.node.labels.get(need.together) == value)
            if places := _fill(ledgers[0], group, need, option, pattern, count):
                return places
        if need.together_required:
            return None
    return _fill(ledgers[0], _rooms(ledgers, wish), need, option, pattern, count)


def groups(ledger: Ledger, need: Need, option: Option) -> list[str]:
    """The values of the `together` label, fullest group first. A growing set stays in its own."""
    label = need.together or ""
    own = {room.node.labels.get(label) for name in need.beside if (room := ledger.room(name))}
    free: dict[str, Counter[str]] = {}
    for *_, name in ledger.ranked(option.node_flavor or ""):
        room = ledger.room(name)
        if (
            room
            and (value := room.node.labels.get(label)) is not None
            and (not own or value in own)
        ):
            free.setdefault(value, Counter()).update(room.free)
    return sorted(free, key=lambda v: (free[v][GPU], free[v]["cpu"], free[v]["memory"], v))


def _rooms(ledgers: Sequence[Ledger], wish: Wish) -> Iterator[Room]:
    first, (need, site, pattern) = ledgers[0], wish
    pinned = [value for key, value in need.selector if key == "node"]
    for name in pinned or nodes_in_order(
        first, site.flavor or "", pattern, copy(_usable(first.present, wish))
    ):
        room = first.room(name)
        if room and _suits(room.node, need, site):
            for ledger in ledgers[1:]:
                room = room.shared_with(ledger.room(name) or room)
            if not pattern.lacking(room):
                yield room


@cached
def _usable(present: Ledger, wish: Wish) -> Iterator[Rank]:
    """Read a copy. So idle nodes that do not suit are passed over once, not once for each queue."""
    need, site, pattern = wish
    ranks = by_preference(present.ranked(site.flavor or ""), pattern)
    rooms = (present.present_room(name) for *_, name in ranks)
    usable = (r.rank for r in rooms if _suits(r.node, need, site) and not pattern.lacking(r))
    return tee(usable, 1)[0]


def _fill(
    ledger: Ledger,
    rooms: Iterable[Room],
    need: Need,
    option: Option,
    pattern: Pattern,
    count: int,
) -> list[Placement] | None:
    """Pod by pod, into the best of the rooms begun so far and the next one."""
    holds = Counter(need.beside) if need.max_per_node else None
    cap = need.max_per_node or 0
    fresh = iter(rooms) if holds is None else (r for r in rooms if holds[r.node.name] < cap)
    choices: list[tuple[Preference, bool, Room]] = []
    places: list[Placement] = []
    wants_another = True
    while True:
        if wants_another and (room := next(fresh, None)):
            heappush(choices, (pattern.preference(room.rank), True, room))
        if not choices:
            return None
        _, wants_another, room = heappop(choices)
        name = room.node.name
        devices = pattern.devices(room, ledger.present_room(name))
        places.append(option.place(need.pod_set, name, devices))
        if len(places) == count:
            return places
        room = room.less(places[-1])
        if holds is not None:
            holds[name] += 1
        if not pattern.lacking(room) and (holds is None or holds[name] < cap):
            heappush(choices, (pattern.preference(room.rank), False, room))


def are_free(ledger: Ledger, places: Iterable[Placement]) -> bool:
    """Whether these very places, devices and all, can be had together."""
    rooms: dict[str, Room] = {}
    for pod in places:
        if pod.node is None:
            continue
        room = rooms.get(pod.node) or ledger.room(pod.node)
        if room is None or room.node.state != "open":
            return False
        room = rooms[pod.node] = room.less(pod)
        if room.pods_left < 0:
            return False
        for name in pod.resources:
            on_node = name not in pod.off_node
            if on_node and (room.free[name] < 0 or pod.flavors[name] != room.node.flavor):
                return False
        for device in pod.devices:
            if device >= len(room.devices) or room.devices[device] < 0:
                return False
    return True
