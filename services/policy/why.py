"""Why a workload waits: a reason, and a message with the figures."""

from typing import Literal, NamedTuple

from ...events.plurals import counted
from ...events.quantities import describe_amounts, format_quantity
from ...events.times import format_instant
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Head, Line, Need
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from .backfill import recorded
from .fit import Ask, ask_of, empty_cluster, never_fits
from .flavors import Option, usable_flavors
from .limits import running_limit, user_limit
from .outlook import Behind, Outlook
from .packing import Pattern
from .placement import place, suits
from .preemption.claimants import claims_of
from .quota import Shortage, shortages
from .users import heads_in_turn

Reason = Literal[
    "NoQueue", "NoLeafQueue", "Held", "Dependency", "Backoff", "Behind",
    "Quota", "Limit", "Nodes", "NeverFits", "Preempting",
]  # fmt: skip
LISTED = 3


class Why(NamedTuple):
    reason: Reason
    message: str


def _some(texts: list[str], separator: str = ", ") -> str:
    more = len(texts) - LISTED
    return separator.join(texts[:LISTED]) + (f" and {more} more" if more > 0 else "")


class Reasons:
    """For one state and time. Workloads that stand in the same line share the work."""

    def __init__(self, state: Cluster, now_ms: int, namespace: str | None = None) -> None:
        self._state = state
        self._outlook = Outlook(state, now_ms)
        self._namespace = namespace
        self._known: dict[Line, Why] = {}
        self._strict_heads: dict[str, Head | None] = {}

    def why(self, workload: Workload) -> Why:
        lines = self._state.lines.of(workload.id)
        if not lines:
            return _out_of_line(self._state, workload)
        line = lines[0]
        head = Head(-line.priority, workload.id, line.shape[0].pod_set, line)
        if line not in self._known:
            self._known[line] = self._obstacle(head)
        why = self._known[line]
        first = None if why.reason in ("NeverFits", "Preempting") else self._strict_head(line)
        if first and first.id != workload.id and not line.grows:
            name = self._name(self._state.workloads[first.id])
            return Why("Behind", f"{line.leaf.name} is StrictFIFO, and {name} is first")
        return why

    def _name(self, workload: Workload) -> str:
        visible = self._namespace in (None, workload.namespace)
        return workload.subject if visible else "a workload of another namespace"

    def _strict_head(self, line: Line) -> Head | None:
        state, leaf = self._state, line.leaf
        if leaf.manifest.strategy == "StrictFIFO" and leaf.name not in self._strict_heads:
            heads = heads_in_turn(state, self._outlook.usage, leaf)
            blocking = (
                h for h in heads if not (h.line.grows or never_fits(state, ask_of(state, h)))
            )
            self._strict_heads[leaf.name] = next(blocking, None)
        return self._strict_heads.get(leaf.name)

    def _obstacle(self, head: Head) -> Why:
        state, ledger = self._state, self._state.ledger
        ask = ask_of(state, head)
        workload, least = ask.workload, ask.at_least()
        if claimed := claims_of(state, head):
            pods = sum(len(victim.pods) for claim in claimed for victim in claim.fact.victims)
            victims = "1 pod is" if pods == 1 else f"{pods} pods are"
            leaving = f"{victims} being preempted" if pods else "pods are stopping"
            return Why("Preempting", f"its room is reserved, and {leaving} to free it")
        if never_fits(state, ask):
            lacking = _lack(empty_cluster(state), least).message
            return Why("NeverFits", f"not even an empty cluster would do: {lacking}")
        if not head.line.grows and (limit := running_limit(ledger, ask.leaf, workload)):
            return Why("Limit", limit)
        room = self._outlook.room_for(head, ask)
        if room is None:
            why = _lack(ledger, least)
            if reservation := recorded(state, workload):
                start_ms = reservation.fact.start_ms
                when = f"by {format_instant(start_ms)}" if start_ms else "as pods with no limit end"
                return Why(why.reason, f"{why.message}; its reserved room comes free {when}")
            return why
        if not isinstance(room, Behind):
            return Why("Behind", "it fits, and waits only for the scheduler to reach it")
        if room.workloads == [workload]:
            return Why("Preempting", "it will preempt in an earlier flavor (whenCanPreempt: stop)")
        names = _some([self._name(other) for other in room.workloads])
        return Why("Behind", f"it fits, but that room is kept for {names}")


def _out_of_line(state: Cluster, workload: Workload) -> Why:
    config, name = state.config, workload.queue
    local = config.local_queue(workload.namespace, name)
    leaf = config.resolve(workload.namespace, name)
    if leaf is None and local:
        return Why(
            "NoLeafQueue", f"its LocalQueue {name} points to {local.queue}, which is no leaf"
        )
    if leaf is None and name in config.queues:
        return Why("NoLeafQueue", f"the queue {name} has children, so it takes no workloads")
    if leaf is None:
        return Why("NoQueue", f"there is no Queue {name}, nor such a LocalQueue in its namespace")
    if workload.held:
        return Why("Held", "it is held until someone releases it")
    if leaf.held_by:
        return Why(
            "Held", f"the queue {leaf.held_by} is {config.queues[leaf.held_by].manifest.state}"
        )
    if local and local.state in ("held", "evicting"):
        return Why("Held", f"its LocalQueue {name} is {local.state}")
    if awaits := workload.awaits or (workload.unmet and [workload.unmet]):
        return Why(
            "Dependency", "it waits until " + _some([f"{d.name} has {d.state}" for d in awaits])
        )
    if workload.backoff_until_ms is not None:
        retry = f"retry {workload.failures} of {workload.spec.retries}"
        return Why("Backoff", f"{retry} comes at {format_instant(workload.backoff_until_ms)}")
    return Why("Held", "it is being cancelled")


def _lack(ledger: Ledger, ask: Ask) -> Why:
    """What an ask that does not fit lacks, in each choice of flavors."""
    for need, options in zip(ask.shape, ask.options, strict=True):
        if not options:
            return Why("NeverFits", _no_flavor(ledger, ask, need))
    found: dict[Reason, list[str]] = {"Nodes": [], "Quota": [], "Limit": []}
    for choice in ask.in_each_flavor():
        demand = choice.demand()
        short = [s for s in shortages(ledger, demand) if not _is_the_nodes(ledger, s)]
        if limit := user_limit(ledger, ask.leaf, ask.workload.holder.user, demand):
            found["Limit"].append(limit)
        elif short:
            found["Quota"].append(_describe(ledger, short[0]))
        else:
            found["Nodes"].append(_no_node(ledger, choice))
    reason = next(reason for reason, messages in found.items() if messages)
    messages = [message for group in found.values() for message in dict.fromkeys(group)]
    return Why(reason, _some(messages, "; "))


def _is_the_nodes(ledger: Ledger, shortage: Shortage) -> bool:
    """Root's ceiling in a node flavor only restates that the nodes are full."""
    account = shortage.account
    if account.parent or account.flavor in ledger.config.external or shortage.over_all_flavors:
        return False
    total = ledger.guarantees.totals[account.flavor][account.resource]
    return ledger.used[account] + shortage.needs > total


def _describe(ledger: Ledger, shortage: Shortage) -> str:
    account = shortage.account
    needs, left, ceiling, kept = (
        format_quantity(account.resource, amount)
        for amount in (*shortage[1:4], ledger.load(account) - ledger.used[account])
    )
    where = "over all flavors" if shortage.over_all_flavors else f"in {account.flavor}"
    lending = f", as lending limits keep {kept} idle" if kept != "0" else ""
    return (
        f"it needs {account.resource} {needs} {where}, and {account.queue.name} has {left} left of "
        f"{ceiling}{lending}"
    )


def _no_flavor(ledger: Ledger, ask: Ask, need: Need) -> str:
    totals = ledger.guarantees.totals
    flavors = [flavor for flavor in usable_flavors(ledger, ask.leaf, need) if flavor in totals]
    if not totals:
        return "no node has joined"
    if not flavors:
        return f"no flavor that {ask.leaf.name} may use suits it, or has a node"
    absent = [name for name, _ in need.resources if not any(name in totals[f] for f in flavors)]
    wanted = _some(absent) if absent else f"{describe_amounts(dict(need.resources))} together"
    return f"none of its flavors ({_some(flavors)}) offers {wanted}"


def _no_node(ledger: Ledger, ask: Ask) -> str:
    for need, (option,) in zip(ask.shape, ask.options, strict=True):
        if not place([ledger], need, option, need.least):
            return _no_room(ledger, need, option)
    return "each of its pod sets has room, but not all of them at once"


def _no_room(ledger: Ledger, need: Need, option: Option) -> str:
    flavor, each = option.node_flavor or "", describe_amounts(dict(option.on_node))
    rooms = [room for *_, name in ledger.ranked(flavor) if (room := ledger.room(name))]
    rooms = [room for room in rooms if suits(room.node, need, option)]
    if not rooms:
        selector = ", ".join(f"{key}={value}" for key, value in need.selector)
        return (
            f"no open node of {flavor} has {selector}"
            if selector
            else f"no node of {flavor} is open"
        )
    pattern = Pattern.of(ledger, option.on_node)
    roomy = sum(not pattern.lacking(room) for room in rooms)
    if roomy:
        rules = [f"at most {need.max_per_node} to a node"] if need.max_per_node else []
        rules += [f"all in one {need.together}"] if need.together else []
        wanted = ", ".join([f"{counted(need.least, 'pod')} of {each}", *rules])
        nodes, have = counted(len(rooms), "node"), "has" if roomy == 1 else "have"
        return f"it needs {wanted}; {roomy} of {nodes} of {flavor} {have} room, too little"
    closest = min(rooms[::-1], key=lambda room: len(pattern.lacking(room)))
    free = describe_amounts({name: max(0, closest.free.get(name, 0)) for name, _ in option.on_node})
    return (
        f"it needs {each} on one node of {flavor}; the closest of {len(rooms)}, "
        f"{closest.node.name}, has {free} free"
    )
