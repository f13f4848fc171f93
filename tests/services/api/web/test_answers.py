"""What the page is told, where it once misled."""

from dataclasses import replace

import pytest

from rota.client import connect
from rota.events.bus.connection import Bus
from rota.events.bus.heartbeats import publish_heartbeat
from rota.events.bus.queries import ask_all
from rota.events.errors import Refused
from rota.events.heartbeats import Heartbeat
from rota.events.queries import Who
from rota.events.sign_in import SignInQuery
from rota.services.api.sign_in import answer_sign_in
from rota.services.api.web.tickets import Tickets
from tests.frontends import command_line, eventually, join_node
from tests.services.api.web.conftest import EVERY_PHASE
from tests.services.dispatch.campus import HUB


async def test_the_page_and_get_agree_on_what_is_borrowed(rota, port, cluster):
    for flavor in "ab":
        await join_node(rota, flavor, flavor=flavor, cpu=4, gpu=4)
    flavors = [{"name": name, "guarantee": {"gpu": 1}} for name in "ab"]
    teams = [{"kind": "Queue", "name": name, "guarantee": "10%"} for name in ("red", "blue")]
    await rota.apply([*teams, {"kind": "Queue", "name": "two", "flavors": flavors}])
    for queue, resources in [("two", {"gpu": 2, "cpu": 1}), ("default", {"cpu": 3})]:
        await (await rota.submit(queue=queue, resources=resources, flavors=["a"])).admitted()

    on_the_page = {
        queue["name"]: f"{share['resource']}={share['borrowed']:g}"
        for queue in (await port.ask("overview"))["queues"]
        for share in queue["shares"]
        if share["borrowed"]
    }
    rows = (await command_line(cluster)("get", "queues")).rows
    listed = {row["NAME"]: row["BORROWED"] for row in rows if row["BORROWED"] != "-"}
    assert on_the_page == listed == {"two": "gpu=1", "default": "cpu=3"}


async def test_a_gangs_story_is_short_and_has_its_ending(rota, port):
    await join_node(rota, "n2", cpu=120)
    job = await rota.submit(name="gang", count=110, resources={"cpu": 1})
    await job.admitted()
    pods = [pod["id"] for pod in (await port.ask("story", workload=job.id))["pods"]]
    for report in (rota.start, rota.finish):
        for pod in pods:
            await report("gang", pods=[pod])
    steps = (await port.ask("story", workload=job.id))["steps"]
    assert [(step["happened"], step["details"]) for step in steps[2:]] == [
        ("started", "110 pods"),
        ("released", "110 pods; exit code 0"),
        ("ended", "Succeeded; exit code 0"),
    ]


async def test_a_dispatched_workloads_story_offers_its_pods_output(rota, port):
    await rota.apply([HUB[0], HUB[1] | {"checks": []}])
    job = await rota.submit(queue="anywhere", command=["true"])
    await job.admitted()
    assert [pod["name"] for pod in (await port.ask("story", workload=job.id))["pods"]] == ["main.0"]


async def test_a_long_story_loses_its_middle(rota, port):
    job = await rota.submit(name="long", held=True)
    for priority in range(1, 110):
        await rota.update("long", priority=priority)
    await job.cancel()
    await job.wait()
    story = await port.ask("story", workload=job.id)
    assert (story["steps"][-1]["phase"], story["gap"]["before"]) == ("Cancelled", 20)
    assert len(story["steps"]) + story["gap"]["steps"] == len(await rota.history(workload=job.id))


async def test_a_member_is_found_by_its_number_and_ends_in_its_own_way(rota, port):
    async def found(text):
        page = await port.ask("workload-search", text=text, phases=EVERY_PHASE)
        return [each["name"] for each in page["items"]]

    array = await rota.submit(name="set", namespace="lab", array={"indexes": "16-17"})
    for name, code in [("lab/set.16", 3), ("lab/set.17", 0)]:
        assert await found(f"{array.id}_17") == ["set.17"]
        await (await rota.job(name)).admitted()
        await rota.finish(name, exit_code=code)
    assert (await array.wait()).phase == "Failed"
    assert await found(f"{array.id}_17") == ["set.17"]
    assert await found(str(array.id)) == ["set.17", "set.16"]
    for text, phase in [(f"{array.id}_17", "Succeeded"), (str(array.id), "Failed")]:
        status = (await port.ask("workload", workload=text))["status"]
        steps = (await port.ask("story", workload=status["id"]))["steps"]
        assert status["phase"] == steps[-1]["phase"] == phase


async def test_nodes_come_in_natural_order_or_the_fullest_first(rota, port, cluster):
    async def found(**query):
        return [each["name"] for each in (await port.ask("node-search", **query))["items"]]

    for name in ("n10", "n2"):
        await join_node(rota, name, cpu=8)
    await (await rota.submit(resources={"cpu": 1}, node_selector={"node": "n10"})).admitted()
    await command_line(cluster)("drain", "n2")
    listed = [row["NAME"] for row in (await command_line(cluster)("get", "nodes")).rows]
    assert await found() == await found(skip=50) == listed == ["n1", "n2", "n10"]
    assert await found(sort="fullness") == await found(sort="cpu") == ["n10", "n1", "n2"]
    assert await found(text="Drained") == ["n2"]


async def test_the_page_and_get_agree_on_nodes_in_a_window_or_with_a_gpu_withdrawn(
    rota, port, cluster
):
    async def joined():
        beat = Heartbeat.parse({"resources": {"cpu": 4, "gpu": 4}, "failedGpus": [2]})
        await publish_heartbeat(rota.bus, "n2", beat)
        return len(await rota.get("nodes")) == 2

    await eventually(joined)
    await command_line(cluster)("drain", "n1", "--at", "now", "--for", "1h")
    _, *lines = (await command_line(cluster)("get", "nodes")).out.splitlines()
    shown = (await port.ask("node-search"))["items"]
    for node, line in zip(shown, lines, strict=True):
        assert node["state"] in line.split() and line.endswith(node["trouble"])
    assert shown[1]["trouble"] == "GPU 2 is withdrawn"
    assert (await port.ask("node-search", text="drained"))["items"] == shown[:1]
    overview = await port.ask("overview")
    assert (overview["nodes"], overview["withdrawnGpus"]) == ({"held": 1, "open": 1}, 1)


def test_a_link_leads_to_where_users_reach_the_port(connection):
    for keys, address in [
        ({"http_url": "https://rota.example.org/a/"}, "https://rota.example.org/a"),
        ({"http_host": "::1", "http_port": 80}, "http://[::1]:80"),
    ]:
        link = Tickets(replace(connection, **keys)).link_for(Who("a", "b"), SignInQuery())["link"]
        assert link.startswith(f"{address}/#token=")


@pytest.mark.parametrize("url", ["nats://127.0.0.1:1", "nats://service:secret@127.0.0.1:1"])
async def test_the_clusters_token_is_not_enough_to_make_a_link(connection, url):
    bare = replace(connection, url="nats://127.0.0.1:1", nats_password=None)
    link = Tickets(bare).link_for(Who("admin", "root"), SignInQuery())["link"]
    with pytest.raises(Refused, match="no token or link of this cluster's"):
        await Tickets(replace(bare, url=url)).honour(link.partition("token=")[2])


async def test_there_is_no_link_where_nats_goes_by_certificates(connection, tmp_path):
    bus = Bus(None, None, replace(connection, tls_cert=tmp_path, nats_password=None))
    with pytest.raises(Refused, match="not a certificate"):
        await answer_sign_in(bus, None, Who("a", "b"), SignInQuery(natsPassword="any"))


class TestWithNoPort:
    @pytest.fixture
    def connection(self, connection):
        return replace(connection, http_port=None)

    async def test_signing_in_says_what_is_missing(self, cluster):
        async with connect(cluster) as rota:
            with pytest.raises(Refused, match="no api serves the dashboard"):
                await ask_all(rota.bus, SignInQuery())
