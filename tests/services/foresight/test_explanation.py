import json
from random import Random

import pytest

from rota.events.commits import decode_commit
from rota.events.facts import Admitted
from rota.events.times import format_instant
from rota.services.foresight.estimate import estimate
from rota.services.foresight.explanation import explain_live
from rota.simulator.faults.checks import check_indexes, fingerprint
from rota.simulator.stand_ins import Errand
from rota.simulator.virtual import START_MS
from tests.foreseeing import MINUTE_MS, busy_cluster, cluster_of, queue, submit, wait

AMPLE_S = 600


def explain(cluster, name, namespace=None, cpu_s=AMPLE_S):
    target = cluster.state.find(name if "/" in name else f"default/{name}")
    return [*explain_live(cluster.state, cluster.now_ms, target, namespace, cpu_s)][-1]


def minute(count):
    return format_instant(START_MS + count * MINUTE_MS)


def starts(cluster):
    """When each workload really gets pods from now on."""
    seen = len(cluster.log)
    while cluster.step(cluster.now_ms + 10_000 * MINUTE_MS):
        pass
    commits = map(decode_commit, reversed(cluster.log[seen:]))
    return {f.subject: c.time_ms for c in commits for f in c.facts if isinstance(f, Admitted)}


def crowded():
    cluster = cluster_of(
        queue("a", guarantee="50%", max={"cpu": 6}, reserveAfter="0s"),
        queue("b", guarantee="50%", submitters=["default/ann"]),
        queue("private", guarantee="0%", submitters=["lab/*"]),
        queue("default", state="closed"),
        nodes=2,
        cpu=4,
    )
    submit(cluster, "one", 3, queue="a", timeLimit="1h")
    submit(cluster, "lab/secret", 3, queue="a", timeLimit="2h")
    submit(cluster, "big", 2, queue="a", count=2, timeLimit="1h")
    return cluster


def test_a_place_follows_smallest_first_and_its_patience():
    cluster = cluster_of(queue("default", strategy="SmallestFirst", patience="1h"), cpu=1)
    submit(cluster, "running", timeLimit="9h")
    submit(cluster, "held", timeLimit="1m", held=True)
    submit(cluster, "long", timeLimit="2h")
    wait(cluster, 30 * MINUTE_MS)
    submit(cluster, "short", timeLimit="1h")

    def places():
        return [explain(cluster, name)["place"]["position"] for name in ("short", "long", "held")]

    assert places() == [1, 2, 3]
    wait(cluster, 30 * MINUTE_MS)
    assert places() == [2, 1, 3]


def test_it_says_what_is_lacking_where_and_who_holds_it():
    explained = explain(crowded(), "big")
    assert explained["place"] == {"queue": "a", "position": 1, "of": 1}
    assert [(x["queue"], x["nodes"], x["needs"], x["free"]) for x in explained["lacks"]] == [
        ("a", [], "4", "0"),
        (None, ["n1", "n2"], "2", "1"),
    ]
    assert [(x["name"], x["holds"], x["until"]) for x in explained["holders"]] == [
        ("default/one", {"cpu": "3"}, minute(60)),
        ("lab/secret", {"cpu": "3"}, minute(120)),
    ]
    assert explained["start"]["at"] == minute(120)


def test_a_namespace_is_not_told_the_names_of_anothers_workloads():
    cluster = crowded()
    assert "secret" in json.dumps(explain(cluster, "big"))
    explained = explain(cluster, "big", "default")
    assert "secret" not in json.dumps(explained)
    assert [holder["name"] for holder in explained["holders"]] == ["default/one", None]


@pytest.mark.parametrize("seed", range(6))
def test_where_every_job_runs_to_its_limit_and_none_arrives_every_estimate_is_exact(seed):
    random = Random(seed)
    rights = {"preemption": {"withinQueue": "lower", "after": "2m"}}
    strategy = random.choice(["StrictFIFO", "BestEffortFIFO", "FairUsers"])
    queues = [queue(name, guarantee="1w", strategy=strategy, **rights) for name in "ab"]
    cluster = cluster_of(*queues, nodes=3, cpu=4)
    for number in range(16):
        keys = {"queue": random.choice("ab"), "priority": random.choice([0, 0, 1])}
        keys |= {"count": random.randint(1, 3), "timeLimit": f"{random.randint(5, 90)}m"}
        submit(cluster, f"w{number}", random.randint(1, 4), **keys)
        wait(cluster, random.randint(0, 2) * MINUTE_MS)
    state = cluster.state
    waiting = [workload for workload in state.workloads.values() if workload.leaf is None][:4]
    estimates = [estimate(state, cluster.now_ms, w, None, AMPLE_S).start_ms for w in waiting]
    real = starts(cluster)
    assert len(estimates) == 4
    assert estimates == [real[workload.subject] for workload in waiting]


def backfillable():
    cluster = cluster_of(queue("default", reserveAfter="0s"), cpu=4)
    submit(cluster, "runs", 3, timeLimit="100m")
    submit(cluster, "wide", 4, timeLimit="1h")
    submit(cluster, "big", 1, timeLimit="5h")
    return cluster


def held():
    cluster = cluster_of(cpu=1)
    submit(cluster, "big", held=True)
    return cluster


@pytest.mark.parametrize(
    ("make", "updates"),
    [
        (crowded, [{"queue": "b"}, {"counts": {"main": 1}}]),
        (backfillable, [{"timeLimit": "1h35m"}, {"priority": 1}]),
        (held, [{"held": False}]),
    ],
)
def test_advice_that_is_followed_gives_the_start_that_it_promised(make, updates):
    advice = explain(make(), "big")["advice"]
    assert [tip["update"] for tip in advice] == updates
    for tip in advice:
        cluster = make()
        cluster.post(cluster.events([Errand("workload.update", {"name": "big", **tip["update"]})]))
        cluster.come_to_rest()
        start_ms = cluster.state.find("default/big").admitted_ms or starts(cluster)["default/big"]
        assert format_instant(start_ms) == tip["startAt"]


def test_what_no_update_can_change_is_tried_as_a_new_submit():
    cluster = cluster_of(nodes=2, cpu=1)
    for name in ("first", "second"):
        submit(cluster, name, nodeSelector={"node": "n1"})
    (tip,) = explain(cluster, "second")["advice"]
    assert ("nodeSelector" in tip["message"], tip["command"]) == (True, None)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({}, "pods that have no time limit"),
        ({"cpu": 9}, "the config or the nodes change"),
        ({"held": True}, "while it is held"),
        ({"queue": "nowhere"}, "until it has a queue"),
        ({"after": ["endless"]}, "endless has succeeded, and no time limit says when"),
        ({"after": [{"name": "short", "state": "failed"}]}, "it ends without a start"),
    ],
)
def test_where_there_can_be_no_estimate_it_says_why(keys, why):
    cluster = cluster_of(cpu=3)
    submit(cluster, "endless", 2)
    submit(cluster, "short", 1, timeLimit="1m")
    submit(cluster, "asks", **{"cpu": 2} | keys)
    start = explain(cluster, "asks")["start"]
    assert start["at"] is None
    assert why in start["message"]


def test_an_estimate_follows_dependencies():
    cluster = cluster_of(cpu=2)
    submit(cluster, "first", timeLimit="10m")
    submit(cluster, "second", timeLimit="5m", after=["first"])
    submit(cluster, "beside", timeLimit="1m", after=[{"name": "second", "state": "started"}])
    submit(cluster, "last", after=["second"])
    estimates = [explain(cluster, name)["start"]["at"] for name in ("second", "beside", "last")]
    assert estimates == [minute(10), minute(10), minute(15)]


def test_out_of_time_it_promises_nothing():
    explained = explain(crowded(), "big", cpu_s=0)
    assert (explained["start"]["at"], explained["advice"]) == (None, [])
    assert "too much comes before it" in explained["start"]["message"]


def test_a_limit_names_the_workloads_that_count_against_it():
    cluster = cluster_of(queue("default", perUser={"maxRunning": 1}), cpu=8)
    submit(cluster, "bobs", owner="bob")
    submit(cluster, "mine")
    submit(cluster, "asks")
    assert [holder["name"] for holder in explain(cluster, "asks")["holders"]] == ["default/mine"]


def test_an_arrays_own_limit_names_only_its_workloads():
    cluster = cluster_of(cpu=8)
    submit(cluster, "other")
    submit(cluster, "sweep", array={"indexes": "0-2", "maxRunning": 1})
    assert [each["name"] for each in explain(cluster, "sweep")["holders"]] == ["default/sweep.0"]


def test_a_held_array_is_told_to_release_all_of_it_and_a_member_only_itself():
    cluster = cluster_of(cpu=8)
    submit(cluster, "sweep", array={"indexes": "0-2"}, held=True)
    for name in ("default/sweep", "default/sweep.1"):
        (tip,) = explain(cluster, name)["advice"]
        assert (tip["command"], tip["startAt"]) == (f"rota release {name}", minute(0))


@pytest.mark.parametrize(("cap", "words"), [(1, "runs 1 workload,"), (2, "runs 2 workloads,")])
def test_a_noun_agrees_with_its_number(cap, words):
    cluster = cluster_of(cpu=8)
    submit(cluster, "sweep", array={"indexes": "0-2", "maxRunning": cap})
    assert words in explain(cluster, "sweep")["summary"]


def test_the_holders_are_those_on_the_nodes_that_are_reserved_for_it():
    cluster = cluster_of(queue("default", reserveAfter="0s"), nodes=4, cpu=4)
    for number in range(3):
        submit(cluster, f"close{number}", cpu=3, timeLimit="1h")
    submit(cluster, "brief", cpu=4, timeLimit="1m")
    submit(cluster, "asks", cpu=4, timeLimit="1h")
    holders = explain(cluster, "asks")["holders"]
    assert [(each["name"], each["until"]) for each in holders] == [("default/brief", minute(1))]


def test_an_array_is_explained_by_its_next_workload():
    cluster = cluster_of(cpu=1)
    submit(cluster, "sweep", array={"indexes": "0-2"}, timeLimit="3m")
    explained = explain(cluster, "sweep")
    assert "2 pending, 1 running" in explained["summary"]
    assert "sweep.1 waits" in explained["summary"]
    assert explained["start"]["at"] == minute(3)


@pytest.mark.parametrize(
    ("guarantee", "standing"),
    [({}, "a is borrowing."), ({"guarantee": {"gpu": 1}}, "of a counts nothing that it uses.")],
)
def test_work_that_no_guarantee_covers_stands_as_in_the_list_of_queues(guarantee, standing):
    cluster = cluster_of(queue("a", **guarantee), cpu=2, gpu=1)
    submit(cluster, "plain", queue="a")
    assert explain(cluster, "plain")["summary"].endswith(standing)


def test_one_that_runs_is_told_whether_it_borrows_and_a_victim_when_it_is_back():
    cluster = cluster_of(queue("a", guarantee="50%"), queue("b", guarantee="50%"), cpu=2)
    submit(cluster, "early", queue="a")
    assert "a is within its guarantee" in explain(cluster, "early")["summary"]
    submit(cluster, "late", queue="a", stops_after_ms=MINUTE_MS)
    assert "a is borrowing" in explain(cluster, "late")["summary"]
    submit(cluster, "lab/secret", queue="b", timeLimit="90s")
    explained = explain(cluster, "late", "default")
    assert "preempted for a workload of another namespace (reclaim)" in explained["summary"]
    assert "secret" not in json.dumps(explained)
    assert explained["start"]["at"] == minute(2)  # the grace period, and then the claimant's limit


def test_only_one_that_pods_stand_in_the_way_of_is_told_that_it_waits_for_them():
    cluster = cluster_of(nodes=2, cpu=1)
    for name, node in [("endless", "n1"), ("next", "n1"), ("evicted", "n2")]:
        submit(cluster, name, nodeSelector={"node": node})
    drain = {"kind": "Node", "name": "n2", "state": "evicting"}
    cluster.ask(Errand("config.apply", {"manifests": [drain]}))
    wait(cluster, MINUTE_MS)
    assert "waits for pods that have no time limit" in explain(cluster, "next")["start"]["message"]
    assert explain(cluster, "evicted")["start"]["message"] == (
        "There is no estimate: no open node of default has node=n2."
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_workload_can_be_explained_and_the_state_stays_as_it_was(seed):
    cluster = busy_cluster(seed, steps=25)
    state = cluster.state
    before = fingerprint(state), state.position, state.scheduler_basis
    assert state.workloads
    for target in [*state.workloads.values(), *state.arrays.values()]:
        assert explain(cluster, target.subject, cpu_s=0.05)["workload"]["id"] == target.id
        assert (fingerprint(state), state.position, state.scheduler_basis) == before
    check_indexes(state)
