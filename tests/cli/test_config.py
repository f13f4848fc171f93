import asyncio
import json

import pytest

from rota.client import connect
from tests.frontends import command_line, join_node, run_command

TREE = """\
kind: Queue
name: vision
guarantee: 25%
timeLimit: {default: 90m}
---
kind: Flavor
name: cloud
placement: external
labels: {spot: "no", zone: "1"}
---
kind: Queue
name: burst
flavors: [{name: cloud, guarantee: {memory: 16Gi}}]
---
kind: LocalQueue
namespace: lab
name: main
queue: vision
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "tree.yaml").write_text(TREE)
    return tmp_path / "tree.yaml"


@pytest.fixture
async def rota(cluster):
    return command_line(cluster)


async def queues(rota):
    return {row["NAME"] for row in (await rota("get", "queues")).rows}


async def test_apply_says_what_it_changed_and_a_dry_run_changes_nothing(rota, file):
    assert "Queue vision created (dry run)" in (await rota("apply", "-f", file, "--dry-run")).out
    assert await queues(rota) == {"root", "default"}
    assert "LocalQueue lab/main created\n" in (await rota("apply", "-f", file)).out
    file.write_text(TREE.replace("25%", "30%"))
    lines = (await rota("apply", "-f", file)).out.splitlines()
    assert lines[:2] == ["Queue vision changed", "Flavor cloud unchanged"]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("kind: Queue\nname: b\nguarante: 5%", "bad.yaml:3: guarante: unknown key"),
        ("kind: Queue\nname: b\nguarantee: 85%", "110"),
        ("kind: Queue\nname: [", "bad.yaml:"),
    ],
)
async def test_nothing_of_a_bad_apply_takes_effect(rota, file, last, cause):
    file.with_name("bad.yaml").write_text(last)
    ran = await rota("apply", "-f", file, "-f", file.with_name("bad.yaml"), code=1)
    assert (ran.out, cause in ran.err) == ("", True)
    assert await queues(rota) == {"root", "default"}


async def test_the_config_that_get_writes_is_what_apply_reads(rota, file):
    await rota("apply", "-f", file)
    before = json.loads((await rota("get", "config", "-o", "json")).out)
    written = file.with_name("written.yaml")
    written.write_text((await rota("get", "queues", "-o", "yaml", "--config")).out)
    await rota("delete", "-f", file)
    assert await queues(rota) == {"root", "default"}
    await rota("apply", "-f", written)
    assert json.loads((await rota("get", "config", "-o", "json")).out) == before


async def test_a_delete_takes_effect_whole_or_not_at_all(rota, file):
    await rota("apply", "-f", file)
    await rota("delete", "queue", "vision", "nothing", code=1)
    await rota("delete", "workload", "a", code=2)
    assert "vision" in await queues(rota)
    assert (await rota("delete", "localqueue", "lab/main")).out == "LocalQueue lab/main deleted\n"
    assert (await rota("get", "localqueues")).rows == []


async def test_drain_and_resume_keep_the_rest_of_a_nodes_manifest(rota, cluster):
    manifest = {"kind": "Node", "name": "n1", "labels": {"rack": "a"}, "resources": {"cpu": "3"}}
    async with connect(cluster) as client:
        await join_node(client, "n1", cpu=4)
        await join_node(client, "n2", cpu=4)
        await client.apply([manifest])
    await rota("drain", "n1", "nothing", code=1)
    assert {row["STATE"] for row in (await rota("get", "nodes")).rows} == {"open"}
    await rota("drain", "n1", "--reason", "fan\x1b[2J")
    await rota("drain", "n2", "--evict")
    rows = (await rota("get", "nodes")).rows
    assert [(row["STATE"], row["USED/CAPACITY"], row["REASON"]) for row in rows] == [
        ("held", "cpu=0/3", r"fan\x1b[2J"),
        ("evicting", "cpu=0/4", "-"),
    ]
    await rota("resume", "n1")
    written = await rota("get", "nodes", "n1", "--config", "-o", "json")
    assert json.loads(written.out) == [manifest | {"state": "open"}]


async def test_a_drain_at_a_time_is_a_window_which_the_same_drain_amends(rota, cluster):
    async with connect(cluster) as client:
        await join_node(client, "n1", cpu=4)
        await join_node(client, "n2", cpu=4)
    at = ("--at", "2099-01-31T08:00+01:00")
    await rota("drain", "n1", "nothing", *at, "--for", "4h", code=1)
    for wrong in (at, ("--for", "4h"), (*at, "--for", "0s"), ("--at", "2001-01-01", "--for", "1h")):
        await rota("drain", "n1", *wrong, code=2)
    await rota("drain", "n1", *at, "--for", "1h")
    said = (await rota("drain", "n1", *at, "--for", "4h", "--reason", "BIOS")).out
    [window] = json.loads((await rota("get", "windows", "-o", "json")).out)
    assert window["name"] in said
    assert [window[key] for key in ("nodes", "reason", "start", "end")] == [
        ["n1"],
        "BIOS",
        "2099-01-31T07:00:00.000Z",
        "2099-01-31T11:00:00.000Z",
    ]
    assert f"{window['name']} takes it at {window['start']}" in (await rota("get", "nodes")).out
    await rota("drain", "n2", "--at", "now", "--for", "1h", "--reason", "new fan")
    assert [row["STATE"] for row in (await rota("get", "nodes")).rows] == ["open", "held"]
    assert "n2 stays held, new fan; in the window" in (await rota("resume", "n2")).out


async def test_an_export_answers_for_the_past_with_no_server(rota, file, cluster):
    await rota("apply", "-f", file)
    position = json.loads((await rota("status", "-o", "json")).out)["position"]
    await rota("delete", "queue", "burst")
    export = file.with_name("log.jsonl")
    where = ("--url", cluster.url, "--prefix", cluster.prefix)
    assert (await asyncio.to_thread(run_command, "audit", "export", export, *where)).code == 0
    for at, present in (((), False), (("--at", position), True)):
        ran = await asyncio.to_thread(run_command, "get", "queues", "--from", export, *at)
        assert ("burst" in ran.out, "vision" in ran.out) == (present, True)
