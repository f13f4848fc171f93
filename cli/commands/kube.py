"""`rota kube`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import uvloop
from typer import BadParameter, Option

from ...client import Connection, RotaError, connect
from ...events.subjects import ADMIN
from ...events.times import parse_duration
from ..daemon import until_stopped
from ..flags import reading


def kube(
    kubeconfig: Annotated[
        Path | None, Option(help="Else ~/.kube/config, or the pod's own account. [KUBECONFIG]")
    ] = None,
    context: Annotated[str | None, Option(help="Of the kubeconfig; else its current one.")] = None,
    ready_timeout: Annotated[
        str, Option(help="A Job whose pods are not ready by then is queued again. 0s: never.")
    ] = "30m",
    backoff: Annotated[
        str, Option(help="The pause before that. It doubles each time, up to 1h.")
    ] = "1m",
    url: Annotated[str | None, Option(help="NATS, with commas between. [ROTA_URL]")] = None,
    credentials: Annotated[str | None, Option(help="An admin's. [ROTA_CREDENTIALS]")] = None,
    prefix: Annotated[str | None, Option(help="The subject prefix. [ROTA_PREFIX]")] = None,
    home: Annotated[Path | None, Option(help="Of a `rota up` on this machine. [ROTA_HOME]")] = None,
) -> None:
    """Queue the Jobs and Pods of a Kubernetes cluster that name a queue, until TERM or INT."""
    with reading("--ready-timeout"):
        ready_timeout_ms = parse_duration(ready_timeout)
    with reading("--backoff"):
        backoff_ms = parse_duration(backoff)
    if not find_spec("kubernetes_asyncio"):
        raise RotaError("this needs the extra `kube`: in rota's folder, pip install '.[kube]'")
    connection = Connection.resolve(url=url, credentials=credentials, prefix=prefix, home=home)
    if connection.namespace != ADMIN or connection.scope:
        raise BadParameter(
            "it acts in every namespace: give an admin's credentials, and no namespace"
        )

    from ...services.kube.api import open_api
    from ...services.kube.service import run

    async def serve() -> None:
        async with open_api(kubeconfig, context) as api, connect(connection) as rota:
            await run(api, rota, ready_timeout_ms, backoff_ms)

    uvloop.run(until_stopped("kube", serve()))
