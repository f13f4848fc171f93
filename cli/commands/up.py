"""rota up"""

from pathlib import Path
from typing import Annotated

import typer

from ...events.bus.settings import Connection, find_home
from ...events.names import check_token
from ...launcher.addresses import url_of
from ...launcher.up import Plan, run_cluster
from ..daemon import until_stopped
from ..rendering.terminal import note, show


async def up(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="NATS's port; 0 for any. Else the last one, or 4222."),
    ] = None,
    http_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The HTTP port; 0 for any. Else 7682.")
    ] = None,
    http_url: Annotated[
        str | None,
        typer.Option(envvar="ROTA_HTTP_URL", help="Where users reach that port, for links."),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST[:PORT]", help="Let other machines in, over TLS. 0.0.0.0: all."),
    ] = None,
    no_agent: Annotated[bool, typer.Option("--no-agent", help="Run no pods here.")] = False,
    notifier: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also run `rota notifier FILE`.")
    ] = None,
    nats_only: Annotated[
        bool, typer.Option("--nats-only", help="Run no services, as `audit import` needs.")
    ] = False,
    open: Annotated[
        bool, typer.Option("--open", help="Ask for no credentials, to try other clients.")
    ] = False,
    prefix: Annotated[
        str | None, typer.Option(envvar="ROTA_PREFIX", help="The subject prefix.")
    ] = None,
    home: Annotated[Path | None, typer.Option(help="Where its files go. [ROTA_HOME]")] = None,
) -> None:
    """Run a whole cluster on this machine, until TERM or INT. Running pods are left running."""
    if open and listen:
        raise typer.BadParameter("--open is for loopback only, so it cannot go with --listen")
    if notifier:
        from ...services.notifier.settings import read_settings

        read_settings(notifier)  # a mistake in it is named before anything starts
    plan = Plan(
        home=find_home(home),
        listen=listen,
        port=port,
        http_port=http_port,
        http_url=http_url,
        prefix=prefix and check_token(prefix),
        open=open,
        services=not nats_only,
        agent=not no_agent,
        notifier=notifier and notifier.absolute(),
    )

    def announce(connection: Connection) -> None:
        show(f"ready {connection.url} {_http_link(connection)}".rstrip())
        if listen:
            note("For the line that joins a machine, run: rota access add NODE --role agent")
        if open:
            note("Open: any account on this machine can run commands as you, and write the log.")

    await until_stopped("up", run_cluster(plan, announce))


def _http_link(connection: Connection) -> str:
    if connection.http_port is None:
        return ""
    query = f"?token={connection.http_token}" if connection.http_token else ""
    return f"{url_of('http', connection.http_host, connection.http_port)}/{query}"
