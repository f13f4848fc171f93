"""The handlers, with no NATS, against answers worked out from the facts alone."""

import os
from collections import Counter
from datetime import datetime

import pytest
from pydantic_core import to_json

from rota.events import limits
from rota.events.errors import Refused
from rota.events.queries import (
    ConfigQuery,
    HistoryQuery,
    LocalQueuesQuery,
    QueuesQuery,
    UsageQuery,
    Who,
    WorkloadsQuery,
)
from rota.formats.traces import read_trace
from rota.services.api.exported import open_view, view_pages
from rota.simulator.replay import Replay
from rota.simulator.stand_ins import Errand, StandIns
from rota.simulator.virtual import VirtualCluster
from tests.busy_log import busy_log

ADMIN, EARTH = Who("admin", "root"), Who("earth", "ada")
ENDED = ("Succeeded", "Failed", "Cancelled")


@pytest.fixture
async def view(monkeypatch):
    monkeypatch.setattr(limits, "PAGE_ITEMS", 17)  # so that every long answer is paged
    async with open_view(busy_log().records) as view:
        yield view


async def ask(view, model, who=ADMIN, **keys):
    pages = view_pages(view, model.parse(keys), who)
    return [item async for page in pages for item in page["items"]]


async def facts(view, who=ADMIN, **keys):
    batches = await ask(view, HistoryQuery, who, **keys)
    return [(batch["position"], event) for batch in batches for event in batch["facts"]]


def workloads():
    log = busy_log()
    return log.live[len(log.records)]["workloads"]


def array_of():
    return next(e for _, e in busy_log().facts if "indexes" in e["data"])


async def test_workloads_pass_every_filter(view):
    for keys, passes in [
        ({}, lambda w: w["phase"] not in ENDED),
        ({"all": True}, lambda w: True),
        ({"phases": ["Failed", "Running"]}, lambda w: w["phase"] in ("Failed", "Running")),
        ({"all": True, "queue": "lab"}, lambda w: w["queue"] in ("vision", "speech")),
        ({"all": True, "namespace": "mars"}, lambda w: w["namespace"] == "mars"),
        (
            {"all": True, "user": "bo", "selector": "tier!=dev"},
            lambda w: (w["owner"], w["labels"]["tier"]) == ("bo", "prod"),
        ),
    ]:
        expected = [workload for workload in workloads() if passes(workload)]
        assert expected
        assert await ask(view, WorkloadsQuery, **keys) == expected, keys


async def test_a_name_means_its_latest_bearer_and_with_all_every_one(view):
    arrays = {e["subject"] for _, e in busy_log().facts if "indexes" in e["data"]}
    names = Counter(f"{w['namespace']}/{w['name']}" for w in workloads())
    for name in [name for name, count in names.items() if count > 1 and name not in arrays]:
        bearers = [w for w in workloads() if f"{w['namespace']}/{w['name']}" == name]
        assert await ask(view, WorkloadsQuery, names=[name]) == bearers[-1:]
        assert await ask(view, WorkloadsQuery, names=[name], all=True) == bearers
    assert max(names.values()) > 1
    assert await ask(view, WorkloadsQuery, names=["nobody"]) == []


async def test_an_array_stands_for_its_members_and_a_number_for_an_id(view):
    array = array_of()
    id, namespace = array["data"]["id"], array["subject"].partition("/")[0]
    members = [w for w in workloads() if id < w["id"] <= id + 3]
    assert await ask(view, WorkloadsQuery, ids=[id]) == members
    assert await ask(view, WorkloadsQuery, names=[f"{namespace}/{id}"]) == members
    assert await ask(view, WorkloadsQuery, names=[f"{namespace}/{id}_1"]) == members[1:2]
    assert await ask(view, WorkloadsQuery, names=[f"venus/{id}"]) == []


async def test_ended_workloads_outlast_what_the_state_remembers(monkeypatch):
    cluster = VirtualCluster()
    monkeypatch.setattr(limits, "REMEMBERED", 4)
    for n in range(12):
        cluster.ask(Errand("workload.submit", {"name": f"job{n}"}))
        cluster.ask(Errand("workload.cancel", {"name": f"job{n}"}))
    async with open_view(cluster.log) as view:
        assert view.state.find("default/job0") is None
        assert len(await ask(view, WorkloadsQuery, all=True)) == 12
        [first] = await ask(view, WorkloadsQuery, names=["job0"])
    assert (first["id"], first["phase"]) == (1, "Cancelled")


async def test_a_namespace_sees_only_its_own(view):
    own = [w for w in workloads() if w["namespace"] == "earth"]
    assert [w["id"] for w in await ask(view, WorkloadsQuery, EARTH, all=True)] == [
        w["id"] for w in own
    ]
    others = [w["id"] for w in workloads() if w["namespace"] == "mars"]
    assert await ask(view, WorkloadsQuery, EARTH, ids=others) == []
    assert await facts(view, EARTH, workload=others[0]) == []
    assert await facts(view, EARTH) == [
        (position, event)
        for position, event in busy_log().facts
        if ".workload." in event["type"] and event["subject"].startswith("earth/")
    ]
    assert [each["namespace"] for each in await ask(view, LocalQueuesQuery, EARTH)] == ["earth"]
    assert "mars" not in str(await ask(view, ConfigQuery, EARTH))
    assert [each["name"] for each in await ask(view, UsageQuery, EARTH, by="namespace")] == [
        "earth"
    ]
    assert "mars/" in str(await ask(view, QueuesQuery))
    assert "mars/" not in str(await ask(view, QueuesQuery, EARTH))
    for model, keys in [
        (WorkloadsQuery, {"names": ["mars/job1"]}),
        (WorkloadsQuery, {"namespace": "mars"}),
        (LocalQueuesQuery, {"names": ["mars/main"]}),
        (HistoryQuery, {"workload": "mars/job1"}),
        (HistoryQuery, {"namespace": "admin"}),
        (UsageQuery, {"namespace": "mars"}),
    ]:
        with pytest.raises(Refused, match="namespace earth cannot read"):
            await ask(view, model, EARTH, **keys)


async def test_history_passes_every_filter(view):
    everything = busy_log().facts
    time = everything[len(everything) // 2][1]["time"]
    owned = {w["id"] for w in workloads() if w["owner"] == "bo"}
    in_lab = {w["id"] for w in workloads() if w["queue"] in ("vision", "speech")}
    admitted = [e["data"] for _, e in everything if e["type"].endswith("admitted")]
    on_n1 = {pod["id"] for each in admitted for pod in each["pods"] if pod["node"] == "n1"}

    def is_a(event, *types):
        return event["type"].endswith(types)

    for keys, passes in [
        ({}, lambda p, e: True),
        ({"after": 40, "through": 90}, lambda p, e: 40 < p <= 90),
        ({"since": time}, lambda p, e: e["time"] >= time),
        ({"until": time}, lambda p, e: e["time"] <= time),
        ({"types": ["lost", "workload.preempted"]}, lambda p, e: is_a(e, "lost", "preempted")),
        ({"user": "simulator"}, lambda p, e: e.get("asker") == "admin/simulator"),
        (
            {"user": "bo", "types": ["admitted", "released"]},
            lambda p, e: is_a(e, "admitted", "released") and e["data"]["id"] in owned,
        ),
        (
            {"queue": "lab", "types": ["started"]},
            lambda p, e: is_a(e, "started") and e["data"]["id"] in in_lab,
        ),
        (
            {"node": "n1", "types": ["released", "lost"]},
            lambda p, e: is_a(e, "lost") or (is_a(e, "released") and on_n1 & {*e["data"]["pods"]}),
        ),
    ]:
        expected = [(position, event) for position, event in everything if passes(position, event)]
        assert expected
        assert await facts(view, **keys) == expected, keys


async def test_an_arrays_history_has_its_members_and_a_members_has_the_arrays(view):
    id = array_of()["data"]["id"]

    async def found(asked):
        return [pair for pair in await facts(view, workload=asked) if "id" in pair[1]["data"]]

    def about(*ids):
        return [pair for pair in busy_log().facts if pair[1]["data"].get("id") in ids]

    assert await found(id) == about(*range(id, id + 4))
    assert about(id)[-1][1]["type"] == "rota.workload.ended"
    for member in range(id + 1, id + 4):  # up to its own ending, and so without the array's
        shared = about(id, member)
        assert await found(member) == shared[: shared.index(about(member)[-1]) + 1]


async def test_pages_stay_below_their_size(view, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 3_000)
    pages = [page async for page in view_pages(view, WorkloadsQuery(all=True))]
    assert [workload for page in pages for workload in page["items"]] == workloads()
    assert max(len(to_json(page["items"])) for page in pages) <= 3_001


async def test_usage_is_the_sum_over_pods_within_the_period(view):
    everything = busy_log().facts
    since, until = (everything[len(everything) * n // 4][1]["time"] for n in (1, 3))
    pods, released = {}, {}
    for _, event in everything:
        if event["type"].endswith("admitted"):
            pods |= {pod["id"]: (pod, event) for pod in event["data"]["pods"]}
        elif event["type"].endswith("released"):
            released |= dict.fromkeys(event["data"]["pods"], event["time"])
    assert pods.keys() - released.keys(), "some must still run"

    for period in ({}, {"since": since, "until": until}):
        cpu = Counter()
        for id, (pod, event) in pods.items():
            start = max(event["time"], period.get("since", ""))
            end = min(released.get(id, "9"), period.get("until", everything[-1][1]["time"]))
            held = datetime.fromisoformat(end) - datetime.fromisoformat(start)
            size = {"500m": 0.5, "1": 1, "2": 2}[pod["resources"]["cpu"]]
            cpu[event["data"]["queue"]] += size * max(0, held.total_seconds())
        groups = await ask(view, UsageQuery, **period)
        assert {g["name"]: g["resourceSeconds"]["cpu"] for g in groups} == pytest.approx(cpu)


@pytest.mark.long
@pytest.mark.skipif(not os.environ.get("ROTA_LONG_TESTS"), reason="long: set ROTA_LONG_TESTS=1")
async def test_usage_over_the_alibaba_trace_gives_its_known_totals(shared_data):
    traces = shared_data / "traces"
    trace = read_trace(
        traces / "openb_pod_list_default.csv", traces / "openb_node_list_all_node.csv"
    )
    cluster = VirtualCluster(StandIns(report_starts=False))
    await Replay(cluster, trace).run(at_once=True)
    async with open_view(cluster.log) as view:
        [default] = await ask(view, UsageQuery)
    assert default["resourceSeconds"]["cpu"] == 2_506_537_593.492
    assert default["resourceSeconds"]["gpu"] == 185_294_426.970
