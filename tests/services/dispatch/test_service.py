"""A hub and three workers with real services, keepers and pods, each under a prefix of one NATS."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

import pytest

from rota.client import Refused, connect
from rota.events.bus.connection import open_bus
from rota.events.bus.streams import ensure_streams
from rota.services.dispatch.link import ask
from rota.services.dispatch.service import run
from rota.services.dispatch.settings import DispatchSettings
from rota.services.runtime.serve import serve
from tests.services.agent.cable import open_cable
from tests.services.agent.nodes import open_nodes, output_of
from tests.services.agent.test_fencing import is_paused, seen
from tests.services.agent.watching import is_alive, number_in, until
from tests.services.dispatch.campus import CHECK, HUB, WORKER, WORKERS, runs_in, stamping

WAITS = "echo $$ >pid$ROTA_ATTEMPT; until [ -e go ]; do sleep 0.05; done"


async def stop(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


@asynccontextmanager
async def open_worker(connection, name):
    async with open_bus(connection, name="test") as bus:
        await ensure_streams(bus)
    tasks = [
        asyncio.create_task(serve(each, connection)) for each in ("queues", "scheduler", "api")
    ]
    try:
        async with open_nodes(connection) as nodes, connect(connection) as client:
            nodes.start(name, resources={"cpu": 4_000}, run_as=("root",))
            await client.apply(WORKER)
            await seen(client, "nodes", name)
            yield client
    finally:
        for task in tasks:
            await stop(task)


class Campus:
    def __init__(self, hub, stack):
        self.hub, self._stack = hub, stack
        self.workers, self.cables = {}, {}

    async def add(self, *names):
        for name in names:
            hub = self.hub
            connection = replace(hub, prefix=hub.prefix + name, home=hub.home / name)
            self.workers[name] = await self._stack.enter_async_context(
                open_worker(connection, name)
            )
            self.cables[name] = await self._stack.enter_async_context(open_cable(connection))

    def dispatch(self, **keys):
        clusters = [
            {
                "name": name,
                "url": to.connection.url,
                "prefix": to.connection.prefix,
                "queue": "guests",
            }
            for name, to in self.cables.items()
        ]
        keys = {"check": CHECK, "clusters": clusters, "lease": "16s", **keys}
        task = asyncio.create_task(run(self.hub, DispatchSettings.parse(keys)))
        self._stack.push_async_callback(stop, task)
        return task

    async def is_idle(self):
        async with asyncio.timeout(60):
            while any([await each.get("workloads") for each in self.workers.values()]):
                await asyncio.sleep(0.05)
        return True


@pytest.fixture
async def campus(cluster, rota):
    await rota.apply(HUB)
    async with AsyncExitStack() as stack:
        yield Campus(cluster, stack)


async def test_each_runs_once_over_three_clusters_and_two_dispatchers_that_die(
    campus, rota, tmp_path
):
    await campus.add(*WORKERS)
    job = await rota.submit(stamping(tmp_path, array={"indexes": "1-30"}))
    for done in (3, 12):
        both = [campus.dispatch(headStart="0s"), campus.dispatch()]
        await until(lambda done=done: len(list(tmp_path.glob("*.stamps"))) >= done)
        for each in both:
            await stop(each)
    campus.dispatch()
    assert (await job.wait(timeout=120)).succeeded
    runs = runs_in(tmp_path)
    assert {name: len(own) for name, own in runs.items()} == {str(n): 1 for n in range(1, 31)}
    assert {own[0].node for own in runs.values()} == set(WORKERS)
    assert await campus.is_idle()


async def test_a_cluster_that_is_cut_off_pauses_its_copy_before_another_runs_it(
    campus, rota, tmp_path
):
    await campus.add("east", "west")
    campus.dispatch(lease="2s", lostAfter="2s")
    await campus.workers["west"].apply([WORKER[0] | {"state": "held"}])
    script = f"trap 'touch termed' TERM; echo on $ROTA_NODE; {WAITS}"
    job = await rota.submit(name="job", queue="anywhere", script=script, workdir=str(tmp_path))
    pid = await number_in(await until(lambda: next(tmp_path.glob("pid*"), None)))
    campus.cables["east"].whole.clear()
    await campus.workers["east"].apply([{"kind": "Settings", "gracePeriod": "0s"}])
    await campus.workers["west"].apply(WORKER)
    await until(lambda: len(list(tmp_path.glob("pid*"))) > 1)
    assert is_paused(pid)

    campus.cables["east"].whole.set()
    await until(lambda: not is_alive(pid))
    (tmp_path / "go").touch()
    assert (await job.wait(timeout=60)).succeeded
    assert not (tmp_path / "termed").exists()
    requeued = (await rota.history(types=["requeued"]))[0].data
    assert (requeued["cause"], requeued["message"]) == (
        "Lost",
        "the cluster east was silent for 2s",
    )


async def test_owner_env_output_and_exit_code_pass_through_to_a_dependent(campus, rota, tmp_path):
    await campus.add("east")
    campus.hub = replace(campus.hub, scope="other")  # as by a stray ROTA_NAMESPACE
    campus.dispatch()
    script = 'echo "$WORD $ROTA_ATTEMPT" | tee -a log; exit 3'
    keys = {"namespace": "lab", "owner": "root", "queue": "anywhere", "workdir": str(tmp_path)}
    job = await rota.submit(name="job", script=script, env={"WORD": "hello"}, **keys)
    then = await rota.submit(
        after=[{"name": "job", "state": "failed"}],
        command=["cat", "log"],
        output="%j.out",
        **keys,
    )
    outcome = await job.wait(timeout=60)
    assert (outcome.phase, outcome.reason, outcome.exit_code) == ("Failed", "Error", 3)
    assert (await job.status())["used"]["peakMemory"] > 0
    assert await output_of(rota, "lab/job") == "hello 1\n"
    assert (await then.wait(timeout=60)).succeeded
    assert (tmp_path / f"{then.id}.out").read_text() == "hello 1\n"
    copy, _ = await campus.workers["east"].get("workloads", all=True)
    assert (copy["namespace"], copy["owner"], copy["name"]) == ("lab", "root", "job-campus-1-1")


async def test_a_new_limit_a_requeue_and_a_cancel_reach_the_copy(campus, rota, tmp_path):
    await campus.add("east")
    campus.dispatch()
    keys = {"queue": "anywhere", "workdir": str(tmp_path), "time_limit": "1h"}
    job = await rota.submit(name="job", script=f"echo try $ROTA_ATTEMPT; {WAITS}", **keys)
    first = await number_in(tmp_path / "pid1")
    await rota.update("job", time_limit="2h")
    await seen(campus.workers["east"], "workloads", "job-campus-1-1", timeLimit="2h")
    with pytest.raises(Refused, match="runs on another cluster"):
        await rota.signal("job", "USR1")
    await rota.requeue("job")
    second = await number_in(tmp_path / "pid2")
    assert not is_alive(first)
    await job.cancel()
    assert (await job.wait(timeout=60)).phase == "Cancelled"
    assert not is_alive(second)
    assert [await output_of(rota, "job", attempt=n) for n in (1, 2)] == ["try 1\n", "try 2\n"]


async def test_what_no_cluster_can_take_is_rejected_with_the_reason(campus, rota):
    await campus.add("east")
    await campus.workers["east"].apply([WORKER[0] | {"timeLimit": {"max": "1h"}}])
    await rota.apply([{"kind": "Flavor", "name": "pool", "placement": "external"}])
    pool = [{"name": "pool", "extra": {"cpu": 1}}]
    await rota.apply([HUB[1] | {"name": "mistaken", "flavors": pool}])
    campus.dispatch()
    true = {"queue": "anywhere", "command": ["true"]}
    for workload, reason in [
        (true | {"timeLimit": "2h"}, "east: a timeLimit of 2h is above the 1h"),
        (true | {"count": 2, "minCount": 1, "elastic": True}, "an elastic workload cannot"),
        (true | {"queue": "mistaken"}, "lacks `placement: remote`"),
        (true | {"origin": {"id": 1, "attempt": 1}}, "it is a copy"),
        ({"queue": "anywhere"}, "with a command or a script"),
    ]:
        outcome = await (await rota.submit(workload)).wait(timeout=60)
        assert (outcome.phase, outcome.reason) == ("Failed", "Rejected")
        assert reason in outcome.message


async def test_its_owner_is_told_why_no_worker_has_room_and_an_arrays_cancel_withdraws_all(
    campus, rota
):
    await campus.add("east")
    campus.dispatch(lease="4s", headStart="0s")
    keys = {"queue": "anywhere", "command": ["true"], "resources": {"cpu": 5}}
    await rota.submit(name="wide", array={"indexes": "1-2"}, **keys)
    async with asyncio.timeout(60):
        while "(east: NeverFits)" not in (await rota.get("workloads", "wide.2"))[0]["message"]:
            await asyncio.sleep(0.05)
    await rota.cancel("wide")
    assert await campus.is_idle()


async def test_only_an_admin_may_do_a_dispatchers_part(cluster, rota):
    await rota.apply(HUB)
    async with connect(replace(cluster, namespace="lab", principal="ann")) as ann:
        job = await ann.submit(name="job", queue="anywhere", command=["true"], env={"KEY": "x"})
        await seen(ann, "workloads", "job", reason="Checks")
        for what in ("submissions", "lease"):
            with pytest.raises(Refused, match="only an admin"):
                await ask(ann, what, 0, ids=[job.id])
        await rota.check(CHECK, "lab/job", "ready")
        await job.admitted(timeout=60)
        for asking in (
            ann.finish("job"),
            ann.requeue("job", lost="it is gone"),
            ann.submit(origin={"id": 1, "attempt": 1}),
        ):
            with pytest.raises(Refused, match=r"only (an admin|its dispatcher)"):
                await asking


async def test_no_answer_to_the_check_leads_to_output_that_is_not_the_copys(campus, rota):
    await campus.add("east")
    other = await campus.workers["east"].submit(owner="root", command=["echo", "private"])
    assert (await other.wait(timeout=60)).succeeded
    job = await rota.submit(name="job", queue="anywhere", command=["true"], requeue=False)
    await seen(rota, "workloads", "job", reason="Checks")
    choice = f"on east as workload {other.id}, by leases of 1ms"
    await rota.check(CHECK, "job", "ready", message=choice)
    campus.dispatch(lease="4s")
    assert not (await job.wait(timeout=60)).succeeded
    with pytest.raises(Refused, match="the cluster east has no record of it"):
        await output_of(rota, "job")
