"""A notice as a mail, and as a webhook's JSON.

The headline is made of names and numbers alone, so no header and no chat message holds free text.
"""

from email.message import EmailMessage
from email.utils import formatdate

from ...events.queries import Document
from ...events.times import format_duration, format_instant
from .notices import PERCENT_OF_LIMIT, Notice

_NODES_LISTED = 20
_VERBS = {"Succeeded": "succeeded", "Failed": "failed", "Cancelled": "was cancelled"}


def headline(notice: Notice) -> str:
    what = f"an array of {notice.array_size}, id" if notice.array_size else "id"
    return f"{notice.subject} ({what} {notice.id}) {_what_happened(notice)}"


def _what_happened(notice: Notice) -> str:
    if notice.occasion == "started":
        return "started"
    if percent := PERCENT_OF_LIMIT.get(notice.occasion):
        return f"has used {percent}% of its time limit"
    verb = _VERBS[notice.phase] if notice.phase else "was requeued"
    if notice.exit_code:
        return f"{verb} with exit code {notice.exit_code}"
    return verb if notice.reason in (None, notice.phase) else f"{verb} ({notice.reason})"


def as_mail(notice: Notice, sender: str, address: str) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"] = sender, address
    mail["Subject"] = f"[rota] {headline(notice)}"
    mail["Date"] = formatdate(notice.time_ms / 1000, usegmt=True)
    mail["Message-ID"] = f"<rota.{notice.key}@{sender.partition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"  # so that nobody's absence notice answers it
    lines = [f"{title + ':':12}{_one_line(value)}" for title, value in _details(notice) if value]
    body = [f"{headline(notice)}.", "", *lines, "", f"For more: rota explain {notice.subject}"]
    mail.set_content("\n".join(body), cte="quoted-printable")
    return mail


def _details(notice: Notice) -> list[tuple[str, object]]:
    nodes, began_ms = notice.nodes or [], notice.admitted_ms
    more = [f"and {len(nodes) - _NODES_LISTED} more"] * (len(nodes) > _NODES_LISTED)
    details: list[tuple[str, object]] = [
        ("Why", notice.message),
        ("Owner", notice.owner),
        ("Queue", notice.queue),
        ("Attempt", notice.attempt),
        ("Nodes", ", ".join(nodes[:_NODES_LISTED] + more)),
        ("Submitted", format_instant(notice.submitted_ms)),
        ("Admitted", began_ms and format_instant(began_ms)),
    ]
    if began_ms and notice.occasion != "started":
        details.append(("Ran for", format_duration(max(0, notice.time_ms - began_ms))))
    if notice.ends_ms and not (notice.phase or notice.reason):
        details.append(("Limit ends", format_instant(notice.ends_ms)))
    return details


def _one_line(value: object) -> str:
    """So that a frontend's message cannot pass for a line of rota's."""
    return "".join(c if c.isprintable() else " " for c in str(value))


def as_document(notice: Notice) -> Document:
    """It lacks the addresses that the owner gave, which only `smtp.allow` bounds."""
    namespace, _, name = notice.subject.partition("/")
    return {
        "noticeId": notice.key,
        "occasion": notice.occasion,
        "time": format_instant(notice.time_ms),
        "text": headline(notice),
        "namespace": namespace,
        "name": name,
        "id": notice.id,
        "owner": notice.owner,
        "queue": notice.queue,
        "labels": notice.labels,
        "arraySize": notice.array_size,
        "attempt": notice.attempt,
        "nodes": notice.nodes,
        "phase": notice.phase,
        "reason": notice.reason,
        "message": notice.message,
        "exitCode": notice.exit_code,
    }
