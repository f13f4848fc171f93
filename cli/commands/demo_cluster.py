"""A real `rota up` in a scratch home, for the demo to work on."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from ...events.bus.credentials import read_credentials
from ...events.bus.settings import OWNER_CREDENTIALS, Connection
from ...events.errors import RotaError
from ...launcher.nats_binary import find_nats_server
from ...launcher.supervisor import stop_leftovers

_KEEPER = "rota.services.agent.keeper"
_LOG = "up.log"
_STOP_S = 15


@dataclass(slots=True)
class DemoCluster:
    home: Path
    pid: int
    link: str  # to the dashboard
    kept: bool = False

    @property
    def connection(self) -> Connection:
        """No ROTA_* variable is read: one could lead the demo to a cluster that matters."""
        return Connection(home=self.home, **read_credentials(self.home / OWNER_CREDENTIALS))

    @property
    def last_words(self) -> str:
        return _last_words(self.home)


@asynccontextmanager
async def demo_cluster(python: str | Path = sys.executable) -> AsyncIterator[DemoCluster]:
    """Unless it is `kept`, leaving stops every process of it and removes its home."""
    find_nats_server()  # here, where the user sees it being fetched, or why it cannot be
    home = Path(tempfile.mkdtemp(prefix="rota-demo-")).resolve()
    command = [python, "-P", "-m", "rota.cli", "up", "--port", "0", "--http-port", "0"]
    with (home / _LOG).open("w") as stderr:
        up = subprocess.Popen(
            [*command, "--home", str(home), "--prefix", "rota"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            start_new_session=True,
        )
    cluster = None
    try:
        assert up.stdout
        ready = (await asyncio.to_thread(up.stdout.readline)).split()
        if not ready:
            raise RotaError(f"the cluster did not start: {_last_words(home)}")
        cluster = DemoCluster(home, up.pid, ready[-1])
        yield cluster
    finally:
        if not (cluster and cluster.kept):
            await _remove(up, home)


def _last_words(home: Path) -> str:
    return "\n".join((home / _LOG).read_text(errors="replace").splitlines()[-3:])


async def _remove(up: subprocess.Popen[str], home: Path) -> None:
    up.terminate()
    with suppress(subprocess.TimeoutExpired):
        up.wait(_STOP_S)
    up.kill()
    await stop_leftovers(home)
    for process in _pods_and_keepers(home):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(home, ignore_errors=True)


def _pods_and_keepers(home: Path) -> list[psutil.Process]:
    """Pods outlive `rota up` by design, under a keeper whose first argument is in the home."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            folder = dict(pairwise(process.cmdline())).get(_KEEPER)
            if folder and home in Path(folder).parents:
                parent = process.parent()
                anchor = [parent] if parent and parent.name() == "sleep" else []
                found += [process, *process.children(recursive=True), *anchor]
    return found
