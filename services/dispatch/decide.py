"""What a dispatcher does next. Three rules keep a workload from running in two places at once:

1. A copy runs only under a lease, and only the copy that the hub has admitted on gets one.
2. A lease counts from a reading of its worker's clock, taken *before* a read of the hub that
   showed the attempt running. So none outlasts the hub's order to stop by more than its length.
3. The hub begins no further attempt until it is told that this one is over. It is told so when the
   copy has ended, or when more than a lease has passed since it was seen stopping.

They hold for any number of dispatchers, and nothing here is needed after a restart.
"""

from collections.abc import Iterator
from math import inf

from ...events.times import format_duration
from .books import Books, Case, Refusal
from .records import Choice, Copy, Ending, Original, Ticket
from .steps import (
    Choose,
    Decline,
    Finish,
    GiveUp,
    Lease,
    Offer,
    Permit,
    Seek,
    SetLimit,
    Start,
    Step,
    Withdraw,
)

LEASES_TO_WAIT = 1.25  # the quarter is for slow clocks, and a busy keeper


def decide(books: Books, now_s: float, sweep: bool = False) -> list[Step]:
    """For the cases that have changed, or for all. A step that has had no effect is repeated."""
    due: list[Step] = []
    ids, books.changed = sorted(books.cases if sweep else books.changed), set()
    for id in ids:
        case, tried_s = books.cases[id], {}
        for step in _steps(books, case, now_s):
            tried_s[step] = case.tried_s.get(step, -inf)
            if now_s - tried_s[step] >= books.timing.patience_s / 2:
                tried_s[step] = now_s
                due.append(step)
        case.tried_s = tried_s
        if not (case.original or case.copies):
            del books.cases[id]
    return due


def _steps(books: Books, case: Case, now_s: float) -> Iterator[Step]:
    original = case.original
    for copy in list(case.copies.values()):
        if _is_wanted(copy, original) or not _is_known_to_the_hub(books, case, copy):
            continue
        if copy.ending:
            books.forget(case, copy.place)
        elif copy.stage != "stopping":
            yield Withdraw(copy)
    if original and original.stage == "unplaced":
        yield from _place(books, case, original, now_s)
    elif original and original.stage != "chosen":
        yield from _follow(books, case, original, now_s)


def _is_wanted(copy: Copy, original: Original | None) -> bool:
    if not original or original.ticket != copy.ticket:
        return False
    if original.stage == "unplaced":
        return True
    return original.choice is not None and original.choice.place == copy.place


def _is_known_to_the_hub(books: Books, case: Case, copy: Copy) -> bool:
    """Another dispatcher may have made it, for an allotment that this one has yet to read."""
    is_current = case.original is not None and case.original.ticket == copy.ticket
    return is_current or case.seen_s[copy.place] < books.hub_read_s


def _place(books: Books, case: Case, original: Original, now_s: float) -> Iterator[Step]:
    """The first copy that has room is chosen. One worker is asked first, and then the others."""
    if case.obstacle:
        yield Decline(original, "reject", case.obstacle)
        return
    timing, ticket = books.timing, original.ticket
    in_touch = [
        name for name, each in books.workers.items() if now_s - each.heard_s < timing.patience_s
    ]
    copies = _live_copies(books, case, ticket, now_s)
    for copy in copies:
        if copy.stage in ("has room", "admitted") and copy.place.worker in in_touch:
            yield Choose(original, Choice(copy.place, timing.lease_ms))
            return
    refusals = {
        name: refusal
        for name, refusal in case.refusals.items()
        if not refusal.may_pass or now_s - refusal.at_s < timing.lease_ms / 1000
    }
    if not copies and refusals.keys() >= books.workers.keys():
        may_pass = any(refusal.may_pass for refusal in refusals.values())
        message = "; ".join(f"{name}: {refusals[name].message}" for name in books.workers)
        yield Decline(original, "retry" if may_pass else "reject", message)
        return
    willing = [name for name in in_touch if name not in refusals]
    if willing and now_s - case.since_s < timing.head_start_ms / 1000:
        willing = [] if copies else [willing[ticket.id % len(willing)]]
    offered = {copy.place.worker for copy in copies}
    yield from (Offer(name, ticket) for name in willing if name not in offered)
    if now_s - case.since_s > timing.head_start_ms / 1000 + timing.beat_s:
        reasons = {name: None if name in in_touch else "out of touch" for name in books.workers}
        reasons |= {name: refusal.message for name, refusal in refusals.items()}
        yield from _tell_why(case, original, copies, reasons)


def _tell_why(
    case: Case, original: Original, copies: list[Copy], reasons: dict[str, str | None]
) -> Iterator[Step]:
    """Once for each change, or two dispatchers that see it differently would fill the log."""
    for copy in copies:
        reasons[copy.place.worker] = reasons[copy.place.worker] or copy.reason
        yield Seek(copy.place)  # a reason can change without a fact
    message = "; ".join(f"{name}: {reason or 'offered'}" for name, reason in reasons.items())
    if message != case.told:
        case.told = message
        yield Decline(original, "pending", message)


def _live_copies(books: Books, case: Case, ticket: Ticket, now_s: float) -> list[Copy]:
    """One that has ended unchosen, as by a check of its worker's own, counts as a refusal."""
    own = [copy for copy in case.copies.values() if copy.ticket == ticket]
    for copy in own:
        if copy.ending:
            case.refusals[copy.place.worker] = Refusal(copy.ending.message, True, now_s)
            books.forget(case, copy.place)
    return [copy for copy in own if not copy.ending]


def _follow(books: Books, case: Case, original: Original, now_s: float) -> Iterator[Step]:
    if not (choice := original.choice):
        yield Finish(original, Ending(None, "its check was answered by no dispatcher"))
        return
    name, copy = choice.place.worker, case.copies.get(choice.place)
    if copy and copy.ticket != original.ticket:
        copy, case.is_missing = None, True
    if copy and copy.ending:
        yield Finish(original, copy.ending)
        return
    if not (copy or case.is_missing) and name in books.workers:
        books.seek(original.ticket.id, choice.place)
        yield Seek(choice.place)
    if original.stage == "stopping":
        if now_s - case.since_s > LEASES_TO_WAIT * choice.lease_ms / 1000:
            yield Finish(original, Ending(None, f"its lease on {name} has run out"))
        elif copy and copy.stage != "stopping":
            yield Withdraw(copy)
    elif case.is_missing:
        yield GiveUp(original, f"the cluster {name} has no record of it")
    elif _is_lost(books, name):
        silence = format_duration(books.timing.lost_after_ms)
        yield GiveUp(original, f"the cluster {name} was silent for {silence}")
    elif not original.has_started:
        # An admission can still lose a race with the hub's queue manager, until that has seen it.
        yield Start(original)
    elif copy:
        yield from _keep_running(books, original, choice, copy)


def _keep_running(books: Books, original: Original, choice: Choice, copy: Copy) -> Iterator[Step]:
    if (clock_ms := books.workers[copy.place.worker].clock_ms) is None:
        return
    yield Lease(copy.place, clock_ms + choice.lease_ms)
    if copy.stage == "has room":
        yield Permit(copy)
    elif copy.stage == "admitted" and original.time_limit not in (None, copy.time_limit):
        yield SetLimit(copy, original.time_limit or "")


def _is_lost(books: Books, name: str) -> bool:
    """Only silence while the hub was heard counts, or a deaf dispatcher would give up on all."""
    heard_s = books.workers[name].heard_s if name in books.workers else -inf
    silent_s = books.hub_read_s - max(heard_s, books.in_touch_since_s)
    return silent_s > books.timing.lost_after_ms / 1000
