"""rota dashboard"""

from typing import Annotated
from urllib.parse import urlsplit

import typer

from ...events.bus.connection import open_bus
from ...events.bus.queries import ask_all
from ...events.bus.settings import Connection
from ...events.sign_in import SignInQuery, check_takes_links, credential_of
from ..flags import reading
from ..rendering.terminal import note, show


async def dashboard(
    connection: Connection,
    lasts: Annotated[
        str | None, typer.Option("--for", help="How long the link works: 12h, and at most 7d.")
    ] = None,
) -> None:
    """Print a link that signs you in to the dashboard, with your own rights."""
    check_takes_links(connection)
    with reading("--for"):
        query = SignInQuery.parse(credential_of(connection) | ({"lasts": lasts} if lasts else {}))
    async with open_bus(connection, name="dashboard") as bus:
        (answer,) = await ask_all(bus, query)
    show(answer["link"])
    who = f"{connection.namespace}/{connection.principal}"
    note(f"Whoever opens it is {who}, until {answer['until']}.")
    link = urlsplit(answer["link"])
    if link.hostname == "127.0.0.1":
        note(f"Away from api's machine, first run: ssh -L {link.port}:{link.netloc} THAT_MACHINE")
