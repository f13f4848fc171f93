"""rota agent"""

import socket
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from ...events import limits
from ...events.bus.settings import Connection
from ...events.errors import Invalid
from ...events.manifests import DEFAULT, check_gpus
from ...events.names import check_key, check_name
from ...events.quantities import format_quantity, parse_quantity
from ...events.subjects import node_name
from ...events.taints import check_taint
from ...events.times import format_duration, parse_duration
from ...events.values import parse_resources
from ...services.agent.service import run
from ...services.agent.settings import AgentSettings
from ..daemon import until_stopped
from ..flags import read_pairs, reading


def agent(
    connection: Connection,
    name: Annotated[
        str | None, typer.Option(help="The node's. [default: the credentials', or the host's]")
    ] = None,
    flavor: Annotated[str, typer.Option(help="The kind of node that it is.")] = DEFAULT,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For nodeSelector and together.")
    ] = None,
    taint: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY[=VALUE]", help="Keep off all jobs that do not tolerate it."),
    ] = None,
    resource: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=Q", help="Beside, or in place of, the cpu, memory and gpu found."
        ),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="Where other nodes reach it. [default: the host's name]")
    ] = None,
    run_as: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAMESPACE/OWNER=]ACCOUNT",
            help="As root: run those owners' pods, or all, as this account. * matches any.",
        ),
    ] = None,
    cgroup: Annotated[
        Path | None, typer.Option(help="An empty cgroup v2 in which to enforce CPU and memory.")
    ] = None,
    engine: Annotated[
        list[str] | None,
        typer.Option(help="For images: podman, docker, apptainer or none. [default: those found]"),
    ] = None,
    spool: Annotated[
        Path | None, typer.Option(help="Where pods' output is kept. [default: ROTA_HOME/agent]")
    ] = None,
    log_size: Annotated[
        str, typer.Option(help="How much of each pod's latest output is kept.")
    ] = format_quantity("storage", limits.LOG_BYTES),
    health_command: Annotated[
        str | None,
        typer.Option(help="For the shell. While it fails, the node takes no new pods."),
    ] = None,
    health_interval: Annotated[
        str, typer.Option(help="Between checks of the spool, and runs of the health command.")
    ] = format_duration(AgentSettings().health_interval_ms),
) -> None:
    """Run this machine's pods, until TERM or INT. They run on, and the next agent finds them."""
    with reading("--resource"):
        resources = parse_resources(read_pairs("--resource", resource))
        check_gpus(resources)
    with reading("--label"):
        labels = {check_key(key): value for key, value in read_pairs("--label", label).items()}
    with reading("--taint"):
        taints = tuple(map(check_taint, taint or ()))
    with reading("--flavor"):
        check_name(flavor)
    with reading("--log-size"):
        log_bytes = parse_quantity("storage", log_size)
    with reading("--health-interval"):
        if not (health_interval_ms := parse_duration(health_interval)):
            raise Invalid("should be longer than 0")
    settings = AgentSettings(
        name=_node(connection, name),
        flavor=flavor,
        labels=labels,
        taints=taints,
        resources=resources,
        address=address or socket.gethostname(),
        spool=spool,
        run_as=tuple(run_as or ()),
        cgroup=cgroup,
        engines=tuple(engine or ()),
        log_bytes=log_bytes,
        health_command=health_command,
        health_interval_ms=health_interval_ms,
    )
    uvloop.run(until_stopped("agent", run(connection, settings)))


def _node(connection: Connection, name: str | None) -> str:
    if connection.role == "agent":
        own = node_name(connection.principal)
        if name not in (None, own):
            raise typer.BadParameter(f"these credentials are for {own}", param_hint="--name")
        return own
    if connection.role not in (None, "owner", "service"):
        raise typer.BadParameter(f"these credentials have the role {connection.role}, not agent")
    with reading("--name"):
        return check_name(socket.gethostname() if name is None else name)
