"""rota serve"""

import asyncio
import socket
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from ...events.bus.connection import open_bus
from ...events.bus.settings import Connection
from ...events.errors import RotaError
from ...events.subjects import WRITERS
from ...launcher.nats_server import LOOPBACK
from ...services.runtime.serve import serve as serve_one
from ..daemon import until_stopped

_NAMES = (*WRITERS, "api")


def serve(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=", ".join(_NAMES))],
    url: Annotated[str | None, typer.Option(help="NATS, with commas between. [ROTA_URL]")] = None,
    credentials: Annotated[
        str | None, typer.Option(help="Of the role service. [ROTA_CREDENTIALS]")
    ] = None,
    prefix: Annotated[str | None, typer.Option(help="The subject prefix. [ROTA_PREFIX]")] = None,
    home: Annotated[
        Path | None, typer.Option(help="Where snapshots and history go. [ROTA_HOME]")
    ] = None,
    replicas: Annotated[
        int | None, typer.Option(help="Of streams that it has to create. [ROTA_REPLICAS]")
    ] = None,
    http_host: Annotated[str | None, typer.Option(help="For api. [ROTA_HTTP_HOST]")] = None,
    http_port: Annotated[
        int | None, typer.Option(help="For api, which has none without. [ROTA_HTTP_PORT]")
    ] = None,
    http_url: Annotated[
        str | None, typer.Option(help="Where users reach that port, for links. [ROTA_HTTP_URL]")
    ] = None,
    open: Annotated[bool, typer.Option("--open", help="Ask for no token on HTTP.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Run nothing; exit 0 if they run on this host.")
    ] = False,
) -> None:
    """Run services until TERM or INT. A second instance of one, anywhere, is its standby."""
    if unknown := [name for name in names if name not in _NAMES]:
        raise typer.BadParameter(f"{unknown[0]!r} is not one of {', '.join(_NAMES)}")
    connection = Connection.resolve(
        service=True,
        url=url,
        credentials=credentials,
        prefix=prefix,
        home=home,
        replicas=replicas,
        http_host=http_host,
        http_port=http_port,
        http_url=http_url,
    )
    if connection.role not in (None, "service"):
        raise typer.BadParameter(f"these credentials have the role {connection.role}, not service")
    if check:
        asyncio.run(_check(names, connection))
        return
    if open:
        if connection.http_host != LOOPBACK:
            raise typer.BadParameter(f"--open is for {LOOPBACK} only")
        connection = replace(connection, http_token=None)
    elif "api" in names and connection.http_port is not None and not connection.http_token:
        raise typer.BadParameter("the HTTP port needs a token: set ROTA_HTTP_TOKEN")
    uvloop.run(until_stopped("+".join(names), _serve_all(list(dict.fromkeys(names)), connection)))


async def _serve_all(names: list[str], connection: Connection) -> None:
    async with asyncio.TaskGroup() as services:
        for name in names:
            services.create_task(serve_one(name, connection))


async def _check(names: list[str], connection: Connection) -> None:
    from ...services.api.roll_call import call_the_roll  # late, or every start would pay for it

    async with open_bus(connection, name="check") as bus:
        instances = await call_the_roll(bus)
    here = {each["service"] for each in instances if each["host"] == socket.gethostname()}
    if absent := [name for name in names if name not in here]:
        raise RotaError(f"no {absent[0]} on this host answers")
