"""Kubernetes Jobs admitted a second, beside plain patches on the same API server.

There is no Job controller, so both figures leave out the making of pods.
"""

import asyncio
import subprocess
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from rota.client import connect
from rota.formats.kueue.jobs import QUEUE_LABEL
from rota.services.kube.objects import Job, Json

from .control_plane import MISSING, control_plane
from .figures import Figure, WrongResult, itemise, ratio, require
from .processes import ROTA, Stopwatch, rota_up

if TYPE_CHECKING:  # it needs the extra `kube`
    from rota.services.kube.api import Api

_WHAT = "Jobs submitted, admitted and resumed"


def _job(name: str) -> Json:
    container = {"name": "main", "image": "any", "resources": {"requests": {"cpu": "1"}}}
    return {
        "metadata": {"name": name, "labels": {QUEUE_LABEL: "main"}},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }


def _manifests(jobs: int) -> list[Json]:
    return [
        {"kind": "Flavor", "name": "pool", "placement": "external", "labels": {"pool": "a"}},
        {
            "kind": "Queue",
            "name": "main",
            "flavors": [{"name": "pool", "guarantee": {"cpu": jobs}}],
        },
    ]


async def _await_resumes(api: "Api", version: str, jobs: int) -> None:
    resumed: set[str] = set()
    while True:
        async for event in api.watch(Job.path("default"), version):
            job = event["object"]
            version = job["metadata"]["resourceVersion"]
            if event["type"] == "MODIFIED" and not job["spec"]["suspend"]:
                require(
                    "nodeSelector", job["spec"]["template"]["spec"]["nodeSelector"], {"pool": "a"}
                )
                resumed.add(job["metadata"]["name"])
                if len(resumed) == jobs:
                    return


def _rate(what: str, jobs: int, watch: Stopwatch) -> Figure:
    cpu_ms = {name: 1000 * cpu_s / jobs for name, cpu_s in watch.cpu_s.items()}
    return Figure(what, jobs / watch.wall_s, "a second", note=f"CPU ms each: {itemise(cpu_ms)}")


async def measure(quick: bool) -> AsyncIterator[Figure]:
    if MISSING:
        yield Figure(_WHAT, None, "a second", note=MISSING)
        return
    from rota.services.kube.api import open_api

    names = [f"job-{number}" for number in range(50 if quick else 2_000)]
    with (
        tempfile.TemporaryDirectory() as folder,
        control_plane(Path(folder), controllers=False) as plane,
    ):
        servers = {name: psutil.Process(each.pid) for name, each in plane.processes.items()}
        servers["benchmark"] = psutil.Process()
        async with (
            open_api(plane.admin, None) as admin,
            open_api(plane.frontend, None) as api,
            rota_up(_manifests(len(names))) as (connection, services),
        ):
            await asyncio.gather(*(admin.create(Job.path("default"), _job(each)) for each in names))
            watch, plain = Stopwatch(servers), {"metadata": {"annotations": {"seen": "yes"}}}
            await asyncio.gather(*(api.patch(Job.path("default", each), plain) for each in names))
            patches = _rate("plain patches of a Job", len(names), watch)
            version = (await api.get(Job.path("default"), limit=1))["metadata"]["resourceVersion"]

            flags = (f"--kubeconfig={plane.frontend}", f"--home={connection.home}")
            process = await asyncio.create_subprocess_exec(
                *ROTA, "kube", *flags, stderr=subprocess.PIPE
            )
            try:
                assert process.stderr
                if b"queueing" not in (said := await process.stderr.readline()):
                    raise WrongResult(f"rota kube said {said!r}")
                watch = Stopwatch({**servers, **services, "kube": psutil.Process(process.pid)})
                await _await_resumes(api, version, len(names))
                admissions = _rate(_WHAT, len(names), watch)
            finally:
                if process.returncode is None:
                    process.kill()
                await process.wait()
            async with connect(connection) as rota:
                require("admissions", len(await rota.history(types=["admitted"])), len(names))
    yield patches
    yield admissions
    yield ratio("Jobs admitted, to plain patches", admissions, patches, at_least=0.5)
