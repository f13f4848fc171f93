import getpass
from pathlib import Path

import pytest

from tests.frontends import command_line, eventually
from tests.services.agent.nodes import open_nodes

PIPELINE = Path(__file__).parents[2] / "examples/pipeline"


@pytest.fixture
async def rota(cluster, tmp_path, monkeypatch):
    """The command line, in an empty folder, with two agents behind it."""
    monkeypatch.chdir(tmp_path)
    rota = command_line(cluster)

    async def both_have_joined():
        return len((await rota("get", "nodes")).rows) == 2

    async with open_nodes(cluster) as nodes:
        for name in ("a", "b"):
            resources = {"cpu": 4_000, "memory": 2**30}
            nodes.start(name, resources=resources, run_as=(getpass.getuser(),))
        await eventually(both_have_joined)
        yield rota


async def test_the_example_pipeline_runs_on_two_agents(rota, tmp_path):
    prepare = int((await rota("sbatch", "--parsable", PIPELINE / "prepare.sbatch")).out)
    count = await rota(
        "sbatch", "--parsable", "-d", f"afterok:{prepare}", PIPELINE / "count.sbatch"
    )
    await rota("sbatch", "--wait", "-d", f"afterok:{int(count.out)}", PIPELINE / "summarise.sbatch")
    assert (tmp_path / "summary.out").read_text() == "9592 primes in 100 parts\n"
    assert {log.read_text().split()[-1] for log in tmp_path.glob("logs/count-*.out")} == {"a", "b"}


async def test_jobs_share_a_name_spread_over_nodes_and_exit_as_in_slurm(rota, tmp_path):
    held = await rota("sbatch", "-J", "same", "--hold", "--tmp=1G", "--wrap", "true")
    assert held == (0, "Submitted batch job 1\n", "--tmp: not honoured\n")

    task = "srun sh -c 'echo $SLURM_JOB_NAME $SLURM_PROCID of $SLURM_NTASKS'"
    await rota("sbatch", "-J", "same", "-W", "-N2", "--ntasks-per-node=2", "--wrap", task)
    lines = (tmp_path / "slurm-2.out").read_text().splitlines()
    assert sorted(lines) == [f"same {rank} of 4" for rank in range(4)]

    (tmp_path / "exit.sh").write_text('#!/bin/sh\nexit "$2"\n')
    await rota("sbatch", "--wait", "exit.sh", "--url", "7", code=7)


async def test_test_only_shows_no_variable_and_queues_nothing(cluster, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    rota = command_line(cluster)
    ran = await rota("sbatch", "--test-only", "--mem=2G", "--wrap", "true")
    assert "memory: 2Gi" in ran.out
    assert "hunter2" not in ran.out
    assert (await rota("get", "workloads", "--all", "-o", "json")).out == "[]\n"


async def test_what_the_queue_manager_refuses_reads_as_it_does_under_test_only(cluster):
    rota, words = command_line(cluster), ("--container-image=-x", "--wrap", "true")
    sent = await rota("sbatch", *words, code=1)
    checked = await rota("sbatch", "--test-only", *words, code=1)
    assert sent.err == checked.err
    assert sent.err.startswith("rota: wrap: as a Workload, image: '-x' is not an image")
