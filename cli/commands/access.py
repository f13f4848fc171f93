"""rota access add|list|revoke|init"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...access.certificate import CERTIFICATE, KEY, ensure_certificate
from ...access.grants import Grant
from ...access.holders import ACCOUNTS, Access, changing_access, read_access
from ...events.bus.credentials import credentials_json, credentials_line, write_secret
from ...events.bus.settings import Connection, find_home
from ...events.errors import RotaError
from ...events.names import check_token
from ...launcher.addresses import split_address
from ...launcher.reload import reload_server
from ..rendering.terminal import note, show, show_json, show_table

app = typer.Typer()
Home = Annotated[Path | None, typer.Option(help="The cluster's own home. [ROTA_HOME]")]


@app.command()
async def add(
    name: Annotated[str, typer.Argument(help="A principal; for an agent, its node; or a check.")],
    role: Annotated[
        Literal["user", "frontend", "agent", "auditor", "admin", "notifier", "check", "service"],
        typer.Option(),
    ] = "user",
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Of a user or a frontend.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Write the credentials here, not to stdout.")
    ] = None,
    home: Home = None,
) -> None:
    """Let someone in, and print their credentials. Asked again, it gives the same ones."""
    home = find_home(home)
    with changing_access(home) as access:
        grant = access.add(Grant.new(role, name, namespace))
        credentials = access.credentials(grant, home)
        if file:
            write_secret(file, credentials_json(credentials))
    await _take_effect(home, access, grant, welcome=True)
    if role == "frontend":
        note("A frontend may claim any principal but root, and so have pods run as that account.")
    if not file:
        line = f"ROTA_CREDENTIALS={credentials_line(credentials)}"
        show(f"{line} rota agent" if role == "agent" else f"export {line}")


@app.command("list")
def list_grants(
    output: Annotated[Literal["table", "json"], typer.Option("--output", "-o")] = "table",
    home: Home = None,
) -> None:
    """Show who may connect."""
    grants = sorted(read_access(find_home(home)).grants, key=lambda grant: grant.label)
    if output == "json":
        show_json([{"name": grant.label, "role": grant.role} for grant in grants])
    else:
        show_table(["NAME", "ROLE"], [[grant.label, grant.role] for grant in grants])


@app.command()
async def revoke(
    name: Annotated[str, typer.Argument(help="As `rota access list` shows it.")], home: Home = None
) -> None:
    """Shut someone out, and cut their connections. Their workloads stay."""
    home = find_home(home)
    with changing_access(home) as access:
        grant = access.revoke(name)
    await _take_effect(home, access, grant, welcome=False)
    note(f"revoked {grant.label}")


@app.command()
def init(
    url: Annotated[str, typer.Option(help="The NATS servers, with commas between.")],
    replicas: Annotated[int, typer.Option(min=1, max=5, help="Of each stream.")] = 3,
    prefix: Annotated[str, typer.Option(help="The subject prefix.")] = "rota",
    home: Home = None,
) -> None:
    """Make accounts and a TLS certificate for NATS servers that you run yourself."""
    home = find_home(home)
    hosts = [split_address(server.strip())[0] for server in url.split(",")]
    check_token(prefix)
    with changing_access(home, fresh=Access(embedded=False)) as access:
        if access.embedded:
            raise RotaError(f"{home} belongs to `rota up`: give another home")
        access.url = access.local_url = url
        access.replicas, access.prefix = replicas, prefix
        access.certificate = ensure_certificate(home, hosts)
    note(f"Give each NATS server {ACCOUNTS}, {CERTIFICATE} and {KEY}, from {home}")


async def _take_effect(home: Path, access: Access, grant: Grant, *, welcome: bool) -> None:
    holder = Connection(
        url=access.local_url,
        nats_user=grant.login,
        nats_password=grant.password,
        tls_pinned=access.certificate,
    )
    if not access.embedded:
        note(f"This takes effect once each NATS server has reloaded {home / ACCOUNTS}")
    elif not await reload_server(home, holder, welcome=welcome):
        note("This takes effect when `rota up` next runs.")
