"""Asking for a link to the dashboard."""

from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from .bus.settings import Connection
from .errors import Invalid, Refused
from .queries import Query
from .times import format_duration
from .values import PositiveDuration

_USUAL_MS = 12 * 3_600_000
_LONGEST_MS = 7 * 86_400_000


def _link_time(duration_ms: int) -> int:
    if duration_ms > _LONGEST_MS:
        raise Invalid(f"a link lasts at most {format_duration(_LONGEST_MS)}")
    return duration_ms


Secret = Annotated[str, Field(max_length=8_192)]


class SignInQuery(Query):
    """One item: a `link` to the dashboard, which works `until` a time.

    It takes the asker's own NATS credential, with which api will connect on the link's behalf.
    """

    what = "sign-in"
    lasts_ms: Annotated[PositiveDuration, AfterValidator(_link_time)] = _USUAL_MS
    nats_user: Secret | None = None
    nats_password: Secret | None = None
    nats_jwt: Secret | None = None
    nats_seed: Secret | None = None


def secret_of(connection: Connection) -> str | None:
    """The password or seed by which NATS knows it, if it has one."""
    in_url = urlsplit(connection.servers[0]).password
    return connection.nats_seed or connection.nats_password or (in_url and unquote(in_url))


def credential_of(connection: Connection) -> dict[str, str | None]:
    """As the query takes it."""
    if connection.nats_seed:
        return {"natsJwt": connection.nats_jwt, "natsSeed": connection.nats_seed}
    in_url = urlsplit(connection.servers[0]).username
    user = connection.nats_user or (in_url and unquote(in_url))
    return {"natsUser": user, "natsPassword": secret_of(connection)}


def check_takes_links(connection: Connection) -> None:
    """Where NATS goes by certificates, api could show only its own, and revoking would not tell."""
    if connection.tls_cert and not secret_of(connection):
        raise Refused("Forbidden", "a link needs a password or a .creds file, not a certificate")
