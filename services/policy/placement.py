"""Nodes and devices for the pods of one set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush

from ...events.expressions import FLAVOR_LABEL, parse_expression
from ...events.facts import Placement
from ...events.quantities import GPU
from ...events.taints import untolerated
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Need
from ...projections.cluster.nodes import Node, Room
from .flavors import Option
from .packing import Pattern, Preference, nodes_in_order


def suits(node: Node, need: Need, option: Option) -> bool:
    """A label that one of its external flavors has is not asked of the node as well."""
    for key, value in need.selector:
        if node.labels.get(key) != value and key not in (option.labels or ()):
            return False
    if node.name in need.barred or (node.taints and untolerated(node.taints, need.tolerations)):
        return False
    if option.exclusive and any(node.capacity.get(r, 0) != has for r, has in option.node_size):
        return False
    if need.where:
        labels = node.labels | {FLAVOR_LABEL: node.flavor} | (option.labels or {})
        if not parse_expression(need.where).holds(labels):
            return False
    return node.flavor == option.node_flavor and node.state == "open"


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
    pattern = Pattern.of(ledgers[0], option.on_node, option.exclusive)
    if need.together:
        rooms = list(_rooms(ledgers, need, option, pattern))
        for value in groups(ledgers[0], need, option):
            group = (room for room in rooms if room.node.labels.get(need.together) == value)
            if places := _fill(ledgers[0], group, need, option, pattern, count):
                return places
        if need.together_required:
            return None
    return _fill(ledgers[0], _rooms(ledgers, need, option, pattern), need, option, pattern, count)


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


def _rooms(
    ledgers: Sequence[Ledger], need: Need, option: Option, pattern: Pattern
) -> Iterator[Room]:
    pinned = [value for key, value in need.selector if key == "node"]
    for name in pinned or nodes_in_order(ledgers[0], option.node_flavor or "", pattern):
        room = ledgers[0].room(name)
        if room and suits(room.node, need, option):
            for ledger in ledgers[1:]:
                room = room.shared_with(ledger.room(name) or room)
            if not pattern.lacking(room):
                yield room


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
