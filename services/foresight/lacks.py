"""What a waiting workload lacks, at which queue or on which nodes, and who holds that."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from ...events.quantities import format_amounts, format_quantity
from ...events.queries import Document
from ...events.times import format_instant
from ...projections.cluster.lines import Need
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod
from ..policy.asks import Ask, Terms
from ..policy.fit import could_ever_fit
from ..policy.flavors import Option
from ..policy.limits import limit_reached, max_per_user
from ..policy.packing import Pattern
from ..policy.placement import place, suits
from ..policy.quota import Shortage, shortages
from ..policy.reservations import recorded
from .why import is_just_the_nodes

LISTED = 10
NODES_LISTED = 3


class Lack(NamedTuple):
    document: Document
    pods: list[Pod]  # that hold it


def lacks_of(state: Cluster, ask: Ask) -> list[Lack]:
    """Over every choice of flavors, of which any one would do."""
    found = {}
    for choice in ask.terms.at_least().in_each_flavor(
        partial(could_ever_fit, state.ledger.guarantees)
    ):
        for lack in _in_one_choice(state, ask, choice):
            found[lack.document["message"]] = lack
    return list(found.values())[:LISTED]


def _in_one_choice(state: Cluster, ask: Ask, choice: Terms) -> Iterator[Lack]:
    ledger, demand = state.ledger, choice.demand()
    for limit in filter(None, (max_per_user(ledger, choice, demand), limit_reached(ledger, ask))):
        name = limit.queue.name
        pods = filter(limit.counts, _pods_under(state, name))
        yield _lack(f"In {name}: {limit.message}.", pods, queue=name)
    # A `max` binds in each flavor and over all of them. Where both say the same, one is enough.
    distinct = {(s.account, s.left, s.ceiling): s for s in shortages(ledger, demand)}
    for shortage in distinct.values():
        if not is_just_the_nodes(ledger, shortage):
            yield _at_a_queue(state, shortage)
    reservation = recorded(state, ask.workload)
    reserved = {pod.node for pod in reservation.fact.pods} if reservation else set()
    for need, (option,) in zip(choice.shape, choice.options, strict=True):
        if option.node_flavor and not place([ledger], need, option, need.least):
            yield from _on_nodes(state, need, option, reserved)


def _lack(message: str, pods: Iterable[Pod], **keys: object) -> Lack:
    blank = dict.fromkeys(("resource", "flavor", "queue", "needs", "free"))
    return Lack({"message": message, **blank, "nodes": [], **keys}, list(pods))


def _pods_under(state: Cluster, queue: str) -> Iterator[Pod]:
    for leaf, pods in state.agenda.pods_in.items():
        if any(above.name == queue for above in state.config.home(leaf).path):
            yield from pods.values()


def _at_a_queue(state: Cluster, shortage: Shortage) -> Lack:
    queue, resource = shortage.account.queue.name, shortage.account.resource
    flavor = None if shortage.over_all_flavors else shortage.account.flavor
    needs, free, ceiling = (format_quantity(resource, amount) for amount in shortage[1:4])
    pods = (
        pod
        for pod in _pods_under(state, queue)
        if resource in pod.place.flavors and flavor in (None, pod.place.flavors[resource])
    )
    where = f"in {flavor}" if flavor else "over all flavors"
    message = (
        f"{resource} {needs} at the queue {queue}, which has {free} of {ceiling} left {where}."
    )
    return _lack(
        message, pods, resource=resource, flavor=flavor, queue=queue, needs=needs, free=free
    )


def _on_nodes(
    state: Cluster, need: Need, option: Option, reserved: set[str | None]
) -> Iterator[Lack]:
    """One for each resource that is short on the nodes that could hold a pod, the closest first."""
    ledger, flavor = state.ledger, option.node_flavor or ""
    pattern, wanted = Pattern.of(ledger, option.on_node, option.exclusive), dict(option.on_node)
    rooms = [
        room
        for *_, name in ledger.ranked(flavor)
        if (room := ledger.room(name)) and suits(room.node, need, option)
        if all(room.node.capacity.get(name, 0) >= amount for name, amount in wanted.items())
    ]
    # Where each node has room for a pod but not for enough of them, it is the next that lacks.
    free = {room.node.name: room.free for room in rooms}
    pods_each = max(1, -(-need.least // max(1, len(rooms))))
    lacking = {
        room.node.name: pattern.lacking(room)
        or [name for name, amount in wanted.items() if room.free[name] < amount * pods_each]
        for room in rooms
    }
    for resource, amount in wanted.items():
        short = [node for node, names in lacking.items() if resource in names]
        short.sort(key=lambda node: (len(lacking[node]), -free[node][resource], node))
        if not short:
            continue
        closest = short[:NODES_LISTED]
        left = [format_quantity(resource, max(0, free[node][resource])) for node in closest]
        needs = format_quantity(resource, amount)
        each = f" for each of {need.least} pods" if need.least > 1 else ""
        listed = ", ".join(f"{node} has {text}" for node, text in zip(closest, left, strict=True))
        where = "every node" if len(short) == len(rooms) else f"{len(short)} of {len(rooms)} nodes"
        message = (
            f"{resource} {needs}{each}, on {where} of {flavor} that it could use: {listed} free."
        )
        awaited = [node for node in short if node in reserved]
        pods = (
            pod
            for node in awaited or short[: max(NODES_LISTED, need.least)]
            for pod in state.pods_on.get(node, {}).values()
            if resource in pod.place.resources
        )
        keys = {"resource": resource, "flavor": flavor, "needs": needs, "free": left[0]}
        yield _lack(message, pods, nodes=closest, **keys)


def holders_of(state: Cluster, lacks: list[Lack], namespace: str | None) -> list[Document]:
    """Soonest to leave first. What other namespaces hold is summed up for each queue."""
    groups: dict[tuple[str, str], list[Pod]] = {}
    for pod in {pod.id: pod for lack in lacks for pod in lack.pods}.values():
        visible = namespace in (None, pod.subject.partition("/")[0])
        groups.setdefault((pod.subject if visible else "", pod.queue), []).append(pod)
    holders = [_holder(state, name, queue, pods) for (name, queue), pods in sorted(groups.items())]
    return sorted(holders, key=lambda holder: (holder["until"] is None, holder["until"]))


def _holder(state: Cluster, name: str, queue: str, pods: list[Pod]) -> Document:
    holds: Counter[str] = Counter()
    for pod in pods:
        holds.update(pod.place.resources)
    ends = [end_ms for pod in pods if (end_ms := end_ms_of(state, pod))]
    return {
        "name": name or None,
        "queue": queue,
        "workloads": len({pod.workload_id for pod in pods}),
        "holds": format_amounts(holds),
        "until": format_instant(max(ends)) if len(ends) == len(pods) else None,
    }


def end_ms_of(state: Cluster, pod: Pod) -> int | None:
    if pod.stop:
        return pod.stop.deadline_ms
    return None if pod.stray else state.workloads[pod.workload_id].ends_ms
