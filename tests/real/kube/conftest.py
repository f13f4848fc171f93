"""A real control plane, with the frontend under the role that rota ships."""

import asyncio
import os
import uuid
from contextlib import asynccontextmanager, suppress

import pytest

from benchmarks.control_plane import MISSING, control_plane
from rota.client import connect
from rota.services.kube.api import open_api
from rota.services.kube.service import run
from tests.real.kube.user import User, queue


@pytest.fixture(scope="session", autouse=True)
def _kubernetes_is_installed():
    if MISSING:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(MISSING)


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kube")) as plane:
        yield plane


@pytest.fixture
async def user(plane, rota):
    """In a namespace of its own. The queue `main` has 4 CPUs of the flavor `spot`."""
    flavor = {"kind": "Flavor", "name": "spot", "placement": "external"}
    flavor |= {"labels": {"pool": "spot"}, "tolerations": ["spot=true"]}
    await rota.apply([flavor, queue("main", cpu=4, preemption={"withinQueue": "lower"})])
    async with open_api(plane.admin, None) as api:
        user = User(plane, api, rota, f"n{uuid.uuid4().hex[:8]}")
        await user.post("/api/v1/namespaces", {"metadata": {"name": user.namespace}})
        yield user
        await user.clear()


@pytest.fixture
def frontend(plane, cluster):
    """`async with frontend():` runs it. It keeps nothing, so leaving is as good as a kill."""

    @asynccontextmanager
    async def running(ready_timeout_ms=0, backoff_ms=1000):
        async with open_api(plane.frontend, None) as api, connect(cluster) as rota:
            task = asyncio.create_task(run(api, rota, ready_timeout_ms, backoff_ms))
            try:
                yield
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    return running


@pytest.fixture
async def kube(user, frontend):
    """The user, while the frontend runs."""
    async with frontend():
        yield user
