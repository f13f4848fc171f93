"""rota dashboard"""

from typing import Annotated
from urllib.parse import unquote, urlsplit

import typer

from ...events.bus.connection import open_bus
from ...events.bus.queries import ask_all
from ...events.bus.settings import Connection
from ...events.errors import Refused
from ...events.sign_in import SignInQuery
from ..flags import reading
from ..rendering.terminal import note, show


async def dashboard(
    connection: Connection,
    lasts: Annotated[
        str | None, typer.Option("--for", help="How long the link works: 12h, and at most 7d.")
    ] = None,
) -> None:
    """Print a link that signs you in to the dashboard, with your own rights."""
    with reading("--for"):
        query = SignInQuery.parse(_credential(connection) | ({"lasts": lasts} if lasts else {}))
    async with open_bus(connection, name="dashboard") as bus:
        (answer,) = await ask_all(bus, query)
    show(answer["link"])
    who = f"{connection.namespace}/{connection.principal}"
    note(f"Whoever opens it is {who}, until {answer['until']}.")
    link = urlsplit(answer["link"])
    if link.hostname == "127.0.0.1":
        note(f"Away from api's machine, first run: ssh -L {link.port}:{link.netloc} THAT_MACHINE")


def _credential(connection: Connection) -> dict[str, str | None]:
    url = urlsplit(connection.servers[0])
    password = connection.nats_password or (url.password and unquote(url.password))
    if connection.tls_cert and not (password or connection.nats_seed):
        raise Refused("Forbidden", "a link needs a password or a .creds file, not a certificate")
    return {
        "natsUser": connection.nats_user or (url.username and unquote(url.username)),
        "natsPassword": password,
        "natsJwt": connection.nats_jwt,
        "natsSeed": connection.nats_seed,
    }
