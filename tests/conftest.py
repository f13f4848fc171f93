"""Servers and clusters for tests, from the cheapest to the most real."""

import asyncio
import os
import signal
import uuid
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from rota.client import connect
from rota.events.bus.connection import open_bus
from rota.launcher.nats_server import scratch_server
from tests.services.agent.nodes import open_nodes
from tests.up import Up

SERVICES = ("queues", "scheduler", "preemptor", "api")


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_developers_cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ROTA_") and name != "ROTA_NATS_SERVER":
                patch.delenv(name)
        patch.setenv("ROTA_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _children_hear_signals():
    """A background job ignores INT and QUIT, and `nohup` HUP. So would all that a test starts.

    A handler that does nothing is the same to this process, and is not inherited.
    """
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the real traces and configs, in ../shared/data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def nats_server():
    """The Connection of one open nats-server, shared by the whole session."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    yield loop.run_until_complete(stack.enter_async_context(scratch_server()))
    loop.run_until_complete(stack.aclose())
    loop.close()


@pytest.fixture
def connection(nats_server, tmp_path):
    """That server, under a prefix and a home that no other test has. It asks as an admin."""
    return replace(nats_server, prefix=f"t{uuid.uuid4().hex[:10]}", home=tmp_path)


@pytest.fixture
async def cluster(connection):
    """The Connection of the four services, which run as tasks of the test's own loop."""
    from rota.events.bus.streams import ensure_streams
    from rota.services.runtime.serve import serve

    async with open_bus(connection, name="test") as bus:
        await ensure_streams(bus)
    services = [asyncio.create_task(serve(name, connection)) for name in SERVICES]
    yield connection
    for service in services:
        service.cancel()
    for outcome in await asyncio.gather(*services, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome


@pytest.fixture
async def nodes(cluster):
    """Agents of that cluster, to `start`."""
    async with open_nodes(cluster) as nodes:
        yield nodes


@pytest.fixture
async def rota(cluster):
    """A client of that cluster."""
    async with connect(cluster) as client:
        yield client


@pytest.fixture
def up(tmp_path):
    """A real `rota up` in a home of its own. Call `up.start(*flags)`."""
    with Up(tmp_path / "home") as cluster:
        yield cluster
