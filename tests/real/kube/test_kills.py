"""A thousand Jobs, while the frontend and the API server are killed."""

import asyncio
import random
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from benchmarks.control_plane import control_plane
from rota.client import RotaError, connect
from rota.services.kube.api import open_api
from rota.services.kube.objects import Job, Pod
from tests.real.kube.user import User, queue, until
from tests.up import ROTA

JOBS, QUOTA = 1_000, 40
KILLS = ["frontend", "frontend", "frontend", "kube-apiserver"] * 5


@pytest.fixture
def plane(tmp_path):
    """One of its own: it is quicker to start another than to delete so many Jobs."""
    with control_plane(tmp_path) as plane:
        yield plane


class Frontend:
    def __init__(self, plane, up):
        line = up.rota("access", "add", "kube", "--role", "admin").stdout
        self._variables = {"ROTA_CREDENTIALS": line.strip().partition("=")[2]}
        self._variables |= {"KUBECONFIG": str(plane.frontend)}
        self._variables = up.environment | self._variables
        self.start()

    def start(self):
        self.process = subprocess.Popen([*ROTA, "kube"], env=self._variables)

    def kill(self):
        assert self.process.poll() is None, "it should not end by itself"
        self.process.kill()
        self.process.wait()


async def be_the_kubelets(user, ran):
    """Each pod succeeds at once. Until it has, its Job must hold quota."""
    while True:
        with suppress(RotaError):
            path = Pod.path(user.namespace)
            pods, _ = await user.api.list_all(path, fieldSelector="status.phase=Pending")
            running = await user.rota.get("workloads", phases=["Running"])
            jobs = [pod["metadata"]["labels"]["job-name"] for pod in pods]
            assert set(jobs) <= {each["labels"]["rota/name"] for each in running}
            assert len(running) <= QUOTA
            for name, pod in zip(jobs, pods, strict=True):
                ran[pod["metadata"]["uid"]] = name
            await asyncio.gather(*(user.set_phase([pod], "Succeeded") for pod in pods))
        await asyncio.sleep(0.25)


async def kill_in_turn(plane, frontend, ran):
    chance = random.Random(0)
    for number, victim in enumerate(KILLS, 1):
        while len(ran) < number * (JOBS - 2 * QUOTA) // len(KILLS):
            await asyncio.sleep(0.02)
        await asyncio.sleep(chance.uniform(0, 0.5))
        if victim == "frontend":
            frontend.kill()
            frontend.start()
        else:
            await asyncio.to_thread(plane.crash_api_server)


@pytest.mark.timeout(1_800)
async def test_each_job_completes_once_and_usage_returns_to_zero(plane, up):
    up.start("--no-agent")
    async with open_api(plane.admin, None) as api, connect(up.connection) as rota:
        spot = {"kind": "Flavor", "name": "spot", "placement": "external", "labels": {"a": "b"}}
        await rota.apply([spot, queue("main", cpu=QUOTA)])
        user, ran = User(plane, api, rota, "thousand"), {}
        await user.post("/api/v1/namespaces", {"metadata": {"name": user.namespace}})
        names = [f"job-{number}" for number in range(JOBS)]
        frontend = Frontend(plane, up)

        async def all_have_ended():
            return len(set(ran.values())) == JOBS and not await rota.get("workloads")

        try:
            await asyncio.gather(*map(user.create, names))
            async with asyncio.TaskGroup() as tasks:
                kubelets = tasks.create_task(be_the_kubelets(user, ran))
                await kill_in_turn(plane, frontend, ran)
                await until(all_have_ended, patience_s=300)
                kubelets.cancel()
        finally:
            frontend.kill()

        assert Counter(ran.values()) == Counter(names)
        jobs, _ = await api.list_all(Job.path(user.namespace))
        assert [job["status"].get("succeeded") for job in jobs] == [1] * JOBS
        workloads = await rota.get("workloads", all=True)
        assert Counter((each["phase"], each["attempt"]) for each in workloads) == {
            ("Succeeded", 1): JOBS
        }
        (main,) = await rota.get("queues", "main")
        assert main["used"] == {"spot": {"cpu": "0"}}
