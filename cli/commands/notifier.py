"""`rota notifier`."""

from pathlib import Path
from typing import Annotated

import uvloop
from typer import Argument, BadParameter, Option

from ...events.bus.settings import Connection
from ...events.clock import wall_clock_ms
from ...events.errors import RotaError
from ...events.notices import check_recipient
from ...services.notifier.notices import Notice
from ...services.notifier.receivers import senders
from ...services.notifier.service import run
from ...services.notifier.settings import NotifierSettings, read_settings
from ..daemon import until_stopped
from ..flags import reading
from ..rendering.terminal import show


def notifier(
    file: Annotated[Path, Argument(help="Its settings: `smtp`, `webhook` or both.")],
    test: Annotated[
        str | None,
        Option(metavar="USER|ADDRESS", help="Only send a made-up notice. It needs no cluster."),
    ] = None,
    url: Annotated[str | None, Option(help="NATS, with commas between. [ROTA_URL]")] = None,
    credentials: Annotated[
        str | None, Option(help="Of the role notifier. [ROTA_CREDENTIALS]")
    ] = None,
    prefix: Annotated[str | None, Option(help="The subject prefix. [ROTA_PREFIX]")] = None,
    home: Annotated[Path | None, Option(help="Where unsent notices wait. [ROTA_HOME]")] = None,
) -> None:
    """Tell users what becomes of their workloads, by mail or a webhook, until TERM or INT."""
    settings = read_settings(file)
    if test is not None:
        with reading():
            check_recipient(test)
        _try_out(settings, test)
        return
    connection = Connection.resolve(
        service=True, url=url, credentials=credentials, prefix=prefix, home=home
    )
    if connection.role not in (None, "notifier", "service"):
        raise BadParameter(f"these credentials have the role {connection.role}, not notifier")
    uvloop.run(until_stopped("notifier", run(connection, settings)))


def _try_out(settings: NotifierSettings, recipient: str) -> None:
    now_ms, failures = wall_clock_ms(), []
    notice = Notice(
        occasion="ended",
        time_ms=now_ms,
        subject="default/test-of-the-notifier",
        id=0,
        owner=recipient.partition("@")[0],
        to=[recipient],
        queue="default",
        labels={},
        submitted_ms=now_ms,
        phase="Succeeded",
    )
    address = settings.smtp.address_of(recipient) if settings.smtp else ""
    for receiver, send in senders(settings).items():
        try:
            send(notice, address)
            show(f"{receiver} took it" + f", for {address}" * (receiver == "smtp"))
        except RotaError as error:
            failures.append(f"{receiver} did not take it: {error}")
    if failures:
        raise RotaError("\n".join(failures))
