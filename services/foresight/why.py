"""Why a workload waits: a reason, and a message with the figures."""

from collections.abc import Callable, Iterable
from functools import partial
from textwrap import shorten
from typing import Literal, NamedTuple

from ...events import limits
from ...events.plurals import counted
from ...events.quantities import describe_amounts, format_quantity
from ...events.taints import EVERY, untolerated
from ...events.times import format_instant
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.lines import Line, Need, kept_out
from ...projections.cluster.nodes import Node
from ...projections.cluster.spending import spent_budgets
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Workload
from ..policy.asks import Ask, Terms, ask_of
from ..policy.claims import claims_of
from ..policy.fit import could_ever_fit, empty_cluster
from ..policy.flavors import Option, usable_flavors
from ..policy.kept_room import Behind, KeptRoom
from ..policy.limits import limit_reached, max_per_user
from ..policy.order import Usage
from ..policy.packing import POD_COUNT, Pattern
from ..policy.placement import place, suits
from ..policy.quota import Shortage, shortages
from ..policy.reservations import recorded
from ..policy.strict_fifo import blocker
from .openings import kept_out_by_windows

Reason = Literal[
    "NoQueue", "NoLeafQueue", "Forbidden", "Held", "Dependency", "NotBefore", "Backoff", "Budget",
    "Behind", "Quota", "Limit", "Nodes", "NeverFits", "Preempting", "Window", "Checks",
]  # fmt: skip
LISTED = 3
_NEVER_BEHIND = ("NeverFits", "Preempting", "Window")
_NOT_AT_ONCE = "each of its pod sets has room, but not all of them at once"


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
        self._kept = KeptRoom(state, now_ms)
        self._usage = Usage(state.ledger, state.past_usage, now_ms)
        self._namespace = namespace
        self._known: dict[Line, tuple[Why, Workload | None]] = {}

    def why(self, workload: Workload) -> Why:
        state = self._state
        if workload.in_checks:
            return why_in_checks(workload)
        if not (lines := state.lines.of(workload.id)):
            return _out_of_line(state, workload, self._usage.now_ms)
        if (line := lines[0]) not in self._known:
            ask = ask_of(state, workload, line, self._usage.now_ms)
            self._known[line] = self._obstacle(ask), blocker(state, self._usage, line)
        why, first = self._known[line]
        if first and first is not workload and why.reason not in _NEVER_BEHIND:
            name = self._name(first)
            return Why("Behind", f"{line.leaf.name} is StrictFIFO, and {name} is first")
        return why

    def _name(self, workload: Workload) -> str:
        visible = self._namespace in (None, workload.namespace)
        return workload.subject if visible else "a workload of another namespace"

    def _obstacle(self, ask: Ask) -> Why:
        state, ledger = self._state, self._state.ledger
        workload, least = ask.workload, ask.terms.at_least()
        if claimed := claims_of(state, workload, ask.line):
            pods = sum(len(victim.pods) for claim in claimed for victim in claim.fact.victims)
            victims = "1 pod is" if pods == 1 else f"{pods} pods are"
            leaving = f"{victims} being preempted" if pods else "pods are stopping"
            return Why("Preempting", f"its room is reserved, and {leaving} to free it")
        if not could_ever_fit(ledger.guarantees, bare := least.without_windows()):
            lacking = _lack(empty_cluster(ledger.guarantees), bare, lambda part: True).message
            return Why("NeverFits", f"not even an empty cluster would do: {lacking}")
        if limit := limit_reached(ledger, ask):
            return Why("Limit", limit.message)
        room = self._kept.room_for(ask)
        if room is None:
            if closed := kept_out_by_windows(state, ask, self._usage.now_ms):
                return Why("Window", closed)
            why = _lack(ledger, least, partial(could_ever_fit, ledger.guarantees))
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


def why_in_checks(workload: Workload) -> Why:
    assert workload.allotment
    awaited = [
        f"{check.name}{f' ({check.message})' * bool(check.message)}"
        f" until {format_instant(check.deadline_ms)}"
        for check in workload.allotment.awaited
    ]
    if not awaited:
        return Why("Checks", "its checks are ready, and it waits only to be admitted")
    noun = "check" if len(awaited) == 1 else "checks"
    return Why("Checks", f"it holds its room, and waits for the {noun} {_some(awaited)}")


def _backoff(workload: Workload) -> str:
    until = format_instant(workload.backoff_until_ms or 0)
    for check in workload.allotment.checks if workload.allotment else ():
        if check.answer == "retry":
            said = f" ({check.message})" * bool(check.message)
            return f"after a retry of the check {check.name}{said}, it waits until {until}"
    return f"retry {workload.failures} of {workload.spec.retries} comes at {until}"


def _out_of_line(state: Cluster, workload: Workload, now_ms: int) -> Why:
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
    reason = kept_out(workload, leaf, config, state.budget_marks) or "Held"
    if reason == "Forbidden" and leaf.is_above_cap(workload.priority) and not workload.beyond_cap:
        return Why(reason, leaf.too_high(workload.priority))
    if reason == "Forbidden":
        user = workload.tenant.user
        queue = next(queue for queue in leaf.restricted_path if not queue.accepts(user))
        return Why(reason, f"{user} is not among the submitters of {queue.name}")
    if reason == "Dependency":
        return Why(reason, _awaited(workload))
    if reason == "NotBefore":
        return Why(
            reason, f"it may not start before {format_instant(workload.backoff_until_ms or 0)}"
        )
    if reason == "Backoff":
        return Why(reason, _backoff(workload))
    if reason == "Budget":
        renews_ms, (queue_name, user, resource), amount = max(
            (budget.period(now_ms)[1], key, budget.resources[key[2]])
            for key, budget in spent_budgets(workload, leaf, state.budget_marks)
            if budget.when_spent == "wait"
        )
        whose = f"{user} in {queue_name}" if user else f"the queue {queue_name}"
        renewal = f"it renews at {format_instant(renews_ms)}"
        return Why(reason, f"{whose} has spent its budget of {resource} {amount}; {renewal}")
    if workload.held:
        return Why(reason, "it is held until someone releases it")
    if held_by := leaf.held_by:
        return Why(reason, f"the queue {held_by} is {config.queues[held_by].manifest.state}")
    if local and local.state in ("held", "evicting"):
        return Why(reason, f"its LocalQueue {name} is {local.state}")
    return Why(reason, "it is being cancelled")


def _awaited(workload: Workload) -> str:
    after = [f"{d.name} has {d.state}" for d in workload.awaits or [workload.unmet] if d]
    if workload.namesake and not after:
        return f"it is a singleton, and waits until {workload.namesake.name} has ended"
    return "it waits until " + _some(after, " or " if workload.spec.any_of else ", ")


def _lack(ledger: Ledger, terms: Terms, could_work: Callable[[Terms], bool]) -> Why:
    """What it lacks, in each choice of flavors."""
    for need, options in zip(terms.shape, terms.options, strict=True):
        if not options:
            return Why("NeverFits", _no_flavor(ledger, terms, need))
    found: dict[Reason, list[str]] = {"Nodes": [], "Quota": [], "Limit": []}
    for choice in terms.in_each_flavor(could_work):
        demand = choice.demand()
        short = [s for s in shortages(ledger, demand) if not is_just_the_nodes(ledger, s)]
        if limit := max_per_user(ledger, choice, demand):
            found["Limit"].append(limit.message)
        elif short:
            found["Quota"].append(_describe(ledger, short[0]))
        else:
            found["Nodes"].append(_no_node(ledger, choice))
    messages = [message for group in found.values() for message in dict.fromkeys(group)]
    reason: Reason = next((reason for reason in found if found[reason]), "Nodes")
    return Why(reason, _some(messages, "; ") or _NOT_AT_ONCE)


def is_just_the_nodes(ledger: Ledger, shortage: Shortage) -> bool:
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


def _no_flavor(ledger: Ledger, terms: Terms, need: Need) -> str:
    totals = ledger.guarantees.totals
    flavors = [f for f in usable_flavors(ledger.guarantees, terms.leaf, need) if f in totals]
    if not totals:
        return "no node has joined"
    if not flavors:
        tolerant = need._replace(tolerations=(EVERY,))
        tainted = usable_flavors(ledger.guarantees, terms.leaf, tolerant)
        taints = (taint for f in tainted for taint in ledger.config.flavor_taints.get(f, ()))
        unsuited = f"no flavor that {terms.leaf.name} may use suits it, or has a node"
        return unsuited + _in_the_way(taints, need)
    absent = [name for name, _ in need.resources if not any(name in totals[f] for f in flavors)]
    wanted = _some(absent) if absent else f"{describe_amounts(dict(need.resources))} together"
    return f"none of its flavors ({_some(flavors)}) offers {wanted}"


def _no_node(ledger: Ledger, terms: Terms) -> str:
    for need, (option,) in zip(terms.shape, terms.options, strict=True):
        if not place([ledger], need, option, need.least):
            return _no_room(ledger, need, option)
    return _NOT_AT_ONCE


def _none_suits(nodes: list[Node], need: Need, option: Option) -> str:
    """Of the flavor's open nodes."""
    flavor, tolerant = option.node_flavor, need._replace(tolerations=(EVERY,))
    if taints := [t for node in nodes if suits(node, tolerant, option) for t in node.taints]:
        return f"no open node of {flavor} suits it{_in_the_way(taints, need)}"
    wanted = [f"{key}={value}" for key, value in need.selector]
    wanted += [shorten(need.where, limits.LABEL_LENGTH)] if need.where else []
    if wanted:
        size = f", and just {describe_amounts(dict(option.node_size))}" * bool(option.node_size)
        return f"no open node of {flavor} has {', '.join(wanted)}{size}"
    return f"no open node of {flavor} suits it" if nodes else f"no node of {flavor} is open"


def _in_the_way(taints: Iterable[str], need: Need) -> str:
    names = sorted(set(untolerated(taints, need.tolerations)))
    return f"; it does not tolerate the taint{'s' * (len(names) > 1)} {_some(names)}" * bool(names)


def _no_room(ledger: Ledger, need: Need, option: Option) -> str:
    flavor, each = option.node_flavor or "", describe_amounts(dict(option.on_node))
    rooms = [room for *_, name in ledger.ranked(flavor) if (room := ledger.room(name))]
    nodes_open = [room.node for room in rooms]
    rooms = [room for room in rooms if suits(room.node, need, option)]
    if not rooms:
        return _none_suits(nodes_open, need, option)
    each += ", with the node to itself," * option.exclusive
    pattern = Pattern.of(ledger, option.on_node, option.exclusive)
    roomy = sum(not pattern.lacking(room) for room in rooms)
    if roomy:
        rules = [f"at most {need.max_per_node} to a node"] if need.max_per_node else []
        rules += [f"all in one {need.together}"] if need.together else []
        wanted = ", ".join([f"{counted(need.least, 'pod')} of {each.rstrip(',')}", *rules])
        nodes, have = counted(len(rooms), "node"), "has" if roomy == 1 else "have"
        return f"it needs {wanted}; {roomy} of {nodes} of {flavor} {have} room, too little"
    closest = min(rooms[::-1], key=lambda room: len(pattern.lacking(room)))
    if pattern.lacking(closest) == [POD_COUNT]:
        full = "other pods" if option.exclusive else "as many pods as it takes"
        return f"{closest.node.name} of {flavor} has the room, but already {full}"
    free = describe_amounts({name: max(0, closest.free.get(name, 0)) for name, _ in option.on_node})
    return (
        f"it needs {each} on one node of {flavor}; the closest of {len(rooms)}, "
        f"{closest.node.name}, has {free} free"
    )
