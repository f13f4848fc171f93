import asyncio
import socket
from contextlib import suppress

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rota.events.errors import RotaError
from rota.events.times import parse_instant
from rota.services.runtime.follower import Follower
from rota.services.runtime.serve import serve
from tests.frontends import eventually
from tests.services.api.web.conftest import EVERY_PHASE
from tests.services.runtime.rig import open_rig, submit


async def scrape(port):
    status, text = await port.get("/metrics")
    assert status == 200
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


async def status_of(port, path):
    with suppress(ConnectionError):
        return (await port.get(path))[0]


async def is_ready(port):
    return await status_of(port, "/readyz") == 200


async def test_data_needs_the_token_and_the_page_and_health_do_not(rota, port):
    for path in ("/metrics", "/api/overview", "/api/history", "/api/overview?token=open-sesame"):
        for headers in ({}, {"Authorization": "Bearer sésame"}, {"Authorization": "open-sesame"}):
            assert (await port.get(path, headers))[0] == 401
    for path in ("/", "/main.js", "/healthz", "/readyz"):
        assert (await port.get(path, {}))[0] == 200
    assert (await port.get("/api/overview"))[0] == 200


@pytest.mark.parametrize("token", [None])
async def test_a_port_with_no_token_answers_only_as_localhost(rota, port):
    hosts = {"localhost:1": 200, "[::1]:1": 200, "elsewhere.test": 403, "[": 403}
    assert {host: (await port.get("/api/overview", {"Host": host}))[0] for host in hosts} == hosts


async def test_a_bad_question_is_refused_with_its_cause(rota, port):
    for path, cause in {
        "/api/preview": "'preview' is not a query",
        "/api/overview?q=%7B": "not JSON",
        "/api/node-search?q=%7B%22skip%22:-1%7D": "skip",
    }.items():
        status, body = await port.get(path)
        assert status == 400
        assert cause in body


async def test_a_port_that_is_taken_is_named(connection):
    taken = socket.create_server(("127.0.0.1", connection.http_port))
    with taken, pytest.raises(RotaError, match=f"HTTP on 127.0.0.1, port {connection.http_port}"):
        await serve("api", connection)


async def test_api_stops_quietly_while_a_page_waits_for_news(connection, port, caplog, monkeypatch):
    awaited, reach = [], Follower.reach
    monkeypatch.setattr(Follower, "reach", lambda self, to: awaited.append(to) or reach(self, to))
    async with open_rig(connection) as rig:
        api = rig.start("api")
        await eventually(lambda: is_ready(port))
        waiting = asyncio.create_task(port.ask("news", after=99))
        await eventually(lambda: 100 in awaited)
        await rig.stop(api)
        with pytest.raises(ConnectionError):
            await waiting
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    assert await status_of(port, "/healthz") is None


async def test_prometheus_reads_the_metrics(rota, port):
    borrower = await rota.submit(name="all", queue="red", count=2, resources={"cpu": 2})
    await borrower.admitted()
    await (await rota.submit(name="back", queue="blue", resources={"cpu": "1500m"})).admitted()
    await (await rota.submit(name="never", queue="red", resources={"cpu": 9})).cancel()

    async def with_everyone_present():
        seen = await scrape(port)
        present = [count for key, count in seen.items() if key[0] == "rota_service_instances"]
        return present == [1, 1, 1, 1] and seen["rota_workload_endings_total", "Cancelled"] and seen

    seen = await eventually(with_everyone_present)
    expected = {
        ("rota_queue_pending", "red"): 1,
        ("rota_queue_running", "root"): 1,
        ("rota_queue_used", "default", "blue", "cpu"): 1.5,
        ("rota_queue_guarantee", "default", "blue", "cpu"): 2,
        ("rota_queue_max", "default", "blue", "cpu"): 4,
        ("rota_evictions_total", "red", "reclaim"): 2,
        ("rota_workload_endings_total", "Cancelled"): 1,
        ("rota_workload_wait_seconds_count", "blue"): 1,
        ("rota_workload_wait_seconds_bucket", "+Inf", "blue"): 1,
        ("rota_nodes", "open"): 1,
    }
    assert {key: seen.get(key) for key in expected} == expected
    assert 2 <= seen["rota_commit_latency_seconds_count", "scheduler"] < await rota.head()
    assert 0 <= seen["rota_service_lag", "scheduler"] < seen["rota_log_position",]


async def test_api_is_not_ready_and_counts_nothing_while_it_replays(connection, port, monkeypatch):
    async with open_rig(connection) as rig:
        rig.start("queues")
        await rig.send(submit("old", resources={"cpu": 1}))
        await rig.ask("workload.cancel", {"name": "old"})
        await rig.until(lambda: rig.state.ended)

        go_on, catch_up = asyncio.Event(), Follower.catch_up

        async def held_back(follower):
            await go_on.wait()
            await catch_up(follower)

        monkeypatch.setattr(Follower, "catch_up", held_back)
        rig.start("api")
        assert await eventually(lambda: status_of(port, "/healthz")) == 200
        assert [await status_of(port, path) for path in ("/readyz", "/metrics")] == [503, 503]
        go_on.set()
        await eventually(lambda: is_ready(port))
        seen = await scrape(port)
        assert seen["rota_workload_endings_total", "Cancelled"] == 0
        assert seen["rota_service_instances", "scheduler"] == 0


async def test_a_search_finds_the_same_before_and_after_an_ending(rota, port):
    labels = {"a": {"note": "École 100% [x]"}, "b": {"note": "it's *"}, "c": {}}
    jobs = [
        await rota.submit(name=f"job-{name}", queue="red", resources={"cpu": 9}, labels=each)
        for name, each in labels.items()
    ]
    expected = {
        "": "cba",
        "JOB-b": "b",
        "NOTE=éCOLE job": "a",
        "%": "a",
        "[x]": "a",
        "[ab]": "",
        "*": "b",
        "it's": "b",
        "?": "",
        "3": "c",
    }

    async def found(text="", **query):
        page = await port.ask("workload-search", text=text, phases=EVERY_PHASE, **query)
        return "".join(each["name"][-1] for each in page["items"])

    before = await rota.head()
    assert {text: await found(text) for text in expected} == expected
    for job in jobs:
        await job.cancel()
        await job.wait()
    assert {text: await found(text) for text in expected} == expected
    assert [await found(queue=queue) for queue in ("root", "blue")] == ["cba", ""]
    past = await port.ask("workload-search", phases=EVERY_PHASE, at=before)
    assert [each["phase"] for each in past["items"]] == ["Pending"] * 3


async def test_pages_of_live_and_ended_workloads_join_up(rota, port):
    jobs = await rota.submit_all({"name": f"w{n}", "resources": {"cpu": 9}} for n in range(160))
    await asyncio.gather(*(job.cancel() for job in jobs[::3]))
    ids, query = [], {}
    while query.get("before", True):
        page = await port.ask("workload-search", phases=EVERY_PHASE, **query)
        ids += [each["id"] for each in page["items"]]
        query = {"before": page["next"]}
    assert ids == list(range(160, 0, -1))


async def test_the_chart_has_the_area_that_was_used(rota, port):
    for name, cpu in (("gone", 1), ("stays", 2)):
        await (await rota.submit(name=name, queue="red", resources={"cpu": cpu})).admitted()
    await rota.finish("gone")
    since_ms = (await port.ask("overview"))["firstMs"]

    for start_ms in (since_ms, since_ms - 10**7, 0):
        series = await port.ask("series", resource="cpu", since=start_ms)
        [layer] = series["layers"]
        starts_ms = range(series["startMs"], series["endMs"], series["stepMs"])
        lengths_ms = [min(series["stepMs"], series["endMs"] - each) for each in starts_ms]
        area = sum(level * ms for level, ms in zip(layer["levels"], lengths_ms, strict=True))
        held_ms = 0
        for fact in await rota.history(types=["admitted", "released"]):
            cpus = 1 if fact.data["id"] == 1 else 2
            sign = 1 if fact.type.endswith("admitted") else -1
            held_ms += sign * cpus * (series["endMs"] - parse_instant(fact.event["time"]))
        assert (layer["queue"], area) == ("red", pytest.approx(held_ms, abs=0.01))
