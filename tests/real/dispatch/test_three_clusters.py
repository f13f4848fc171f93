"""A hub and three workers, each a whole `rota up` with credentials, behind `rota dispatch`."""

import asyncio
import json
import os
import random
import signal
import subprocess
from collections import Counter
from contextlib import AsyncExitStack, ExitStack, suppress

import pytest

from rota.client import connect
from tests.services.agent.cable import open_cable
from tests.services.agent.nodes import output_of
from tests.services.agent.test_fencing import seen
from tests.services.dispatch.campus import CHECK, HUB, WORKER, WORKERS, runs_in, stamping
from tests.up import ROTA, Up

pytestmark = pytest.mark.timeout(900)

WORKLOADS = 1_000
LEASE_S = 8
VICTIMS = ("nats", "queues", "scheduler", "api", "agent")


async def set_up(name, up):
    await asyncio.to_thread(up.start, *["--no-agent"] * (name == "hub"))
    access = ("access", "add", "dispatcher", "--role", "admin", "--file", f"{up.home}.json")
    await asyncio.to_thread(up.rota, *access)
    async with connect(up.connection) as rota:
        if name == "hub":
            await rota.apply(HUB)
            return
        while not (nodes := await rota.get("nodes")):
            await asyncio.sleep(0.1)
        node = {"kind": "Node", "name": nodes[0]["name"], "resources": {"cpu": 16}}
        await rota.apply([node, *WORKER, {"kind": "Settings", "gracePeriod": "1s"}])


@pytest.fixture(scope="module")
def ups(tmp_path_factory):
    async def set_all_up():
        for some in (("hub", WORKERS[0]), WORKERS[1:]):
            await asyncio.gather(*(set_up(name, ups[name]) for name in some))

    folder = tmp_path_factory.mktemp("campus")
    with ExitStack() as stack:
        ups = {name: stack.enter_context(Up(folder / name)) for name in ("hub", *WORKERS)}
        asyncio.run(set_all_up())
        yield ups


class Campus:
    def __init__(self, ups, folder):
        self.ups, self.folder, self.cables = ups, folder, {}
        self._dispatcher = None

    async def open(self, stack):
        for name in WORKERS:
            cable = open_cable(self.ups[name].connection)
            self.cables[name] = await stack.enter_async_context(cable)
        stack.callback(self.kill_dispatcher)
        return await stack.enter_async_context(connect(self.ups["hub"].connection))

    def dispatch(self, lost_after):
        clusters = [
            {"name": name, "url": cable.connection.url, "queue": "guests"}
            | {"credentials": f"{self.ups[name].home}.json"}
            for name, cable in self.cables.items()
        ]
        settings = {"check": CHECK, "lease": f"{LEASE_S}s", "lostAfter": lost_after}
        (path := self.folder / "dispatch.yaml").write_text(
            json.dumps(settings | {"clusters": clusters})
        )
        self.kill_dispatcher()
        flags = ["--credentials", f"{self.ups['hub'].home}.json"]
        self._dispatcher = subprocess.Popen([*ROTA, "dispatch", path, *flags])

    def kill_dispatcher(self):
        if dispatcher := self._dispatcher:
            assert dispatcher.poll() is None, "the dispatcher had exited"
            dispatcher.kill()
            dispatcher.wait()

    async def kill(self, cluster, process):
        """`rota up` starts it again, and may be doing so now."""
        while True:
            with suppress(KeyError, ProcessLookupError):
                return os.kill(self.ups[cluster].pids[process], signal.SIGKILL)
            await asyncio.sleep(0.1)

    async def copies(self, name, **filters):
        async with connect(self.ups[name].connection) as rota:
            return await rota.get("workloads", **filters)

    async def await_begun(self, count):
        while len(list(self.folder.glob("*.stamps"))) < count:
            await asyncio.sleep(0.1)

    async def check_is_idle(self, hub):
        for name in WORKERS:
            while await self.copies(name):
                await asyncio.sleep(0.2)
        assert (await seen(hub, "queues", "anywhere"))["used"] == {"elsewhere": {"cpu": "0"}}


@pytest.fixture
async def campus(ups, tmp_path):
    async with AsyncExitStack() as stack:
        campus = Campus(ups, tmp_path)
        campus.hub = await campus.open(stack)
        yield campus


async def test_a_thousand_run_once_each_under_kills_and_a_partition(campus, tmp_path):
    hub, chance = campus.hub, random.Random(0)
    campus.dispatch(lost_after="3m")
    jobs = await hub.submit_all(
        stamping(tmp_path, name=f"w{n}", labels={"batch": "thousand"}) for n in range(WORKLOADS)
    )
    targets = [(cluster, each) for cluster in campus.ups for each in VICTIMS]
    targets = [each for each in targets if each != ("hub", "agent")]
    chance.shuffle(targets)
    for turn, target in enumerate(targets, start=1):
        await campus.await_begun(turn * WORKLOADS // (len(targets) + 2))
        await campus.kill(*target)
        if turn % 2:
            campus.dispatch(lost_after="3m")
        if turn == len(targets) // 2:
            campus.cables["east"].whole.clear()
            mending = asyncio.get_running_loop().call_later(
                2 * LEASE_S, campus.cables["east"].whole.set
            )
    assert {(await job.wait()).phase for job in jobs} == {"Succeeded"}
    runs = runs_in(tmp_path)
    assert Counter((len(own), own[0].is_whole) for own in runs.values()) == {(1, True): WORKLOADS}
    succeeded = {"phases": ["Succeeded"], "selector": "batch=thousand"}
    shares = {name: len(await campus.copies(name, **succeeded)) for name in WORKERS}
    assert sum(shares.values()) == WORKLOADS and all(shares.values()), shares
    mending.cancel()
    campus.cables["east"].whole.set()
    await campus.check_is_idle(hub)
    hello = await hub.submit(name="hello", queue="anywhere", command=["echo", "hello"])
    await hello.wait()
    assert await output_of(hub, "hello") == "hello\n"


async def test_the_work_of_a_cluster_that_stays_cut_off_moves_and_never_overlaps(campus, tmp_path):
    hub = campus.hub
    campus.dispatch(lost_after="15s")
    waits = f"[ ! -e {tmp_path}/go ]"
    jobs = await hub.submit_all(stamping(tmp_path, waits, name=f"w{n}") for n in range(12))
    await campus.await_begun(len(jobs))
    running = {name: await campus.copies(name, phases=["Running"]) for name in WORKERS}
    busiest = max(WORKERS, key=lambda name: len(running[name]))
    moved = {copy["name"].partition("-")[0] for copy in running[busiest]}

    campus.cables[busiest].whole.clear()
    await campus.kill(busiest, "queues")
    while not await hub.get("workloads", phases=["Stopping"]):
        await asyncio.sleep(0.2)
    campus.dispatch(lost_after="15s")  # one that has forgotten how long it has waited
    while any(len(runs_in(tmp_path)[name]) < 2 for name in moved):
        await asyncio.sleep(0.5)
    campus.cables[busiest].whole.set()
    while await campus.copies(busiest, phases=["Running", "Stopping"]):
        await asyncio.sleep(0.2)
    (tmp_path / "go").touch()

    assert {(await job.wait()).phase for job in jobs} == {"Succeeded"}
    wholes = {name: [run.is_whole for run in own] for name, own in runs_in(tmp_path).items()}
    assert wholes == {job.name: [False, True] if job.name in moved else [True] for job in jobs}
    await campus.check_is_idle(hub)
