"""What tests of the client, the commands and the examples need beside the `cluster` fixture."""

import asyncio
import io
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from typing import NamedTuple

from rota.cli.main import run
from rota.events.bus.heartbeats import publish_heartbeat
from rota.events.bus.settings import login_name
from rota.events.heartbeats import Heartbeat
from tests.services.agent.nodes import open_nodes

CLOUD = {"kind": "Flavor", "name": "cloud", "placement": "external"}


def cloud_queue(name="default", cpu=2):
    """A queue whose pods need no node."""
    return {
        "kind": "Queue",
        "name": name,
        "flavors": [{"name": "cloud", "guarantee": {"cpu": cpu}}],
    }


def variables(connection):
    return {"ROTA_URL": connection.url, "ROTA_PREFIX": connection.prefix}


async def eventually(look):
    """What `look`, which may be async, gives once that is true."""
    async with asyncio.timeout(60):
        while True:
            seen = look()
            if seen := await seen if asyncio.iscoroutine(seen) else seen:
                return seen
            await asyncio.sleep(0.02)


async def join_node(rota, name, flavor="default", **resources):
    """A node with no agent: its pods are admitted, and nothing runs."""

    async def joined():
        beat = Heartbeat.parse({"flavor": flavor, "resources": resources})
        await publish_heartbeat(rota.bus, name, beat)
        return await rota.get("nodes", name)

    await eventually(joined)


@asynccontextmanager
async def running_agent(connection, cpu=4):
    async with open_nodes(connection) as nodes:
        nodes.start("box", resources={"cpu": cpu * 1000}, run_as=(login_name(),))
        yield


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        """A table, as a map from header to cell for each row."""
        headers, *rows = (line.split() for line in self.out.splitlines())
        return [dict(zip(headers, row, strict=False)) for row in rows]


def run_command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = run([*map(str, words)])
    return Ran(code, out.getvalue(), err.getvalue())


def command_line(connection):
    """Runs commands in this process, on a thread, while the cluster's tasks go on."""

    async def rota(command, *words, code=0):
        where = ("--url", connection.url, "--prefix", connection.prefix)
        ran = await asyncio.to_thread(run_command, command, *where, *words)
        assert ran.code == code, ran
        assert "internal error" not in ran.err
        return ran

    return rota
