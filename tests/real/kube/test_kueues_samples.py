"""Kueue's own example files, as they are."""

import asyncio
import subprocess

import pytest

from tests.real.kube.user import User
from tests.up import ROTA


@pytest.fixture
async def default(kube):
    """The samples name that namespace."""
    user = User(kube.plane, kube.api, kube.rota, "default")
    yield user
    await user.clear()


@pytest.fixture
def apply(cluster, shared_data):
    async def apply(*names):
        flags = [f"--url={cluster.url}", f"--prefix={cluster.prefix}"]
        files = [word for name in names for word in ("-f", shared_data / "kueue" / name)]
        command = [*ROTA, "apply", *flags, *files]
        await asyncio.to_thread(subprocess.run, command, check=True)

    return apply


async def create(user, sample):
    return await user.kubectl("create", "-f", sample, "--output=jsonpath={.metadata.name}")


async def test_the_sample_jobs_fill_their_quota_and_the_next_waits(default, apply, shared_data):
    await apply("admission-fair-sharing-setup.yaml")
    samples = [shared_data / f"kueue/lq-{each}-simple-job.yaml" for each in "aaab"]
    *fitting, last = [await create(default, sample) for sample in samples]
    pods = [await default.pods(name, 1) for name in fitting]
    assert "cpu" in await default.event(last, "Quota")
    await default.pods(last, 0)
    await default.set_phase(pods[0], "Succeeded")
    await default.pods(last, 1)


async def test_a_cohorts_borrower_is_preempted_and_resumes(default, apply):
    parts = ("resource-flavors", "cohorts", "cluster-queues", "local-queues", "priority-classes")
    await apply(*(f"viz-{part}.yaml" for part in parts))
    research, critical = (
        {"kueue.x-k8s.io/priority-class": name} for name in ("long-term-research", "human-critical")
    )
    await default.create("agi", "agi-model-queue", cpu="1500m", labels=research)
    borrowers = await default.run(await default.pods("agi", 1))
    await default.create("rescue", "emergency-queue", cpu=1, labels=critical)
    await default.let_stop(borrowers)
    assert "rescue" in await default.event("agi", "Preempted")
    await default.set_phase(await default.pods("rescue", 1), "Succeeded")
    await default.pods("agi", 1)
    await default.workload("agi", phase="Running", attempt=2)


async def test_under_fair_users_the_local_queue_that_holds_least_goes_first(
    default, apply, shared_data
):
    await apply("admission-fair-sharing-setup.yaml")
    (manifest,) = await default.rota.get("config", "cluster-queue")
    await default.rota.apply([manifest | {"strategy": "FairUsers"}])
    of_a, of_b = (shared_data / f"kueue/lq-{each}-simple-job.yaml" for each in "ab")
    first, *_, older = [await create(default, of_a) for _ in range(4)]
    newer = await create(default, of_b)
    await default.workload(newer, phase="Pending")
    await default.delete(first)
    await default.pods(newer, 1)
    await default.workload(older, phase="Pending")
