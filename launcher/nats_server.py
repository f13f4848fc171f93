"""The embedded nats-server: its configuration, and a throw-away one for tests and live runs."""

import asyncio
import json
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ..access.accounts import render_options
from ..events.bus.settings import Connection
from ..events.errors import RotaError
from .nats_binary import find_nats_server

LOOPBACK = "127.0.0.1"
_START_TIMEOUT_S = 60


def stored_bytes(store: Path) -> int:
    total = 0
    for file in store.rglob("*"):
        with suppress(FileNotFoundError):  # a running server has just dropped it
            total += file.stat().st_size if file.is_file() else 0
    return total


def server_options(store: Path, host: str, port: int) -> dict[str, object]:
    store.mkdir(mode=0o700, exist_ok=True)
    return {
        "host": host,
        "port": port,
        "jetstream": {
            "store_dir": str(store),
            # Otherwise it acknowledges first, and reaches the disk up to two minutes later.
            "sync_interval": "always",
            # Its own default forgets what is stored already, so a long log would count as full.
            "max_file_store": stored_bytes(store) + shutil.disk_usage(store).free * 3 // 4,
        },
        "log_file": str(store.with_suffix(".log")),
        "logfile_size_limit": 10 * 2**20,
        "logfile_max_num": 2,
    }


@asynccontextmanager
async def scratch_server(home: Path | None = None) -> AsyncIterator[Connection]:
    """As durable as a real one while it lasts, on a free loopback port, asking no credentials.

    A `home` that is given is left behind, and may hold an earlier one's store.
    """
    with tempfile.TemporaryDirectory(prefix="rota-", ignore_cleanup_errors=True) as folder:
        home = home or Path(folder)
        options = server_options(home / "nats", LOOPBACK, -1) | {"ports_file_dir": folder}
        (home / "nats.conf").write_text(render_options(options), encoding="utf-8")
        with subprocess.Popen([find_nats_server(), "-c", home / "nats.conf"]) as server:
            try:
                yield Connection(url=await _announced_url(server, Path(folder)), home=home)
            finally:
                server.kill()


async def _announced_url(server: subprocess.Popen[bytes], folder: Path) -> str:
    deadline = asyncio.get_running_loop().time() + _START_TIMEOUT_S
    while server.poll() is None and asyncio.get_running_loop().time() < deadline:
        with suppress(StopIteration, ValueError):  # not yet written, or only in part
            return str(json.loads(next(folder.glob("*.ports")).read_bytes())["nats"][0])
        await asyncio.sleep(0.01)
    raise RotaError("a scratch nats-server did not start")
