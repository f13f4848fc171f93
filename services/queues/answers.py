"""Every request is answered by a fact, and takes effect at most once."""

from typing import assert_never

from ...events import requests
from ...events.errors import Refused
from ...events.facts import Asker, Fact, Ignored, Rejected
from ...events.repeats import differ
from ...events.workloads import Workload
from ...projections.cluster.fold import earlier_answer
from ..policy.draft import Draft
from . import changes, configure, reports
from .caller import Caller, Unchanged
from .cancel_all import cancel_all
from .checks import answer_check
from .effort import Crowded, Effort
from .endings import settle
from .secrets import Vault
from .submit import submit

MESSAGE_LENGTH = 2_000
_NOT_ALONE = Refused("TooLarge", "a cancel-all must be alone in its message")


def answer(draft: Draft, vault: Vault, message: requests.RequestMessage) -> int:
    """Returns the steps of `Effort` that it took, or raises `Unfinished`."""
    caller, effort = Caller(message.namespace, message.principal), Effort()
    who = f"{message.namespace}/{message.principal}"
    for request in message.requests:
        asker = Asker(who, request.id, request.traceparent, request.source, request.digest)
        is_crowded = isinstance(request.ask, requests.CancelAll) and len(message.requests) > 1
        ask = _NOT_ALONE if is_crowded else request.ask
        facts = _facts_for(draft, vault, effort, caller, asker, ask)
        facts[0].asker = asker
        for fact in facts:
            draft.add(fact)
        # The next request must find a finished workload ended, and its name free.
        id = getattr(facts[0], "id", None)
        if id in draft.state.agenda.unsettled:
            settle(draft, draft.state.workloads[id])
    return effort.steps


def _facts_for(
    draft: Draft,
    vault: Vault,
    effort: Effort,
    caller: Caller,
    asker: Asker,
    ask: requests.Ask | Refused,
) -> list[Fact]:
    if earlier := earlier_answer(draft.state, asker):
        subject, digest = earlier
        if differ(digest, asker.digest):
            about = f", about {subject}" if subject else ""
            message = f"the id {asker.request_id!r} was used before for another request{about}"
            return [Rejected(reason="Conflict", message=message)]
        return [Ignored(subject=subject, reason="Duplicate", message="this id was answered before")]
    if isinstance(ask, Refused):
        return [_rejected(ask)]
    try:
        return _grant(draft, vault, effort, caller, ask)
    except Unchanged as no_change:
        naming = caller.as_admin() if caller.is_check else caller
        subject = naming.subject_of(ask) if isinstance(ask, requests.Target) else ""
        return [Ignored(subject=subject, reason=no_change.reason, message=no_change.message)]
    except Refused as refusal:
        return [_rejected(refusal)]


def _rejected(refusal: Refused) -> Rejected:
    crowded = refusal.by if isinstance(refusal, Crowded) else None
    return Rejected(
        reason=refusal.reason, message=refusal.message[:MESSAGE_LENGTH], crowded=crowded
    )


def _grant(
    draft: Draft, vault: Vault, effort: Effort, caller: Caller, ask: requests.Ask
) -> list[Fact]:
    """Each of these checks all first and folds nothing, so a refusal leaves no trace."""
    if caller.is_check and not isinstance(ask, requests.CheckAnswer):
        raise Refused("Forbidden", "the credential of a check can only answer that check")
    match ask:
        case Workload():
            return [submit(draft.state, draft.now_ms, vault, effort, caller, ask)]
        case requests.Finish():
            return reports.finish(draft, caller, ask)
        case requests.Start():
            return [reports.start(draft.state, caller, ask)]
        case requests.CheckAnswer():
            return answer_check(draft, caller, ask)
        case requests.Update():
            return [changes.update(draft, effort, caller, ask)]
        case requests.Cancel():
            return [changes.cancel(draft, effort, caller, ask)]
        case requests.CancelAll():
            return cancel_all(draft, effort, caller, ask)
        case requests.Requeue():
            return [changes.requeue(draft, effort, caller, ask)]
        case requests.Apply():
            return [configure.apply(draft.state, caller, ask, effort, draft.now_ms)]
        case requests.Delete():
            return [configure.delete(draft.state, caller, ask, effort, draft.now_ms)]
        case _:
            assert_never(ask)
