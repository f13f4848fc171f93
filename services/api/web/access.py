"""Who is asking on the HTTP port. What they may then see and do is not decided here."""

from hmac import compare_digest
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.requests import Request

from ....events.errors import Refused
from ....events.queries import Who
from ....events.subjects import AUDITOR
from ...queues.caller import Caller
from .tickets import Ticket, Tickets

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Viewer(NamedTuple):
    who: Who
    ticket: Ticket | None = None  # the cluster's token is nobody's, and reads no output

    @property
    def caller(self) -> Caller:
        return Caller(self.who.namespace, self.who.principal)

    def require_ticket(self) -> Ticket:
        if not self.ticket:
            raise Refused("Forbidden", "that needs a link of your own: run `rota dashboard`")
        return self.ticket


_ANYONE = Viewer(Who(AUDITOR, "dashboard"))


async def identify(request: Request, token: str | None, tickets: Tickets) -> Viewer:
    """Only by a header, never by a cookie: another site cannot make a browser send one."""
    # Or a web page could point its own name at this machine, and read the cluster.
    if token is None and _host_asked_for(request) not in _LOOPBACK_NAMES:
        raise Refused("Forbidden", "a port with no token answers only as localhost")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    given = given.strip() if scheme.lower() == "bearer" else ""
    if not given and token:
        raise Refused("Unauthorized", "send the cluster's HTTP token as `Authorization: Bearer …`")
    if compare_digest(given.encode(), (token or "").encode()):
        return _ANYONE
    try:
        ticket = await tickets.honour(given)
    except Refused:
        if token is None:  # it asks for none, so a wrong one is as good
            return _ANYONE
        raise
    return Viewer(Who(ticket.holder.namespace, ticket.holder.principal), ticket)


def _host_asked_for(request: Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return None
