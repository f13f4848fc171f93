"""Between the clusters' documents and the dispatcher's records."""

import re
from contextlib import suppress
from typing import Any

from ...events import limits
from ...events.errors import Invalid
from ...events.queries import Document
from ...events.times import format_duration, parse_duration
from .records import Choice, Copy, Ending, Original, Place, Ticket

CHECK_LABEL = "rota/dispatcher"
_TICKET_LABEL = "rota/original"
_TICKET = re.compile(r"(\d{1,18}) allotment (\d{1,18}) of (\S+)")
_CHOICE = re.compile(r"on (\S+) as workload (\d{1,18}), by leases of (\w+)")
_TIMED_OUT = 124  # as timeout(1) exits


def write_choice(choice: Choice) -> str:
    worker, id = choice.place
    return f"on {worker} as workload {id}, by leases of {format_duration(choice.lease_ms)}"


def read_choice(message: str | None) -> Choice | None:
    """Whoever may answer the check may do so with any words."""
    with suppress(Invalid):
        if found := _CHOICE.fullmatch(message or ""):
            return Choice(Place(found[1], int(found[2])), parse_duration(found[3]))
    return None


def write_copy(check: str, ticket: Ticket, queue: str, workload: Document) -> Document:
    """Its name is the same whoever offers it, so a worker has one live copy for a ticket."""
    ending = f"-{check}-{ticket.id}-{ticket.allotment}"
    labels = {
        CHECK_LABEL: check,
        _TICKET_LABEL: f"{ticket.id} allotment {ticket.allotment} of {ticket.since}",
    }
    return workload | {
        "name": workload["name"][: limits.NAME_LENGTH - len(ending)] + ending,
        "queue": queue,
        "labels": workload.get("labels", {}) | labels,
    }


def read_original(check: str, status: Document) -> Original | None:
    """None while it waits for another check too, or workers would hold room in vain."""
    allotment, own = status["allotment"], _own_check(check, status)
    if not own or not _has_passed_the_others(check, status):
        return None
    ticket = Ticket(status["id"], allotment["number"], allotment["since"], user_of(status))
    subject = f"{status['namespace']}/{status['name']}"
    if own["answer"] != "ready":
        return Original(ticket, subject, "unplaced")
    choice = read_choice(own["message"])
    if status["phase"] == "Pending":
        return Original(ticket, subject, "chosen", choice=choice)
    return Original(
        ticket,
        subject,
        "running" if status["phase"] == "Running" else "stopping",
        status["attempt"],
        choice,
        allotment["started"],
        status["timeLimit"],
    )


def read_copy(check: str, worker: str, status: Document) -> Copy | None:
    labels = status["labels"]
    found = _TICKET.fullmatch(labels.get(_TICKET_LABEL, ""))
    if not found or labels.get(CHECK_LABEL) != check:
        return None
    ticket = Ticket(int(found[1]), int(found[2]), found[3], user_of(status))
    who = Place(worker, status["id"]), ticket, f"{status['namespace']}/{status['name']}"
    match status["phase"]:
        case "Pending":
            own = _own_check(check, status)
            if own and own["answer"] != "ready" and _has_passed_the_others(check, status):
                return Copy(*who, "has room", status["allotment"]["number"])
            return Copy(*who, "waiting", reason=status["reason"])
        case "Running":
            return Copy(*who, "admitted", time_limit=status["timeLimit"])
        case "Stopping":
            return Copy(*who, "stopping")
    if status["podCount"]:  # it was withdrawn just as it was admitted, and they may have started
        return Copy(*who, "stopping")
    return Copy(*who, "ended", ending=_ending(worker, status))


def _ending(worker: str, status: Document) -> Ending:
    own_doing = {None: 0, "Error": status["exitCode"] or 1, "TimeLimit": _TIMED_OUT}
    message = f"on {worker}: {status['message'] or status['phase'].lower()}"
    return Ending(own_doing.get(status["reason"]), message, status["used"])


def _checks(status: Document) -> list[dict[str, Any]]:
    return status["allotment"]["checks"] if status.get("allotment") else []


def _own_check(check: str, status: Document) -> dict[str, Any] | None:
    return next((each for each in _checks(status) if each["name"] == check), None)


def _has_passed_the_others(check: str, status: Document) -> bool:
    return all(each["answer"] == "ready" for each in _checks(status) if each["name"] != check)


def user_of(status: Document) -> str:
    return f"{status['namespace']}/{status['owner']}"
