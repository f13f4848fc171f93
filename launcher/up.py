"""A whole cluster on one machine: nats-server, the four services and an agent."""

import asyncio
import fcntl
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ..access.accounts import render_options
from ..access.certificate import CERTIFICATE, KEY, ensure_certificate
from ..access.grants import Grant
from ..access.holders import ACCOUNTS, Access, changing_access
from ..events.bus.connection import open_bus
from ..events.bus.credentials import credentials_json, read_credentials, write_secret
from ..events.bus.queries import ask_all, troubles_of
from ..events.bus.settings import SERVICE_CREDENTIALS, Connection
from ..events.bus.store import StoreProbe
from ..events.bus.streams import ensure_streams
from ..events.errors import Refused, RotaError, TimedOut, Unreachable
from ..events.queries import NodesQuery, ServicesQuery
from ..events.subjects import SUPERUSER, WRITERS
from .addresses import EVERYWHERE, claim_port, split_address, url_of
from .nats_binary import find_nats_server
from .nats_server import LOOPBACK, server_options
from .supervisor import Command, Supervisor, stop_leftovers

SERVICES = (*WRITERS, "api")
_NOTIFIER_CREDENTIALS = "credentials/notifier.json"
_NATS_PORT = 4222
_HTTP_PORT = 7682
_RETRY_S = 0.02
_MENDING_S = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    home: Path
    listen: str | None = None  # an address for other machines to reach, over TLS
    port: int | None = None
    http_port: int | None = None
    http_url: str | None = None
    prefix: str | None = None  # None: as last time
    open: bool = False
    services: bool = True
    agent: bool = True
    notifier: Path | None = None  # its settings


async def run_cluster(plan: Plan, announce: Callable[[Connection], None]) -> None:
    """Until cancelled. `announce` is called once a submit would work."""
    nats: Command = [find_nats_server(), "-c", plan.home / "nats.conf"]
    with sole_use(plan.home):
        await stop_leftovers(plan.home)
        connection = _configure(plan)
        supervisor = Supervisor(plan.home, _environment(plan.home))
        async with supervisor.keeping({"nats": nats}):
            await create_streams(connection)
            async with supervisor.keeping(_commands(plan, connection)):
                await _await_ready(connection, plan)
                supervisor.starting = False
                announce(connection)
                await asyncio.Event().wait()


@contextmanager
def sole_use(home: Path) -> Iterator[None]:
    """The lock is on the folder, so it holds whatever is deleted inside, and dies with us."""
    home.mkdir(parents=True, exist_ok=True)
    folder = os.open(home, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused("Running", f"`rota up` is already running in {home}") from None
        yield
    finally:
        os.close(folder)


def _configure(plan: Plan) -> Connection:
    """Write the server's configuration and the home's credentials; give those of a service."""
    home = plan.home
    host, listen_port = split_address(plan.listen) if plan.listen else (LOOPBACK, None)
    with changing_access(home, fresh=Access()) as access:
        if not access.embedded:
            raise RotaError(
                f"{home} belongs to the NATS cluster at {access.url}: give another home"
            )
        # The same port as last time, so that clients that are still trying find it again.
        usual = (access.url and split_address(access.url)[1]) or _NATS_PORT
        port = claim_port(host, listen_port if plan.port is None else plan.port, usual, "--port")
        http_port = None
        if plan.services:
            http_port = claim_port(LOOPBACK, plan.http_port, _HTTP_PORT, "--http-port")
        public, local = (socket.gethostname(), LOOPBACK) if host in EVERYWHERE else (host, host)
        scheme = "tls" if plan.listen else "nats"
        access.url, access.local_url = url_of(scheme, public, port), url_of(scheme, local, port)
        access.certificate = ensure_certificate(home, [public, local]) if plan.listen else None
        access.prefix = plan.prefix or access.prefix
        if plan.notifier:
            _admit_the_notifier(access, home)

    options = server_options(home / "nats", host, port)
    if plan.listen:
        options["tls"] = {"cert_file": str(home / CERTIFICATE), "key_file": str(home / KEY)}
    if plan.open:
        options["no_auth_user"] = "service"
    write_secret(home / "nats.conf", f"{render_options(options)}include {ACCOUNTS}\n")
    connection = Connection(home=home, **read_credentials(home / SERVICE_CREDENTIALS))
    return replace(
        connection, http_port=http_port, http_token=None if plan.open else connection.http_token
    )


def _admit_the_notifier(access: Access, home: Path) -> None:
    known = (grant for grant in access.grants if grant.role == "notifier")
    grant = next(known, None) or access.add(Grant.new("notifier", "notifier"))
    credentials = access.credentials(grant, home) | {"url": access.local_url}
    write_secret(home / _NOTIFIER_CREDENTIALS, credentials_json(credentials))


def _environment(home: Path) -> dict[str, str]:
    """Variables that point this shell at some other cluster must not lead a child there."""
    settings = ("credentials", *(each.name for each in fields(Connection)))
    steering = {f"ROTA_{name.upper()}" for name in settings}
    kept = {name: value for name, value in os.environ.items() if name not in steering}
    return kept | {"ROTA_HOME": str(home)}


def _commands(plan: Plan, connection: Connection) -> dict[str, Command]:
    if not plan.services:
        return {}
    arguments = {name: ["serve", name] for name in SERVICES}
    arguments["api"] += ["--http-port", str(connection.http_port), *["--open"] * plan.open]
    arguments["api"] += ["--http-url", plan.http_url] if plan.http_url else []
    if plan.agent:
        # An agent that is root runs pods as their owners. Root's own, or anyone's, may be root.
        arguments["agent"] = ["agent", "--run-as", "root" if plan.open else f"*/{SUPERUSER}=root"]
    if plan.notifier:
        credentials = plan.home / _NOTIFIER_CREDENTIALS
        arguments["notifier"] = ["notifier", str(plan.notifier), "--credentials", str(credentials)]
    rota = [sys.executable, "-P", "-m", "rota.cli"]
    return {name: [*rota, *words, "--home", plan.home] for name, words in arguments.items()}


async def create_streams(connection: Connection) -> None:
    while True:
        with suppress(Unreachable):
            async with open_bus(connection, name="up") as bus:
                return await ensure_streams(bus)
        await asyncio.sleep(_RETRY_S)


async def _await_ready(connection: Connection, plan: Plan) -> None:
    """With no deadline: a long log takes long to replay, and a child that dies ends the wait."""
    async with open_bus(connection, name="up", persistent=True) as bus:
        store, said = StoreProbe(bus), None
        while trouble := await store.trouble():
            if trouble != said:
                log.error("not ready: %s", said := trouble)
            await asyncio.sleep(_MENDING_S)
        awaited = {*SERVICES, *["notifier"] * bool(plan.notifier)}
        while plan.services:
            with suppress(Unreachable, TimedOut):
                present = await ask_all(bus, ServicesQuery())
                all_well = {each["service"] for each in present} >= awaited
                all_well &= not troubles_of(present)  # a decider has logged its own
                if all_well and (not plan.agent or await ask_all(bus, NodesQuery())):
                    return
            await asyncio.sleep(_RETRY_S)
