"""`history`, `usage`, `audit` and `get --at`."""

import asyncio
import csv
import json
from dataclasses import replace

import pytest

from rota.client import connect
from rota.events.bus.log import Log
from rota.events.facts import FACT_TYPES
from rota.events.times import format_instant
from rota.projections.history.words import _DETAILS, fact_words
from rota.services.runtime.serve import serve
from rota.simulator.stand_ins import Behaviour, Errand
from rota.simulator.virtual import VirtualCluster
from tests.busy_log import NODES, bus_with, busy_log, export_lines, write_export
from tests.frontends import CLOUD, cloud_queue, command_line, run_command


@pytest.fixture
def export(tmp_path):
    return write_export(tmp_path / "busy.jsonl", busy_log().records)


def audit(connection, *words):
    where = ("--url", connection.url, "--prefix", connection.prefix)
    return asyncio.to_thread(run_command, "audit", *words, *where)


def test_history_has_a_line_for_every_fact(export):
    lines = run_command("history", "--from", export).out.splitlines()[1:]
    positions = [int(line.split()[0]) for line in lines if not line.startswith(" ")]
    assert positions == [position for position, _ in busy_log().facts]


def test_facts_are_told_in_plain_words():
    def details(type, **data):
        return fact_words({"type": f"rota.workload.{type}", "data": {"id": 1, **data}})[1]

    assert details("updated", backoffOver=True) == "the time that it waited for has come"
    assert details("updated", held=False, timeLimit="2h") == (
        "it is no longer held; time limit is now 2h"
    )
    failed = {"phase": "Failed", "reason": "Error", "exitCode": 3}
    assert details("ended", **failed, message="exit code 3") == "Failed; Error: exit code 3"
    assert details("ended", **failed) == "Failed; Error; exit code 3"


def test_every_type_of_fact_has_words():
    assert {f"rota.{type}" for type in _DETAILS} == FACT_TYPES.keys()


def test_a_config_change_is_a_diff_against_what_the_filters_left_out(export):
    ran = run_command("history", "--from", export, "--type", "applied", "--after", 20)
    _, fact, *diff = (" ".join(line.split()) for line in ran.out.splitlines())
    assert fact.endswith("config.applied - admin/simulator Queue ops")
    assert diff == ["~ Queue ops", "- guarantee: 40%", "+ guarantee: 30%", "+ max.cpu: 9"]


def test_history_as_json_is_the_facts_with_their_positions(export):
    ran = run_command("history", "--from", export, "--type", "lost,preempted", "-o", "json")
    assert json.loads(ran.out) == [
        event | {"position": position}
        for position, event in busy_log().facts
        if event["type"].endswith(("lost", "preempted"))
    ]
    assert json.loads(run_command("history", "nobody", "--from", export, "-o", "json").out) == []


def test_get_reads_the_past_from_an_export(export):
    position, live = sorted(busy_log().live.items())[10]
    ran = run_command("get", "workloads", "--all", "--at", position, "--from", export, "-o", "json")
    assert json.loads(ran.out) == live["workloads"]


@pytest.mark.parametrize(
    "words", [("history", "--since", "soon"), ("history", "--type", "x"), ("usage", "--until", "?")]
)
def test_a_flag_that_cannot_be_read_is_wrong_usage(export, words):
    ran = run_command(*words, "--from", export)
    assert (ran.code, ran.out) == (2, "")
    assert "is not a" in ran.err


def test_usage_tells_what_was_used_of_what_was_held(tmp_path):
    cluster = VirtualCluster()
    cluster.hear(NODES)
    start_ms = cluster.now_ms
    for name in "ab":
        cluster.ask(Errand("workload.submit", {"name": name, "resources": {"cpu": 1}}))
    cluster.advance_to(start_ms + 7_200_000)
    for name, hours in (("a", 0.5), ("b", 1)):
        used = {"cpuSeconds": hours * 3600, "peakMemory": int(hours * 2**30)}
        cluster.ask(Errand("workload.finish", {"name": name, "used": used}))
    cluster.advance_to(cluster.now_ms + 1_000)
    usage = ("usage", "--from", write_export(tmp_path / "log.jsonl", cluster.log))

    assert list(run_command(*usage).rows[-1].items())[1:] == [
        *(("CPU-HOURS", "4.000"), ("CPU-HOURS-USED", "1.500"), ("PEAK-MEMORY-GIB", "1.000"))
    ]
    halfway = format_instant(start_ms + 3_600_000)
    [group] = json.loads(run_command(*usage, "--since", halfway, "-o", "json").out)
    assert group["used"] == {"cpuSeconds": pytest.approx(2700, abs=1), "peakMemory": 2**30}


def test_usage_adds_up_by_account_what_has_ended_and_what_runs(tmp_path):
    cluster = VirtualCluster()
    cluster.hear(NODES)
    for name, account in (("a", "lab@gpu"), ("b", "lab@gpu"), ("c", None)):
        keys = {"name": name, "account": account, "resources": {"cpu": 0.5}}
        cluster.ask(Errand("workload.submit", keys))
    cluster.advance_to(cluster.now_ms + 7_200_000)
    cluster.ask(Errand("workload.finish", {"name": "a"}))
    export = write_export(tmp_path / "log.jsonl", cluster.log)
    rows = run_command("usage", "--by", "account", "--from", export).rows
    hours = {row["ACCOUNT"]: row["CPU-HOURS"] for row in rows}
    assert hours == {"(none)": "1.000", "lab@gpu": "2.000", "TOTAL": "3.000"}


def test_names_and_messages_stay_text(tmp_path):
    cluster = VirtualCluster()
    cluster.hear(NODES)
    node = {"kind": "Node", "name": "n0", "reason": "\x1b[2J\nfake"}
    cluster.ask(Errand("config.apply", {"manifests": [{"kind": "Queue", "name": "-1-A1"}, node]}))
    workload = {"queue": "-1-A1", "resources": {"cpu": 2, "memory": "512Mi"}}
    cluster.ask(Errand("workload.submit", workload, Behaviour(runs_for_ms=5_400_000)))
    cluster.advance_to(cluster.now_ms + 10**7)
    export = write_export(tmp_path / "log.jsonl", cluster.log)

    assert list(csv.reader(run_command("usage", "--from", export, "-o", "csv").out.split())) == [
        ["queue", "cpu-hours", "memory-GiB-hours"],
        ["'-1-A1", "3.000000", "0.750000"],
    ]
    assert run_command("usage", "--from", export).rows[-1]["CPU-HOURS"] == "3.000"
    assert "+ reason: \\x1b[2J\\nfake" in run_command("history", "--from", export).out


async def test_a_restored_cluster_has_the_same_past_and_goes_on(cluster, tmp_path):
    async with connect(cluster) as rota:
        await rota.apply([CLOUD, cloud_queue(cpu=1)])
        await (await rota.submit(name="first")).admitted()
        await rota.submit(name="second", env={"TOKEN": "x"})
    backup = tmp_path / "backup.jsonl"
    assert "without workloads' env and scripts" in (await audit(cluster, "export", backup)).err
    head = (await audit(cluster, "verify", backup, "--decisions")).out
    assert len(head) == 65
    assert "services are running" in (await audit(cluster, "import", backup)).err

    restored = replace(cluster, prefix=f"{cluster.prefix}r")
    imported = await audit(restored, "import", backup)
    assert imported.out == head
    assert "1 unfinished workload had an env or a script" in imported.err
    async with asyncio.TaskGroup() as tasks:
        services = [tasks.create_task(serve(n, restored)) for n in ("queues", "scheduler", "api")]
        async with connect(restored) as rota:
            await rota.finish("first")
            await (await rota.job("second")).admitted()
        history = await command_line(restored)("history", "first")
        verified = await audit(restored, "verify", "--earlier", head, "--decisions")
        for service in services:
            service.cancel()
    facts = [row["FACT"] for row in history.rows]
    assert facts == ["queued", "admitted", "released", "ended"]
    assert (verified.code, verified.out == head) == (0, False)


async def test_an_import_goes_on_from_where_it_stopped_but_joins_no_other_log(connection, tmp_path):
    records = busy_log().records
    async with bus_with(connection, records[:20]) as bus:
        ran = await audit(connection, "import", write_export(tmp_path / "a.jsonl", records[:30]))
        assert "Imported 10 of 30 commits" in ran.err
        assert "warning: an export is the log alone" in ran.err
        ran = await audit(connection, "import", write_export(tmp_path / "b.jsonl", records[:25]))
        assert (ran.code, "a log of its own: its position 26" in ran.err) == (1, True)
        assert await Log(bus).head() == 30


async def test_a_damaged_export_is_named_and_its_import_changes_nothing(connection, tmp_path):
    lines = export_lines(busy_log().records[:30])
    lines[28] = lines[28].replace(b"2030", b"2031")
    (tmp_path / "log.jsonl").write_bytes(b"".join(lines))
    async with bus_with(connection, []) as bus:
        for command in ("verify", "import"):
            ran = await audit(connection, command, tmp_path / "log.jsonl")
            assert (ran.code, ran.out) == (1, "")
            assert "log.jsonl:29: position 29 was changed" in ran.err
        assert await Log(bus).head() == 0
