"""The output of an ended job, while its node is off."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import pytest
from nats.js.errors import NotFoundError

from rota.client import Refused, connect
from rota.client.logs import read_output
from rota.events import limits
from rota.events.bus.connection import open_bus
from rota.events.bus.output_store import OutputStore
from rota.events.bus.queries import WireQuery, ask
from rota.events.output import Chunk
from rota.services.agent import tails
from rota.services.api import logs
from tests.services.agent.nodes import output_of


async def stored(rota, count):
    """The objects in the store, once there are that many."""
    js, bucket = rota.bus.nats.jetstream(), f"{rota.bus.subjects.prefix.upper()}_OUTPUT"
    async with asyncio.timeout(60):
        while True:
            with suppress(NotFoundError):
                if (await js.stream_info(f"OBJ_{bucket}")).state.messages >= 2 * count:
                    return await (await js.object_store(bucket)).list()
            await asyncio.sleep(0.02)


async def test_its_tail_is_read_by_those_who_may_and_nothing_is_kept_of_silence(
    cluster, nodes, rota, monkeypatch
):
    nodes.start()
    scripts = {"silent": "true", "short": "echo hello", "long": "seq 100000"}
    for name, script in scripts.items():
        await (await rota.submit(name=name, script=script, owner="ann")).wait()
    whole = "".join(f"{number}\n" for number in range(1, 100_001))
    assert len(await stored(rota, 2)) == 2
    monkeypatch.setattr(logs, "_NODE_FIRST_S", 60)
    assert await output_of(rota, "long") == whole
    await nodes.stop()

    async with connect(replace(cluster, namespace="default", principal="ann")) as ann:
        assert await output_of(ann, "short") == "hello\n"
        pieces = []
        await read_output(ann, "long", pieces.append, follow=True)
        assert pieces[0].skipped == len(whole) - limits.TAIL_BYTES
        assert pieces[0].data.decode() == whole[-limits.TAIL_BYTES :]
    async with connect(replace(cluster, namespace="default", principal="bob")) as bob:
        with pytest.raises(Refused, match="is ann's, and so is its output"):
            await output_of(bob, "short")
    with pytest.raises(Refused, match="does not answer"):
        await output_of(rota, "silent")


async def test_a_node_that_never_answers_is_not_waited_for(nodes, rota, monkeypatch):
    nodes.start()
    await (await rota.submit(name="long", script="seq 100000")).wait()
    await stored(rota, 1)
    monkeypatch.setattr(logs, "ask_output", lambda *_: asyncio.Future())
    monkeypatch.setattr(logs, "_NODE_FIRST_S", 0.01)
    assert (await output_of(rota, "long")).endswith("99999\n100000\n")


async def test_many_long_outputs_all_get_there(nodes, rota, monkeypatch):
    monkeypatch.setattr(tails, "_REST", 0)
    nodes.start()
    await (await rota.submit(name="a", script="seq 30000", array={"indexes": "1-12"})).wait()
    assert len(await stored(rota, 12)) == 12


async def test_only_an_agent_may_store_one(rota):
    with pytest.raises(Refused, match="only a node's agent"):
        await ask(rota.bus, "tails", WireQuery("tails", {"log": "a", "tails": {}}))


async def test_a_full_store_drops_its_oldest(connection, monkeypatch):
    monkeypatch.setattr(limits, "TAILS_BYTES", 5_000)
    tail = Chunk.of(b"x" * 1_000, offset=7, size=1_007, final=True)
    async with open_bus(connection, name="test") as bus:
        store = OutputStore(bus)
        assert await store.get("log", "n1", 1, 0) is None
        await store.put("log", "n1", dict.fromkeys(range(1, 10), tail))
        assert await store.get("log", "n1", 9, 0) == tail
        assert (await store.get("log", "n1", 9, 1_000)).data == b"x" * 7
        kept = [pod for pod in range(1, 10) if await store.get("log", "n1", pod, 0)]
        assert kept in ([7, 8, 9], [8, 9])
        assert await store.get("log", "n2", 9, 0) is None
