"""A real `rota up` with 50 queues and 200 nodes, of which two have real agents."""

import asyncio
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from rota.client import connect
from rota.events.bus.heartbeats import publish_heartbeat
from rota.events.bus.settings import Connection, login_name
from rota.events.heartbeats import Heartbeat
from tests.frontends import eventually, run_command
from tests.up import ROTA, Up

GROUPS = ("astro", "bio", "chem", "climate", "math", "physics")
USERS = {"alice": "vision", "bob": "vision", "carol": "speech"}
AGENTS = ("desk1", "desk2")
CPU_NODE = {"resources": {"cpu": 16, "memory": "64Gi"}}
GPU_NODE = {"flavor": "a100", "resources": {"cpu": 32, "memory": "256Gi", "gpu": 4}}


class Campus:
    def __init__(self, up):
        self.up = up
        self._credentials = {}
        for name, namespace in USERS.items():
            self.add(name, namespace)

    def add(self, name, namespace):
        path = self._credentials[name] = self.up.home.with_name(f"{name}.json")
        self.up.rota("access", "add", name, "--namespace", namespace, "--file", path)

    @contextmanager
    def agent(self, name, *flags):
        flags += ("--resource=cpu=4", "--resource=memory=8Gi", "--resource=gpu=0")
        users = [f"--run-as={space}/{user}={login_name()}" for user, space in USERS.items()]
        command = [*ROTA, "agent", "--name", name, *flags, *users]
        with subprocess.Popen(command, env=self.up.environment) as agent:
            try:
                yield
            finally:
                agent.kill()

    def connect(self, user=None):
        """With no `user`, as an admin."""
        credentials = self._credentials.get(user)
        return connect(Connection.resolve(home=self.up.home, credentials=credentials))

    async def link(self, user=None, *flags):
        flags += ("--credentials", self._credentials[user]) if user else ()
        ran = await asyncio.to_thread(run_command, "dashboard", "--home", self.up.home, *flags)
        return ran.out.strip()


@contextmanager
def open_campus(folder):
    with Up(folder / "home") as up, ExitStack() as agents:
        campus = Campus(up.start("--no-agent"))
        asyncio.run(_build(campus))
        for name in AGENTS:
            agents.enter_context(campus.agent(name, "--flavor=desk"))
        asyncio.run(_fill(campus))
        yield campus


async def _build(campus):
    async with campus.connect() as rota:

        async def heard(nodes):
            missing = nodes.keys() - {node["name"] for node in await rota.get("nodes")}
            for name in missing:
                await publish_heartbeat(rota.bus, name, Heartbeat.parse(nodes[name]))
            return not missing

        async def is_lost():
            return (await rota.get("nodes", "cpu13"))[0]["state"] == "lost"

        await rota.apply([{"kind": "Settings", "nodeTimeout": "1s"}])
        await eventually(lambda: heard({"cpu13": CPU_NODE}))
        await eventually(is_lost)
        await rota.apply([{"kind": "Settings", "nodeTimeout": "1h"}, *_queues()])
        nodes = {f"cpu{n}": CPU_NODE | {"labels": {"rack": f"r{n // 40}"}} for n in range(1, 191)}
        nodes |= {f"gpu{n}": GPU_NODE for n in range(1, 8)}
        await eventually(lambda: heard(nodes | {"gpu8": GPU_NODE | {"failedGpus": [2]}}))


def _queues():
    def queue(name, share, **keys):
        return {"kind": "Queue", "name": name, "guarantee": f"{share}%", **keys}

    month = {"per": "month"}
    allowance = {"budget": {"gpu": "500h", **month}}
    yield queue("vision", 25, reserveAfter="0s", perUser=allowance)
    yield queue("speech", 15, budget={"gpu": "2000h", **month})
    yield {"kind": "Queue", "name": "guests"}
    checks = {"physics": [{"name": "approval", "timeout": "2h"}, {"name": "data", "timeout": "1h"}]}
    for group in GROUPS:
        yield queue(group, 10, checks=checks.get(group))
        for number in range(1, 9 if group in GROUPS[:3] else 7):
            if number < 8:
                yield queue(f"{group}-{number}", 14, parent=group)


async def _fill(campus):
    def job(name, queue, limit, count=1, flavor="default", **resources):
        keys = {"name": name, "queue": queue, "count": count, "flavors": [flavor]}
        return keys | {"resources": resources} | ({"timeLimit": limit} if limit else {})

    def training(name, queue, limit, gpu, count=1):
        return job(name, queue, limit, count, "a100", gpu=gpu, cpu=4 * gpu, memory=f"{32 * gpu}Gi")

    async def run(user, *workloads):
        async with campus.connect(user) as rota:
            for each in await rota.submit_all(workloads):
                await each.admitted()

    async with campus.connect() as rota:

        async def all_have_joined():
            return len(await rota.get("nodes")) == 200

        await eventually(all_have_joined)
        assert len(await rota.get("queues")) == 50
    await run(  # However these are packed, only the last fills a node.
        None,
        job("galaxies", "astro-1", "5h", 12, cpu=12, memory="24Gi"),
        job("folding", "bio-2", "3h", 8, cpu=8, memory="48Gi"),
        job("ocean", "climate-3", None, 3, cpu=10, memory="16Gi"),
        job("primes", "math-1", "2h", 2, cpu=7, memory="4Gi"),
        job("visitor", "guests", "1h", cpu=3, memory="2Gi"),
        job("filler", "chem-1", "4h", cpu=16) | {"nodeSelector": {"node": "cpu177"}},
    )
    await run(
        "carol", training("whisper", "speech", "4h", 4, 2), training("tts", "speech", "2h", 2)
    )
    await run("bob", training("detr", "vision", "3h", 4, 2), training("probe", "vision", "1h", 1))
    await run(
        "alice", training("resnet", "vision", "2h", 4, 2), training("eval", "vision", "3h", 2)
    )
    async with campus.connect("alice") as rota:
        await rota.submit(training("vit-large", "vision", "2h", 4, 4))
    async with campus.connect() as rota:
        await rota.apply(_windows())


def _windows():
    def window(name, in_hours, duration, **keys):
        start = datetime.now(UTC) + timedelta(hours=in_hours)
        times = {"start": f"{start:%Y-%m-%dT%H:00}", "duration": duration}
        return {"kind": "Window", "name": name, **times, **keys}

    yield window("firmware", 5, "90m", nodes=["gpu7", "gpu8"], reason="new drivers")
    yield window("class", 0, "3h", nodes=["cpu189", "cpu190"], queues=["math"], repeat="weekly")
