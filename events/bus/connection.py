"""An open line to a cluster's NATS."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nats.aio.client import Client, RawCredentials
from nats.errors import Error as NatsError

from ..errors import Invalid, Refused, Unreachable
from ..subjects import Subjects
from .cancels import cancellable
from .settings import Connection

if TYPE_CHECKING:
    from nats.js import JetStreamContext

OLDEST_NATS = (2, 10, 23)  # earlier ones can lose a stream in a crash
CERTIFICATE_NAME = "rota"  # a pinned certificate holds at whatever address its server is reached

_RETRY_S = 0.2
_CONNECT_TIMEOUT_S = 3
_PING_S = 2  # three unanswered, and a frozen server is left for another

log = logging.getLogger(__name__)

# The way nats-py starts TLS makes asyncio warn of this, harmlessly, whenever a server hangs up.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received() has" not in str(record.msg))


@dataclass(frozen=True, slots=True)
class Bus:
    nats: Client
    subjects: Subjects
    connection: Connection

    @property
    def jetstream(self) -> "JetStreamContext":
        return self.nats.jetstream()


@asynccontextmanager
async def open_bus(
    connection: Connection, *, name: str, persistent: bool = False
) -> AsyncIterator[Bus]:
    """Connect, and reconnect after any break. `persistent` also waits for the first contact.

    A server that turns the credentials down raises Refused, at the start or whenever it does.
    """
    if not connection.url:
        raise Refused("Forbidden", "a job's credential cannot do that: give it ROTA_CREDENTIALS")
    line = _Line(connection, name, persistent)
    try:
        with cancellable():
            await line.connect()
        async with line.until_closed:
            yield Bus(line.nats, Subjects(connection.prefix), connection)
    except (NatsError, TimeoutError, Unreachable) as error:
        if cause := line.explain(error):
            raise cause from None
        raise
    finally:
        await line.close()


class _Client(Client):
    async def _attempt_reconnect(self) -> None:
        # A polite close waits for the server that has just been given up on: over TLS, for 30 s.
        if writer := getattr(self._transport, "_io_writer", None):
            writer.transport.abort()
        await super()._attempt_reconnect()


class _Line:
    """Turns what nats-py reports through callbacks into errors for the code that uses it."""

    def __init__(self, connection: Connection, name: str, persistent: bool) -> None:
        self.nats = _Client()
        self.until_closed = asyncio.timeout(None)
        self._connection = connection
        self._name = name
        self._persistent = persistent
        self._patience = asyncio.timeout(None)
        self._connected = self._closing = False
        self._failures = 0
        self._trouble: Exception | None = None

    async def connect(self) -> None:
        connection = self._connection
        tls = _tls_context(connection)
        try:
            async with self._patience:
                await self.nats.connect(
                    connection.servers,
                    name=self._name,
                    user=connection.nats_user,
                    password=connection.nats_password,
                    user_credentials=_nats_creds(connection),
                    tls=tls,
                    tls_hostname=CERTIFICATE_NAME if connection.tls_pinned else None,
                    # Readers of the log may listen to the services' `_INBOX`, so these use another.
                    inbox_prefix="_SERVICE" if connection.role == "service" else "_INBOX",
                    connect_timeout=_CONNECT_TIMEOUT_S,
                    reconnect_time_wait=_RETRY_S,  # type: ignore[arg-type]  # fractions do work
                    max_reconnect_attempts=-1,
                    ping_interval=_PING_S,
                    error_cb=self._on_error,
                    reconnected_cb=self._on_reconnect,
                    closed_cb=self._on_close,
                )
        except (NatsError, ValueError) as error:
            raise Invalid(f"{connection.address!r} is not a NATS URL: {error}") from None
        self._connected, self._trouble = True, None
        version = self.nats.connected_server_version
        if (found := (version.major, version.minor, version.patch)) < OLDEST_NATS:
            log.warning(
                "nats-server %d.%d.%d can lose acknowledged events: upgrade to %d.%d.%d or later",
                *found,
                *OLDEST_NATS,
            )

    async def close(self) -> None:
        self._closing = True
        # If nats-py was closing too and gave up, it passes its own cancellation on to this task.
        with cancellable(), suppress(NatsError, OSError, asyncio.CancelledError):
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                await self.nats.close()

    def explain(self, error: Exception) -> Exception | None:
        """The cause behind an error that says only that no answer came."""
        trouble, address = self._trouble or error, self._connection.address
        if _is_unauthorized(trouble):
            return Refused(
                "Unauthorized",
                f"the cluster at {address} does not accept these credentials: "
                "they are missing, wrong or revoked",
            )
        if "permissions violation" in str(trouble):
            return Refused("Forbidden", f"these credentials do not allow that: {_words(trouble)}")
        if self._patience.expired() or self.until_closed.expired():
            return Unreachable(f"cannot reach the cluster at {address}: {_words(trouble)}")
        return None

    async def _on_error(self, error: Exception) -> None:
        if self._persistent and str(error) != str(self._trouble):
            log.warning("NATS at %s: %s", self._connection.address, _words(error))
        self._trouble = error
        self._failures += 1
        tried_all = self._failures >= len(self._connection.servers)
        if _is_unauthorized(error) or (tried_all and not self._persistent and not self._connected):
            self._interrupt()

    async def _on_reconnect(self) -> None:
        self._trouble = None
        log.info("NATS at %s is back", self._connection.address)

    async def _on_close(self) -> None:
        self._trouble = self.nats.last_error
        self._interrupt()

    def _interrupt(self) -> None:
        deadline = self.until_closed if self._connected else self._patience
        if not self._closing and not deadline.expired():
            deadline.reschedule(0)


def _nats_creds(connection: Connection) -> RawCredentials | None:
    if not (connection.nats_jwt and connection.nats_seed):
        return None
    jwt, seed = connection.nats_jwt, connection.nats_seed
    return RawCredentials(f"BEGIN NATS USER JWT\n{jwt}\nBEGIN USER NKEY SEED\n{seed}\n")


def _tls_context(connection: Connection) -> ssl.SSLContext | None:
    files = (connection.tls_ca, connection.tls_cert, connection.tls_key)
    if not connection.tls_pinned and not any(files):
        return None
    try:
        context = ssl.create_default_context(cafile=connection.tls_ca, cadata=connection.tls_pinned)
        if connection.tls_cert:
            context.load_cert_chain(connection.tls_cert, connection.tls_key)
    except OSError as error:
        place = ", ".join(str(file) for file in files if file) or "the credentials"
        raise Invalid(f"cannot load TLS certificates from {place}: {error.strerror}") from None
    return context


def _is_unauthorized(error: Exception) -> bool:
    """Core NATS has no codes: its protocol defines each -ERR by these very words."""
    text = str(error).lower()
    return "authorization" in text or "authentication" in text.replace("authentication timeout", "")


def _words(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there"
    if isinstance(error, TimeoutError):
        return "no answer"
    return str(error).removeprefix("nats: ") or type(error).__name__
