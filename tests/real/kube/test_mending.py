"""What happened while the frontend was down, or deaf, is found from the two sides alone."""

import asyncio

import pytest

from benchmarks.control_plane import DEPLOY
from rota.services.kube import api as api_module
from rota.services.kube.api import Rejected
from rota.services.kube.mirror import Mirror
from rota.services.kube.objects import Job
from tests.real.kube.user import until


async def test_while_it_is_down_labelled_jobs_wait_and_others_run(user, frontend):
    assert (await user.create("labelled"))["spec"]["suspend"]
    await user.create("plain", queue=None)
    await user.pods("plain", 1)
    version = (await user.get("plain"))["metadata"]["generation"]
    async with frontend():
        await user.pods("labelled", 1)
    assert (await user.get("plain"))["metadata"]["generation"] == version
    assert await user.workloads("plain") == []


async def test_each_change_of_an_absence_is_mended(user, frontend):
    async with frontend():
        for name in ("done", "deleted", "requeued"):
            await user.create(name)
            await user.pods(name, 1)
        await user.create("fleeting", ttlSecondsAfterFinished=0)
        await user.pods("fleeting", 1)
        await user.create("cancelled", cpu=4)
        await user.workload("cancelled", phase="Pending")

    for name in ("done", "fleeting"):
        await user.set_phase(await user.pods(name, 1), "Succeeded")
    await user.delete("deleted")
    await user.create("deleted")
    for name, ask in (("cancelled", user.rota.cancel), ("requeued", user.rota.requeue)):
        await ask(f"{user.namespace}/{(await user.workload(name))['name']}")

    async def is_being_deleted():
        return "deletionTimestamp" in (await user.get("fleeting"))["metadata"]

    async def is_gone():
        return await user.get("fleeting") is None

    await until(is_being_deleted)
    async with frontend():
        await user.workload("done", phase="Succeeded")
        await user.workload("fleeting", phase="Succeeded")
        await until(is_gone)
        await user.workload("requeued", phase="Running", attempt=2)
        await user.event("cancelled", "Ended")
        await until(lambda: user.rota.history(types=["ended"], workload=2))
        await user.workload("deleted", phase="Running")
        assert [each["phase"] for each in await user.workloads("deleted")] == [
            "Cancelled",
            "Running",
        ]
        assert [each["phase"] for each in await user.workloads("cancelled")] == ["Cancelled"]


async def test_a_watch_that_has_expired_is_followed_by_a_list_in_pages(user, monkeypatch):
    monkeypatch.setattr(api_module, "_PAGE_ITEMS", 2)
    present = set()

    def on_change(job, is_there):
        (present.add if is_there else present.remove)(job["metadata"]["name"])

    mirror = Mirror(user.api, Job.path(user.namespace), on_change)
    await user.create("old")
    await mirror.fill()
    await user.delete("old")
    names = {f"new-{number}" for number in range(5)}
    for name in names:
        await user.create(name)
    await asyncio.to_thread(user.plane.crash_api_server)  # it forgets the changes so far
    with pytest.raises(Rejected, match="too old"):
        await anext(user.api.watch(Job.path(user.namespace), mirror._version))

    async def has_caught_up():
        return present == names

    following = asyncio.create_task(mirror.run())
    await until(has_caught_up)
    following.cancel()


async def test_the_deployment_is_valid_under_the_strictest_pod_security(user):
    label = "pod-security.kubernetes.io/warn=restricted"
    await user.kubectl("label", "--overwrite", "namespace", "rota", label)
    words = ("apply", "--dry-run=server", "--warnings-as-errors", "--namespace=rota")
    await user.kubectl(*words, "--filename", DEPLOY / "deployment.yaml")
