import os
import subprocess
import sys

import pytest

from examples import approval, cloud
from tests.frontends import CLOUD, command_line, eventually, variables
from tests.services.agent.watching import end_scope


@pytest.fixture
def start(cluster, tmp_path):
    started = []

    def start(example, *flags):
        environment = os.environ | variables(cluster) | {"ROTA_HOME": str(tmp_path)}
        with (tmp_path / "printed").open("a") as printed:
            command = [sys.executable, example.__file__, *flags]
            started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=printed))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
    machines = cloud.MockCloud(tmp_path / "cloud", 0)
    for name in machines.running():
        machines.stop(name)
    for scope in tmp_path.glob("cloud/*/spool/*/*/*/scope"):
        end_scope(scope.read_text())


async def test_small_jobs_pass_and_a_large_one_waits_for_a_person(cluster, rota, start, tmp_path):
    flavors = [{"name": "cloud", "guarantee": {"gpu": 16, "nvidia.com/gpu": 16}}]
    queue = {"kind": "Queue", "name": "default", "flavors": flavors, "checks": ["approval"]}
    await rota.apply([CLOUD, queue])
    large = await rota.submit(name="large", count=2, resources={"nvidia.com/gpu": 3})
    start(approval, "--gpus=4")
    await (await rota.submit(resources={"gpu": 4})).admitted(60)
    line = await eventually((tmp_path / "printed").read_text)
    assert "over 4 GPUs need approval" in (await large.status())["message"]

    asks, _, command = line.partition(": rota ")
    assert asks.endswith("asks for 6 GPUs")
    await command_line(cluster)(*command.split())
    await large.admitted(60)


async def test_a_job_runs_on_a_machine_that_is_started_for_it_and_then_stopped(
    rota, start, tmp_path
):
    flavors = ["cloud", {"name": "order", "guarantee": {"cpu": 8}}]
    queue = {"kind": "Queue", "name": "default", "flavors": flavors, "checks": ["machine"]}
    await rota.apply([{"kind": "Flavor", "name": "cloud"}, CLOUD | {"name": "order"}, queue])
    job = await rota.submit(resources={"cpu": 3}, command=["true"])
    machines = cloud.MockCloud(tmp_path / "cloud", 0)
    first = start(cloud, "--boot=0")
    await eventually(lambda: rota.history(types=["checked"]))
    first.kill()
    start(cloud, "--boot=0", "--idle=0.5")

    assert (await job.wait(60)).phase == "Succeeded"
    (admission,) = await rota.history(types=["admitted"])
    (node,) = await rota.get("nodes")
    assert (admission.data["pods"][0]["node"], node["capacity"]["cpu"]) == (node["name"], "3")
    await eventually(lambda: not machines.running())
