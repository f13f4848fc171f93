"""What an apply would do now: the guarantees that change, and who is admitted or evicted."""

from collections.abc import Iterator
from typing import Any

from ...events import facts, limits
from ...events.errors import Refused
from ...events.quantities import format_quantity
from ...events.queries import Document
from ...events.requests import encode_requests, read_requests, request_event
from ...projections.cluster.state import Cluster
from ..policy.draft import Draft
from ..queues.caller import Caller
from .lookahead import Lookahead, OutOfTime
from .rehearsal import ask


def preview(
    state: Cluster,
    now_ms: int,
    caller: Caller,
    manifests: list[Any],
    cpu_s: float = limits.LOOKAHEAD_CPU_MS / 1000,
) -> Iterator[Document]:
    """Ever fuller answers, or the refusal that the apply would get. The state is left as it was."""
    event = request_event("config.apply", {"manifests": manifests}, "preview", "rota/api")
    (request,) = read_requests(encode_requests([event]))
    before = _guarantees(state)
    with state.trial():
        answer = ask(Draft(state, now_ms), caller, request.ask)
        if isinstance(answer, facts.Rejected):
            raise Refused(answer.reason, answer.message)
        warnings = list(answer.warnings) if isinstance(answer, facts.ConfigApplied) else []
        changes = list(_changes(before, _guarantees(state)))
        ahead = Lookahead(state, now_ms, cpu_s)
        ahead.passes_checks = False

        def document(complete: bool) -> Document:
            lists: dict[str, list[Any]] = {
                "warnings": warnings,
                "guarantees": changes,
                "admitted": _admitted(ahead.facts),
                "evicted": list(_evicted(ahead.facts)),
            }
            return {
                **{key: items[: limits.PREVIEWED] for key, items in lists.items()},
                "counts": {key: len(items) for key, items in lists.items()},
                "complete": complete,
            }

        yield document(complete=False)
        try:
            ahead.come_to_rest()
        except OutOfTime:
            yield document(complete=False)
        else:
            yield document(complete=True)


def _guarantees(state: Cluster) -> dict[tuple[str, str, str], int]:
    guarantees = state.ledger.guarantees
    return {
        (name, flavor, account.resource): account.guarantee
        for name, queue in state.config.queues.items()
        for flavor in guarantees.flavors(queue)
        for account in guarantees.measured(queue, flavor)
    }


def _changes(
    before: dict[tuple[str, str, str], int], after: dict[tuple[str, str, str], int]
) -> Iterator[Document]:
    for key in sorted(before.keys() | after.keys()):
        queue, flavor, resource = key
        old, new = (
            format_quantity(resource, s[key]) if key in s else None for s in (before, after)
        )
        if old != new:
            yield {"queue": queue, "flavor": flavor, "resource": resource, "from": old, "to": new}


def _admitted(happened: list[facts.Fact]) -> list[Document]:
    admitted: dict[int, Document] = {}
    for fact in happened:
        if isinstance(fact, facts.Admitted):
            blank = {"name": fact.subject, "queue": fact.queue, "pods": 0}
            admitted.setdefault(fact.id, blank)["pods"] += len(fact.pods)
    return list(admitted.values())


def _evicted(happened: list[facts.Fact]) -> Iterator[Document]:
    for fact in happened:
        if isinstance(fact, facts.Preempted):
            why = f"for {fact.claimant} ({fact.rule}): {fact.message}"
            yield {"name": fact.subject, "pods": len(fact.pods), "message": why}
        elif isinstance(fact, facts.Stopping) and fact.cause == "Drained":
            yield {"name": fact.subject, "pods": len(fact.pods), "message": fact.message}
        elif isinstance(fact, facts.Unallotted) and fact.cause != "Preempted":
            yield {"name": fact.subject, "pods": 0, "message": fact.message}
