"""The document that `rota explain` prints. With a `namespace`, it names no other's workloads."""

import re
from collections.abc import Iterator
from operator import itemgetter

from ...events import limits
from ...events.facts import Preempted
from ...events.plurals import counted
from ...events.queries import Document
from ...events.times import format_instant
from ...projections.cluster.figures import borrowed
from ...projections.cluster.lifecycle import comes_back
from ...projections.cluster.state import Cluster
from ...projections.cluster.status import ended_status
from ...projections.cluster.workloads import Array, EndedWorkload, Workload
from ..policy.asks import asks_of
from ..policy.fit import never_fits
from ..policy.quota import demand_of
from .advice import advise
from .documents import Documents
from .estimate import TOO_MUCH, estimate, from_now
from .lacks import LISTED, holders_of, lacks_of
from .place import place_of
from .run_times import likely_start_ms

_STRANGER = "a workload of another namespace"
_CLAIMANT = re.compile(r"(?<=preempted for )([^/ ]+)/\S+")


def explain_ended(ended: EndedWorkload, namespace: str | None) -> Document:
    status = _without_strangers(ended_status(ended), namespace)
    verb = {"Succeeded": "succeeded", "Failed": "failed", "Cancelled": "was cancelled"}[ended.phase]
    never = ", and never started" * (not ended.attempt)
    cause = f": {status['message']}" if ended.message else ""
    return _blank(status, f"{ended.subject} {verb} at {status['endedAt']}{never}{cause}.")


def explain_live(
    state: Cluster,
    now_ms: int,
    target: Workload | Array,
    namespace: str | None,
    cpu_s: float = limits.LOOKAHEAD_CPU_MS / 1000,
) -> Iterator[Document]:
    """Ever fuller answers, so that whoever cannot wait for the last has one.

    Half of `cpu_s` is for the estimate, and half for advice. The likely start comes last, and may
    take a quarter more. The state is left as it was.
    """
    if isinstance(target, Workload):
        yield from _explain_workload(state, now_ms, target, namespace, cpu_s, asked_about=target)
        return
    status = _status(state, now_ms, target, namespace)
    summary = f"{target.subject} is an array of {target.size}: {status['message']}."
    yield _blank(status, summary)
    waiting = (member for member in state.members(target.id) if member.phase == "Pending")
    if first := next(waiting, None):
        for member in _explain_workload(state, now_ms, first, namespace, cpu_s, asked_about=target):
            yield member | {"workload": status, "summary": f"{summary} {member['summary']}"}


def _explain_workload(
    state: Cluster,
    now_ms: int,
    target: Workload,
    namespace: str | None,
    cpu_s: float,
    asked_about: Workload | Array,
) -> Iterator[Document]:
    status = _status(state, now_ms, target, namespace)
    notice = f" Note that {status['notice']}." if status["notice"] else ""
    document = _blank(status, _summary(state, now_ms, target, status) + notice)
    document |= _obstacles(state, now_ms, target, namespace)
    if not (target.phase == "Pending" or (target.stop and comes_back(target, target.stop.cause))):
        yield document
        return
    document["place"] = place_of(state, target, now_ms) if target.leaf is None else None
    yield document | {"start": {"at": None, "likelyAt": None, "message": TOO_MUCH}}

    start_ms, message, before_ms = estimate(state, now_ms, target, namespace, cpu_s / 2)
    start = {"at": start_ms and format_instant(start_ms), "likelyAt": None, "message": message}
    document["start"] = start
    yield document
    if target.in_checks:
        return
    if target.leaf is None and (before_ms is None or before_ms > now_ms):
        for tip in advise(state, now_ms, target, asked_about, before_ms, cpu_s / 2):
            advice = sorted([*document["advice"], tip], key=itemgetter("startAt"))
            yield (document := document | {"advice": advice})
    if start_ms != now_ms and (likely_ms := likely_start_ms(state, now_ms, target, cpu_s / 4)):
        if likely_ms != start_ms:
            when = from_now(likely_ms, now_ms)
            message += f" Going by how long earlier jobs ran, it is likely to start {when}."
        yield document | {
            "start": start | {"likelyAt": format_instant(likely_ms), "message": message}
        }


def preemption(fact: Preempted, position: int, time: str, namespace: str | None) -> Document:
    by = fact.claimant if namespace in (None, fact.claimant.partition("/")[0]) else None
    count = len(fact.pods)
    what = "was preempted" if fact.whole else f"gave up {counted(count, 'pod')}"
    return {
        "workload": fact.subject,
        "at": time,
        "position": position,
        "by": by,
        "rule": fact.rule,
        "pods": count,
        "whole": fact.whole,
        "figures": fact.message,
        "message": f"At {time} {fact.subject} {what} for {by or _STRANGER}, under the rule "
        f"{fact.rule}: {fact.message}.",
    }


def _blank(status: Document, summary: str) -> Document:
    return {
        "workload": status,
        "summary": summary,
        "place": None,
        "lacks": [],
        "holders": [],
        "moreHolders": 0,
        "start": None,
        "advice": [],
        "preemptions": [],
    }


def _status(
    state: Cluster, now_ms: int, target: Workload | Array, namespace: str | None
) -> Document:
    return _without_strangers(Documents(state, now_ms, namespace).workload(target), namespace)


def _without_strangers(status: Document, namespace: str | None) -> Document:
    """The message of a preemption's stop names the claimant."""
    if namespace is None or not status["message"]:
        return status
    hidden = _CLAIMANT.sub(lambda m: m[0] if m[1] == namespace else _STRANGER, status["message"])
    return status | {"message": hidden}


def _summary(state: Cluster, now_ms: int, workload: Workload, status: Document) -> str:
    name = workload.subject
    if workload.stop:
        deadline = format_instant(workload.stop.deadline_ms)
        return f"{name} is stopping, and has until {deadline}: {status['message']}."
    if workload.phase == "Pending":
        last_ms = workload.too_late_ms
        late = (
            f" For its deadline, it must start before {format_instant(last_ms)}." if last_ms else ""
        )
        return f"{name} waits ({status['reason']}): {status['message']}.{late}"
    assert workload.leaf is not None
    pods, ends_ms = counted(status["podCount"], "pod"), workload.ends_ms
    bound = "deadline is" if ends_ms == workload.spec.deadline_ms else "time limit ends"
    limit = f"Its {bound} {from_now(ends_ms, now_ms)}" if ends_ms else "It has no time limit"
    return (
        f"{name} has run in {workload.leaf} since {status['admittedAt']}, with {pods}. "
        f"{limit}. {_standing(state, workload, workload.leaf)}."
    )


def _standing(state: Cluster, workload: Workload, name: str) -> str:
    """In the flavors and resources that this workload uses, as `rota get queues` counts them."""
    ledger, leaf = state.ledger, state.config.home(name)
    used = demand_of(ledger, leaf, (pod.place for pod in workload.pods.values()))
    over = [account for account in used if borrowed(ledger, account)]
    if not (counted_in := over or [account for account in used if account.measured]):
        return f"The guarantee of {leaf.name} counts nothing that it uses"
    flavors = " and ".join(sorted({account.flavor for account in counted_in}))
    where = f" in {flavors}" if len(ledger.guarantees.flavors(leaf)) > 1 else ""
    return f"{leaf.name} is {'borrowing' if over else 'within its guarantee'}{where}"


def _obstacles(state: Cluster, now_ms: int, workload: Workload, namespace: str | None) -> Document:
    """To its gang, or to the next pod of an elastic set that runs."""
    asks = [ask for ask in asks_of(state, workload.id, now_ms) if not never_fits(state, ask)]
    lacks = [lack for ask in asks for lack in lacks_of(state, ask)][:LISTED]
    holders = holders_of(state, lacks, namespace)
    return {
        "lacks": [lack.document for lack in lacks],
        "holders": holders[:LISTED],
        "moreHolders": len(holders[LISTED:]),
    }
