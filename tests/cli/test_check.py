"""Admission checks on live services: the command, the client, and a check's own credential."""

import asyncio
import os
import signal
from contextlib import aclosing

import pytest

from rota.client import Refused, connect
from tests.frontends import CLOUD, cloud_queue, command_line, eventually


async def test_the_command_lists_and_answers_and_a_late_answer_fails(cluster, rota):
    await rota.apply([CLOUD, cloud_queue() | {"checks": ["approval", "data"]}])
    run, job = command_line(cluster), await rota.submit(name="train")
    await eventually(lambda: rota.allotments("data"))
    await run("check", "data", "train", "pending", "-m", "copying")
    (row,) = (await run("check", "data")).out.splitlines()[1:]
    assert row.startswith("default/train") and row.endswith("copying")
    assert "did you mean 'approval'" in (await run("check", "aproval", code=1)).err

    await run("check", "approval", "train", "ready")
    assert "nothing to change" in (await run("check", "approval", "train", "ready")).err
    await run("check", "data", "train", "retry", "--after", "0s")
    await eventually(lambda: rota.allotments("data"))
    await run("check", "approval", "train", "ready", "--allotment", 1, code=1)
    await run("check", "approval", "train", "reject", "-m", "too big")
    assert "too big" in (await job.status())["message"]
    await run("check", "data", "train", "ready", code=1)
    assert "no workload waits" in (await run("check", "data")).err
    assert not await rota.history(types=["admitted"])


async def test_a_check_has_its_own_credential_and_follows_through_a_kill_of_every_service(
    up, tmp_path
):
    up.start("--no-agent")
    up.rota("access", "add", "data", "--role", "check", "--file", tmp_path / "data.json")
    async with (
        connect(up.connection) as admin,
        connect(credentials=str(tmp_path / "data.json")) as check,
        aclosing(check.follow_check("data")) as following,
        asyncio.timeout(150),
    ):
        await admin.apply([CLOUD, cloud_queue() | {"checks": ["approval", "data"]}])
        job = await admin.submit(namespace="lab", command=["true"], env={"KEY": "secret"})
        allotment = await anext(following)
        assert (allotment.id, allotment.answer) == (job.id, "pending")
        assert "secret" not in str(allotment.status)
        for overreach in (
            lambda: check.check("approval", allotment.workload, "ready"),
            lambda: check.allotments("approval"),
            lambda: check.cancel(allotment.workload),
            lambda: check.submit(command=["true"]),
        ):
            with pytest.raises(Refused):
                await overreach()

        for name in ("queues", "scheduler", "preemptor", "api"):
            os.kill(up.pids[name], signal.SIGKILL)
        assert await check.answer(allotment, "ready")
        assert (await job.status())["reason"] == "Checks"
        await admin.check("approval", allotment.workload, "ready")
        assert (await anext(following)).closed == "admitted"
