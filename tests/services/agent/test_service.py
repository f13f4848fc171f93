"""Whole lives of pods: real services, NATS, keepers and processes."""

import asyncio
import json
import shutil
import sys
from contextlib import aclosing, suppress
from dataclasses import replace

import pytest
from nats.aio.client import Client
from nats.errors import NoRespondersError

from rota.client import Invalid, Refused, connect
from rota.client.logs import read_output
from rota.events.assignments import AssignmentsQuery
from rota.events.bus.connection import open_bus
from rota.events.bus.queries import ask
from rota.events.bus.streams import ensure_streams
from rota.events.heartbeats import read_heartbeat
from rota.events.output import LogsQuery
from rota.services.agent import pulse, service
from rota.services.agent.settings import AgentSettings
from rota.services.runtime.serve import serve
from tests.services.agent.nodes import open_nodes, output_of
from tests.services.agent.watching import is_alive, keeper_of, kill, number_in, until

WAITS = "echo $$ >>pid; echo before; until [ -e go ]; do sleep 0.02; done; echo after; exit 7"

MEETS = """#!{python} -S
import os, signal, socket, time
rank, attempt = os.environ["RANK"], os.environ["ROTA_ATTEMPT"]
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
master = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
if rank == "0":
    print("met", socket.create_server(master).accept()[0].recv(9).decode(), flush=True)
else:
    while (line := socket.socket()).connect_ex(master):
        time.sleep(0.02)
    line.send(os.environ["WORLD_SIZE"].encode())
if attempt == "1":
    open("ready" + rank, "w").write("1")
    signal.sigwait([signal.SIGTERM])
    open("checkpoint" + rank, "w").write("step 5")
else:
    print("from", open("checkpoint" + rank).read())
"""


async def waiting_job(rota, folder, **keys):
    """A job whose start is in the log, and its pid."""
    before = await rota.head()
    job = await rota.submit(name="job", script=WAITS, workdir=str(folder), **keys)
    await fact(rota, "workload.started", before)
    return job, await number_in(folder / "pid")


async def fact(rota, type, after=0):
    async with aclosing(rota.watch(after=after)) as facts:
        while (found := await anext(facts)).type != f"rota.{type}":
            pass
    return found


async def test_a_job_runs_where_and_how_it_was_told_and_ends_as_it_exits(nodes, rota, tmp_path):
    nodes.start()
    command = ["sh", "-c", "echo $PWD $WORD $ROTA_WORKLOAD $ROTA_NODE; exit 3"]
    job = await rota.submit(name="a", command=command, env={"WORD": "é"}, workdir=str(tmp_path))
    assert (await job.wait()).exit_code == 3
    assert await output_of(rota, "a") == f"{tmp_path} é default/a n1\n"

    outcome = await (await rota.submit(command=["no-such-command"])).wait()
    assert (outcome.phase, outcome.exit_code) == ("Failed", 127)
    assert "cannot run no-such-command" in outcome.message


async def test_each_task_of_an_array_runs_once_and_knows_its_index(nodes, rota, tmp_path):
    nodes.start()
    script = "srun printenv SLURM_ARRAY_TASK_ID SLURM_ARRAY_TASK_MAX >>all"
    keys = {"script": script, "workdir": str(tmp_path), "output": "%x-%A_%a"}
    job = await rota.submit(name="sweep", array={"indexes": "2-20:2"}, **keys)
    assert (await job.wait()).succeeded
    lines = sorted(map(int, (tmp_path / "all").read_text().split()))
    assert lines == [*range(2, 21, 2), *[20] * 10]
    assert f"{tmp_path}/sweep-{job.id}_4\n" in await output_of(rota, "sweep.4")
    with pytest.raises(Invalid, match=r"such as default/sweep\.2"):
        await output_of(rota, "sweep")


async def test_environments_that_fill_several_answers_all_arrive(nodes, rota):
    env = {f"V{number}": "x" * 100_000 for number in range(3)}
    script = "test ${#V2} = 100000"
    jobs = [await rota.submit(script=script, env=env) for _ in range(5)]
    nodes.start()
    assert all([(await job.wait()).succeeded for job in jobs])


async def test_a_gang_meets_is_stopped_checkpoints_and_resumes(nodes, rota, tmp_path):
    nodes.start("n1")
    nodes.start("n2.lab")
    script = MEETS.format(python=sys.executable)
    job = await rota.submit(name="g", script=script, count=2, max_per_node=1, workdir=str(tmp_path))
    await number_in(tmp_path / "ready0")
    await number_in(tmp_path / "ready1")
    followed = asyncio.create_task(output_of(rota, "g", pod="0", attempt=1, follow=True))
    await rota.requeue("g")
    assert (await job.wait()).succeeded
    assert await followed == "met 2\n"
    assert await output_of(rota, "g") == "met 2\nfrom step 5\nfrom step 5\n"
    assert await output_of(rota, "g", pod="main.1") == "from step 5\n"


async def test_a_job_that_ignores_term_is_killed_at_the_deadline(nodes, rota, tmp_path):
    await rota.apply([{"kind": "Settings", "gracePeriod": "200ms"}])
    nodes.start()
    job = await rota.submit(script="trap '' TERM; " + WAITS, workdir=str(tmp_path))
    pid = await number_in(tmp_path / "pid")
    await job.cancel()
    assert (await job.wait()).phase == "Cancelled"
    assert not is_alive(pid)


async def test_a_pod_outlives_its_agent_keeper_and_spool(nodes, rota, tmp_path):
    nodes.start()
    job, pid = await waiting_job(rota, tmp_path)
    followed = asyncio.create_task(output_of(rota, "job", follow=True))
    await nodes.stop()
    await kill(keeper_of(pid)[0])
    shutil.rmtree(nodes.spool)
    nodes.start()
    assert (await (await rota.submit(command=["true"])).wait()).succeeded
    assert is_alive(pid)
    (tmp_path / "go").touch()
    assert (await job.wait()).exit_code == 7
    assert await followed == "before\nafter\n"
    assert (tmp_path / "pid").read_text() == f"{pid}\n"


async def test_a_keeper_that_is_killed_is_replaced(nodes, rota, tmp_path):
    nodes.start()
    job, pid = await waiting_job(rota, tmp_path)
    await kill(keeper_of(pid)[0])
    await job.cancel()
    assert (await job.wait()).phase == "Cancelled"
    assert not is_alive(pid)


async def test_a_pod_that_has_vanished_is_lost_and_not_started_again(nodes, rota, tmp_path):
    nodes.start()
    job, pid = await waiting_job(rota, tmp_path, requeue=False)
    await nodes.stop()
    await kill(*keeper_of(pid), pid)
    shutil.rmtree(nodes.spool)
    nodes.start()
    outcome = await job.wait()
    assert (outcome.phase, outcome.reason) == ("Failed", "Lost")
    assert (tmp_path / "pid").read_text() == f"{pid}\n"


async def test_a_node_that_returns_kills_what_was_given_up(nodes, rota, tmp_path):
    nodes.start()
    job, pid = await waiting_job(rota, tmp_path, requeue=False)
    await nodes.stop()
    await rota.apply([{"kind": "Settings", "nodeTimeout": "300ms"}])
    assert (await job.wait()).reason == "Lost"
    assert is_alive(pid)
    with pytest.raises(Refused, match="node n1, whose agent does not answer"):
        await output_of(rota, "job")
    nodes.start()
    await until(lambda: not is_alive(pid))


async def streams_of(bus):
    """By subject, since a list of all the server's streams comes in pages."""
    subjects = json.dumps({"subject": f"{bus.subjects.prefix}.>"}).encode()
    answer = await bus.nats.request("$JS.API.STREAM.NAMES", subjects, timeout=30)
    return json.loads(answer.data)["streams"] or []


async def test_a_new_logs_first_pod_is_not_taken_for_the_old_ones(connection, tmp_path):
    async def start_cluster(home):
        async with open_bus(connection, name="test") as bus:
            for name in await streams_of(bus):
                await bus.jetstream.delete_stream(name)
            await ensure_streams(bus)
        own = replace(connection, home=tmp_path / home)
        return [asyncio.create_task(serve(name, own)) for name in ("queues", "scheduler", "api")]

    async def stop(services):
        for task in services:
            task.cancel()
        await asyncio.wait(services)

    async with open_nodes(connection) as nodes:
        services = await start_cluster("old")
        nodes.start()
        async with connect(connection) as rota:
            _, pid = await waiting_job(rota, tmp_path)
        await stop(services)
        services = await start_cluster("new")
        async with connect(connection) as rota:
            job = await rota.submit(name="job", command=["printenv", "ROTA_POD"])
            assert (await job.wait()).succeeded
            assert await output_of(rota, "job") == "1\n"
        await until(lambda: not is_alive(pid))
        await stop(services)


async def test_a_failing_gpu_gets_no_more_pods(nvml, nodes, rota, monkeypatch):
    monkeypatch.setattr(pulse, "_GPU_CHECK_S", 0.02)
    nodes.start()
    assert (await fact(rota, "node.joined")).data["resources"]["gpu"] == "3"
    nvml.memory_codes[1] = 15
    assert (await fact(rota, "node.changed")).data["failedGpus"] == [1]
    await rota.submit(name="a", command=["printenv", "CUDA_VISIBLE_DEVICES"], resources={"gpu": 2})
    assert await output_of(rota, "a", follow=True) == "GPU-fake-0,GPU-fake-2\n"


async def test_output_and_assignments_are_for_their_owners(nodes, cluster):
    def as_(namespace, principal):
        return connect(replace(cluster, namespace=namespace, principal=principal))

    nodes.start()
    async with as_("lab", "ann") as ann, as_("lab", "bob") as bob, as_("other", "ann") as other:
        job = await ann.submit(name="a", command=["echo", "mine"])
        assert await output_of(ann, "a", follow=True) == "mine\n"
        own = await bob.submit(name="b", command=["true"])
        await own.wait()
        running = await ann.submit(name="runs", command=["sleep", "600"])
        for name, follow in (("a", False), ("runs", True)):
            with pytest.raises(Refused, match=f"lab/{name} is ann's"):
                await output_of(bob, name, follow=follow)
        await running.cancel()
        for client, workload, words in ((bob, own, "has had no pod"), (other, job, "no workload")):
            with pytest.raises(Refused, match=words):
                await ask(client.bus, "logs", LogsQuery(workload=workload.id, pod=1))
        with pytest.raises(Refused, match="only a node's agent"):
            await ask(bob.bus, "assignments", AssignmentsQuery())
    async with as_("auditor", "eve") as auditor:
        assert await output_of(auditor, "lab/a") == "mine\n"


async def test_long_output_is_read_from_where_it_is_still_kept(nodes, rota):
    nodes.start(log_bytes=600_000)
    await (await rota.submit(name="a", command=["seq", "200000"])).wait()
    pieces = []
    await read_output(rota, "a", pieces.append)
    whole = "".join(f"{number + 1}\n" for number in range(200_000)).encode()
    assert b"".join(piece.data for piece in pieces) == whole[-600_000:]
    assert sum(piece.skipped for piece in pieces) == len(whole) - 600_000

    await rota.submit(name="held", command=["true"], held=True)
    for name, choice, words in (
        ("a", {"attempt": 2}, "no attempt 2; its latest is 1"),
        ("a", {"pod": "3"}, "no pod 3; it has main.0"),
        ("held", {}, "has not been admitted"),
    ):
        with pytest.raises(Refused, match=words):
            await output_of(rota, name, **choice)


async def test_heartbeats_keep_up_with_a_lowered_node_timeout(nodes, rota, monkeypatch):
    monkeypatch.setattr(pulse, "_SLOWEST_S", 3600)
    monkeypatch.setattr(pulse, "_UNTIL_TOLD_S", 3600)
    await rota.apply([{"kind": "Settings", "nodeTimeout": "1d"}])
    nodes.start()
    await (await rota.submit(command=["true"])).wait()
    beats = await rota.bus.nats.subscribe(rota.bus.subjects.heartbeat("n1"))
    await rota.apply([{"kind": "Settings", "nodeTimeout": "400ms"}])
    for _ in range(4):
        assert read_heartbeat((await beats.next_msg(timeout=60)).data).resources["cpu"] == 64_000


async def test_an_agent_stops_even_if_nats_swallows_the_cancel(connection, monkeypatch):
    asked = asyncio.Event()

    async def swallow(*_, **__):
        asked.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        raise NoRespondersError

    monkeypatch.setattr(Client, "request", swallow)
    agent = asyncio.create_task(service.run(connection, AgentSettings(name="n1")))
    await asked.wait()
    agent.cancel()
    await until(agent.cancelled)
