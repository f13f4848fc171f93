"""The modules that commands load, which is most of their time. Workflow tools call them often."""

import asyncio
import os
import subprocess
import sys

from rota.client import connect
from tests.frontends import join_node, variables

HEAVY = {
    *("pydantic", "pydantic_core", "msgspec", "rota.events.models"),
    *("nats.js.api", "importlib.metadata._meta", "email", "aiohttp.client"),
    *("aiosqlite", "opentelemetry", "psutil", "rich", "ruamel.yaml"),
}


async def python(cluster, *words):
    """What it prints, and the modules that it has loaded."""
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-P", "-v", *words],
        env=os.environ | variables(cluster),
        capture_output=True,
        text=True,
    )
    lines = done.stderr.splitlines()
    assert done.returncode == 0, [line for line in lines if not line.startswith(("#", "import "))]
    return done.stdout, {line.split("'")[1] for line in lines if line.startswith("import '")}


async def test_slurms_commands_load_nothing_heavy(cluster):
    async with connect(cluster) as rota:
        await join_node(rota, "n1", cpu=4, memory="8Gi")
    for line, said in {
        "sbatch --hold -t 5 --mem=1G --array=1-2 -w n1 --wrap=true": "Submitted batch job 1",
        "squeue": "JobHeldUser",
        "scontrol show job 1": "JobState=PENDING",
        "scancel 1": "",
        "sacct -j 1": "CANCELLED",
    }.items():
        out, loaded = await python(cluster, "-m", "rota.cli.slurm", *line.split())
        assert said in out
        assert loaded & {"nats", "typer", *HEAVY} == {"nats"}, line


async def test_rota_submit_and_rota_sbatch_load_nothing_heavy(cluster):
    for line, said in {"submit true": "job-1", "sbatch --parsable --wrap=true": "2"}.items():
        out, loaded = await python(cluster, "-m", "rota.cli", *line.split())
        assert (out.strip(), loaded & {"nats", *HEAVY}) == (said, {"nats"}), line


async def test_other_commands_do_not_load_what_only_websockets_need(cluster):
    for line in ("get queues", "serve --help", "agent --help"):
        _, loaded = await python(cluster, "-m", "rota.cli", *line.split())
        assert loaded & {"nats", "aiohttp.client"} == {"nats"}, line


async def test_what_a_job_calls_on_its_own_node_does_not_load_nats(cluster):
    for line in ("srun --version", "scontrol show hostnames n[1-2]"):
        _, loaded = await python(cluster, "-m", "rota.cli.slurm", *line.split())
        assert loaded & {"nats", "typer", "signal", *HEAVY} == {"signal"}, line


async def test_what_was_left_out_of_nats_py_is_there_when_it_is_needed(cluster):
    program = """
from rota.cli.core_nats import load_core_nats
load_core_nats()
import nats
status = nats.js.api.Header.STATUS
from importlib.metadata import version
from nats.js.api import Header
print(status is Header.STATUS, version("nats-py")[:2])
"""
    assert (await python(cluster, "-c", program))[0] == "True 2.\n"
