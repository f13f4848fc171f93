"""`workload.check`, and a check's silence: what an answer does to an allotment."""

from ...events import requests
from ...events.errors import Refused
from ...events.facts import Checked, Fact
from ...events.models import suggestion
from ...events.subjects import check_namespace
from ...events.times import format_duration
from ...projections.cluster.checks import concerned_checks
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Allotment, Array, Workload
from ..policy.draft import Draft
from .caller import Caller, Unchanged
from .endings import backoff_ms, end, end_at_deadline
from .stops import unallot


def answer_check(draft: Draft, caller: Caller, ask: requests.CheckAnswer) -> list[Fact]:
    workload, allotment = _asked_of(draft.state, caller, ask)
    check = next(check for check in allotment.checks if check.name == ask.check)
    if check.answer == "ready":
        raise Unchanged("NoChange", f"{ask.check} has been answered ready already")
    if (ask.answer, ask.message) == (check.answer, check.message):
        raise Unchanged("NoChange", f"{ask.check} is like that already")
    checked = Checked(
        subject=workload.subject,
        id=workload.id,
        allotment=allotment.number,
        check=ask.check,
        answer=ask.answer,
        message=ask.message,
    )
    return [checked, *_sequel(draft, workload, checked, ask.after_ms)]


def time_out_checks(draft: Draft) -> None:
    state = draft.state
    for id in state.agenda.check_timers.due(draft.now_ms):
        workload = state.workloads[id]
        if draft.is_full:
            break
        if workload.is_too_late(draft.now_ms):
            draft.add(end_at_deadline(state, workload))
            continue
        allotment, leaf = workload.open_allotment, state.config.leaf(workload.leaf or "")
        assert allotment and leaf
        silent = min(allotment.awaited, key=lambda check: check.deadline_ms)
        checked = Checked(
            subject=workload.subject,
            id=id,
            allotment=allotment.number,
            check=silent.name,
            answer=next(check.when_silent for check in leaf.checks if check.name == silent.name),
            message=f"no answer in {format_duration(silent.deadline_ms - allotment.since_ms)}",
            silent=True,
        )
        for fact in [checked, *_sequel(draft, workload, checked, None)]:
            draft.add(fact)


def _asked_of(
    state: Cluster, caller: Caller, ask: requests.CheckAnswer
) -> tuple[Workload, Allotment]:
    if not (caller.is_admin or caller.namespace == check_namespace(ask.check)):
        raise Refused("Forbidden", f"only an admin or the check {ask.check} itself may answer it")
    # As it was given, or a check could learn the name of any workload from its id.
    found, name = caller.as_admin().find(state, ask), caller.as_admin().subject_of(ask)
    if isinstance(found, Array):
        raise Refused("Malformed", f"{name} is an array; answer for each of its workloads")
    allotment = found.open_allotment if isinstance(found, Workload) and not found.stop else None
    if not (isinstance(found, Workload) and allotment):
        raise Unchanged("Late", f"{name} waits for no check now")
    if ask.allotment not in (None, allotment.number):
        at = f"is at allotment {allotment.number}, not {ask.allotment}"
        raise Unchanged("Late", f"{name} {at}")
    if ask.check not in (names := concerned_checks(state, found)):
        hint = suggestion(ask.check, names)
        raise Refused("NotFound", f"{name} has no check {ask.check!r}{hint}")
    return found, allotment


def _sequel(draft: Draft, workload: Workload, fact: Checked, after_ms: int | None) -> list[Fact]:
    """Nothing follows `ready` here: the scheduler admits once all checks are."""
    verb = "timed out" if fact.silent else f"said {fact.answer}"
    message = f"the check {fact.check} {verb}" + (f": {fact.message}" if fact.message else "")
    if fact.answer == "reject":
        return [end(draft.state, workload, "Failed", "Rejected", message)]
    if fact.answer != "retry":
        return []
    assert workload.allotment
    pause_ms = backoff_ms(workload.allotment.retries) if after_ms is None else after_ms
    return [unallot(workload, "Checks", message, draft.now_ms + pause_ms if pause_ms else None)]
