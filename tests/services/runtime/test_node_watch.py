import asyncio
import signal
import time

import pytest

from rota.events.bus.jetstream import call
from rota.events.bus.tail import Tail
from rota.events.facts import NodeChanged, NodeJoined, NodeLost
from tests.services.runtime.rig import open_rig

TIMEOUT_S = 1


async def join(rig, *nodes):
    """Start a queue manager and those nodes. Give the tasks that beat for them."""

    async def beat(node):
        while True:
            await rig.beat(node)
            await asyncio.sleep(TIMEOUT_S / 10)

    manager = rig.start("queues")
    settings = {"kind": "Settings", "nodeTimeout": f"{TIMEOUT_S}s"}
    await rig.ask("config.apply", {"manifests": [settings]}, namespace="admin")
    beats = [rig.spawn(beat(node)) for node in nodes]
    await rig.until(lambda: len(rig.state.nodes) == len(nodes))
    return manager, *beats


async def loss_of_only(rig, node):
    await rig.until(lambda: rig.facts(NodeLost))
    await rig.ask("workload.submit", {})
    assert [fact.name for fact in rig.facts(NodeLost)] == [node]


async def test_only_changes_become_facts(rig):
    rig.start("queues")
    await rig.bus.nats.publish(rig.bus.subjects.heartbeat("bad"), b"{")
    for cpu in (4, 8):
        for _ in range(5):
            await rig.beat("gpu.7", cpu)
        await rig.until(lambda: len(rig.facts()) == cpu // 4)  # noqa: B023
    await rig.ask("workload.submit", {})
    assert [(type(fact), fact.name) for fact in rig.facts()[:-1]] == [
        (NodeJoined, "gpu.7"),
        (NodeChanged, "gpu.7"),
    ]


async def test_a_silent_node_is_lost_and_its_old_heartbeats_do_not_bring_it_back(rig):
    manager, _, dead = await join(rig, "alive", "dead")
    await rig.stop(dead)
    await loss_of_only(rig, "dead")
    await rig.stop(manager)
    rig.start("queues")
    await rig.beat("new")
    await rig.until(lambda: "new" in rig.state.nodes)
    assert "dead" not in rig.state.nodes
    await rig.beat("dead")
    await rig.until(lambda: "dead" in rig.state.nodes)


async def test_a_pause_of_the_queue_manager_loses_only_the_dead(rig):
    _, _, dead = await join(rig, "alive", "dead")
    await rig.stop(dead)
    time.sleep(1.5 * TIMEOUT_S)  # the loop stands still, as under SIGSTOP, and so do the beats
    await loss_of_only(rig, "dead")


async def test_heartbeats_that_are_read_late_lose_only_the_dead(rig, monkeypatch):
    _, _, dead = await join(rig, "alive", "dead")
    next_batch, until = Tail.next_batch, time.monotonic() + 1.5 * TIMEOUT_S

    async def late(tail):
        if tail._stream.endswith("HEARTBEATS"):
            await asyncio.sleep(until - time.monotonic())
        return await next_batch(tail)

    monkeypatch.setattr(Tail, "next_batch", late)
    await rig.stop(dead)
    await asyncio.sleep(until - time.monotonic())
    await loss_of_only(rig, "dead")


async def test_while_nats_refuses_heartbeats_nobody_is_lost(rig):
    _, _, dead = await join(rig, "alive", "dead")
    stream = rig.bus.subjects.stream("HEARTBEATS")
    config = (await call(rig.bus, f"STREAM.INFO.{stream}"))["config"]
    await call(rig.bus, f"STREAM.UPDATE.{stream}", **config | {"max_msg_size": 1})
    await rig.stop(dead)
    await asyncio.sleep(1.5 * TIMEOUT_S)
    await call(rig.bus, f"STREAM.UPDATE.{stream}", **config)
    await loss_of_only(rig, "dead")


@pytest.mark.parametrize("outage", ["kill", "pause"])
async def test_an_outage_of_nats_loses_only_the_dead(server, outage):
    await server.start()
    async with open_rig(server.connection) as rig:
        _, _, dead = await join(rig, "alive", "dead")
        server.process.send_signal(signal.SIGSTOP)
        await rig.stop(dead)
        if outage == "kill":
            server.kill()
        await asyncio.sleep(1.5 * TIMEOUT_S)
        await server.start() if outage == "kill" else server.process.send_signal(signal.SIGCONT)
        await loss_of_only(rig, "dead")


async def test_the_stream_of_heartbeats_that_ended_with_its_server_is_made_again(server):
    await server.start()
    async with open_rig(server.connection) as rig:
        await join(rig, "early")
        info = f"STREAM.INFO.{rig.bus.subjects.stream('HEARTBEATS')}"
        before = await call(rig.bus, info)
        server.kill()
        await server.start()

        async def a_new_node_has_joined():
            await rig.beat("late")
            return "late" in rig.state.nodes

        await rig.until(a_new_node_has_joined)
        after = await call(rig.bus, info)
        assert before["config"]["storage"] == after["config"]["storage"] == "memory"
        assert before["created"] != after["created"]
