"""The ticket in a link: its holder's own NATS credential, sealed so that only api can read it.

api keeps no list of who may do what. It connects to NATS with the credential, and so a ticket has
the rights that NATS gives it, for as long as NATS does.
"""

import asyncio
import socket
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from hashlib import sha256
from secrets import token_hex
from typing import NamedTuple

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from pydantic_core import from_json, to_json

from ....events.bus.connection import open_bus
from ....events.bus.queries import ask
from ....events.bus.settings import Connection
from ....events.clock import wall_clock_ms
from ....events.errors import Refused, RotaError
from ....events.queries import Document, HeadQuery, Who
from ....events.sign_in import SignInQuery, secret_of
from ....events.subjects import AUDITOR
from ....events.times import format_instant

_MOST_WATCHED = 500  # any further link is checked anew with each request
_WATCHED_S = 60
_PATIENCE_S = 10
_AGAIN = "run `rota dashboard` for a new one"


class Ticket(NamedTuple):
    holder: Connection
    expires_ms: int


class Tickets:
    def __init__(self, service: Connection) -> None:
        self._service = service
        # Never the token alone: those who hold it must not be able to read or make a ticket.
        secrets = ["ticket", service.http_token, secret_of(service) or token_hex()]
        self._box = SecretBox(sha256(to_json(secrets)).digest())
        self._accepted: dict[Connection, asyncio.Future[None]] = {}
        self._watches: set[asyncio.Task[None]] = set()

    def link_for(self, who: Who, query: SignInQuery) -> Document:
        """The ticket follows a `#`, so that it reaches no proxy's log."""
        expires_ms = wall_clock_ms() + query.lasts_ms
        credential = [query.nats_user, query.nats_password, query.nats_jwt, query.nats_seed]
        sealed = self._box.encrypt(to_json([who.namespace, who.principal, expires_ms, *credential]))
        ticket = urlsafe_b64encode(sealed).decode().rstrip("=")
        return {"link": f"{self._address()}/#token={ticket}", "until": format_instant(expires_ms)}

    async def honour(self, text: str) -> Ticket:
        """Raises Refused unless it is in time, and NATS still lets its holder ask."""
        ticket = self._unseal(text)
        if ticket.expires_ms <= wall_clock_ms():
            raise Refused("Unauthorized", f"this link has expired: {_AGAIN}")
        if ticket.holder not in self._accepted:
            if len(self._accepted) >= _MOST_WATCHED:  # one holder's many links must bar nobody
                async with _line_of(ticket.holder):
                    return ticket
            self._accepted[ticket.holder] = asyncio.get_running_loop().create_future()
            watch = asyncio.create_task(self._watch(ticket.holder))
            self._watches.add(watch)
            watch.add_done_callback(self._watches.discard)
        await asyncio.shield(self._accepted[ticket.holder])
        return ticket

    async def close(self) -> None:
        for watch in self._watches:
            watch.cancel()
        await asyncio.gather(*self._watches, return_exceptions=True)

    def _address(self) -> str:
        if self._service.http_url:
            return self._service.http_url.rstrip("/")
        host = self._service.http_host
        host = socket.gethostname() if host in ("0.0.0.0", "::") else host
        return f"http://{f'[{host}]' if ':' in host else host}:{self._service.http_port}"

    def _unseal(self, text: str) -> Ticket:
        try:
            opened = self._box.decrypt(urlsafe_b64decode(f"{text}=="))
        except (ValueError, CryptoError):
            raise Refused("Unauthorized", "that is no token or link of this cluster's") from None
        namespace, principal, expires_ms, user, password, jwt, seed = from_json(opened)
        holder = replace(
            self._service,
            url=self._service.address,  # without the service's password
            namespace=namespace,
            principal=principal,
            scope=None,
            role="auditor" if namespace == AUDITOR else None,
            nats_user=user,
            nats_password=password,
            nats_jwt=jwt,
            nats_seed=seed,
        )
        return Ticket(holder, expires_ms)

    async def _watch(self, holder: Connection) -> None:
        """Stay connected for a while, since NATS cuts the line of one who is revoked."""
        accepted = self._accepted[holder]
        try:
            async with _line_of(holder):
                accepted.set_result(None)
                await asyncio.sleep(_WATCHED_S)
        except Refused as refusal:
            if not accepted.done():
                accepted.set_exception(refusal)
        finally:
            del self._accepted[holder]
            accepted.cancel()


@asynccontextmanager
async def _line_of(holder: Connection) -> AsyncIterator[None]:
    """Entered once NATS has let the holder ask."""
    try:
        async with open_bus(holder, name="dashboard") as bus:
            await ask(bus, HeadQuery.what, HeadQuery(), _PATIENCE_S)
            yield
    except Refused:
        raise Refused("Unauthorized", "the credential behind this link has been revoked") from None
    except RotaError:
        raise Refused("Unavailable", "api cannot reach NATS") from None
