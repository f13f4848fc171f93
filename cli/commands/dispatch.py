"""`rota dispatch`."""

from pathlib import Path
from typing import Annotated

import uvloop
from typer import Argument, Option

from ...events.bus.settings import Connection
from ...services.dispatch.service import run
from ...services.dispatch.settings import check_admin, read_settings
from ..daemon import until_stopped


def dispatch(
    file: Annotated[Path, Argument(help="Its settings: a `check`, and the `clusters`.")],
    url: Annotated[str | None, Option(help="The hub's NATS. [ROTA_URL]")] = None,
    credentials: Annotated[
        str | None, Option(help="An admin's, of the hub. [ROTA_CREDENTIALS]")
    ] = None,
    prefix: Annotated[str | None, Option(help="The hub's subject prefix. [ROTA_PREFIX]")] = None,
    home: Annotated[Path | None, Option(help="The hub's, if it runs here. [ROTA_HOME]")] = None,
) -> None:
    """Have other clusters run what waits for a check of this one, until TERM or INT."""
    settings = read_settings(file)
    hub = Connection.resolve(url=url, credentials=credentials, prefix=prefix, home=home)
    uvloop.run(until_stopped("dispatch", run(check_admin(hub), settings)))
