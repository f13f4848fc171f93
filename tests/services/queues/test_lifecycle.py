"""From the submit to the end: failures, limits, drains, lost nodes, arrays and `after`."""

import json

import pytest

from tests.services.queues.bench import ADA, ADMIN, Bench, queue, refusal

ON_A_NODE = {"command": ["true"]}


@pytest.fixture
def bench():
    return Bench(n1={"cpu": 2}, n2={"cpu": 2})


def test_a_gang_succeeds_when_its_last_pod_does(bench):
    bench.submit("a", count=2)
    bench.ask("finish", "a", pods=[1])
    assert bench.status("a", "phase", "podCount") == ("Running", 1)
    bench.ask("finish", "a", pods=[2])
    assert bench.status("a", "phase", "exitCode") == ("Succeeded", 0)


def test_the_first_failure_stops_the_gang_and_gives_the_exit_code(bench):
    bench.submit("a", count=2, **ON_A_NODE)
    bench.ask("finish", "a", pods=[1], exitCode=3)
    assert bench.status("a") == "Stopping"
    bench.ask("finish", "a", pods=[2], exitCode=143)
    assert bench.status("a", "phase", "reason", "exitCode") == ("Failed", "Error", 3)


def test_retries_back_off_twice_as_long_each_time_up_to_five_minutes(bench):
    bench.submit("a", retries=8)
    for seconds in (5, 10, 20, 40, 80, 160, 300, 300):
        bench.ask("finish", "a", exitCode=1)
        bench.wait(f"{seconds * 1000 - 1}ms")
        assert bench.status("a", "reason") == "Backoff"
        assert bench.decide("queues").decision.wake_at_ms == bench.now_ms + 1
        bench.wait("1ms")
    bench.ask("finish", "a", exitCode=1)
    assert bench.status("a", "phase", "attempt") == ("Failed", 9)


def test_a_time_limit_is_for_each_attempt_and_fails_even_a_pod_that_exits_cleanly(bench):
    bench.submit("a", timeLimit="1h", **ON_A_NODE)
    bench.wait("59m")
    bench.ask("requeue", "a")
    bench.ask("finish", "a")
    bench.wait("59m")
    assert bench.status("a", "phase", "attempt") == ("Running", 2)
    bench.wait("1m")
    bench.ask("finish", "a", exitCode=0)
    assert bench.status("a", "phase", "reason") == ("Failed", "TimeLimit")


def test_a_frontends_pod_is_released_at_the_deadline_and_an_agents_only_on_its_word(bench):
    bench.submit("theirs")
    bench.submit("ours", **ON_A_NODE)
    bench.send(ADA, [("workload.cancel", {"name": name}) for name in ("theirs", "ours")])
    bench.wait("29s")
    assert bench.status("theirs") == "Stopping"
    bench.wait("1s")
    assert (bench.status("theirs"), bench.status("ours")) == ("Cancelled", "Stopping")


def test_a_frontend_that_promised_a_report_is_waited_for_past_the_deadline(bench):
    bench.send(ADMIN, [("workload.submit", {"name": "a", "owner": "ada", "awaitReport": True})])
    bench.ask("cancel", "a")
    bench.wait("1h")
    assert bench.status("a", "phase", "podCount") == ("Stopping", 1)
    bench.ask("finish", "a")
    assert bench.status("a") == "Cancelled"


def test_a_user_cannot_have_pods_outstay_their_deadline(bench):
    assert "Forbidden" in refusal(bench.ask("submit", "a", awaitReport=True))


def test_a_cancel_overrides_a_requeue_and_not_the_other_way(bench):
    bench.submit("a")
    answers = [bench.ask(verb, "a") for verb in ("requeue", "cancel", "requeue", "cancel")]
    assert [refusal(fact).split()[0] for fact in answers] == ["stopping"] * 2 + ["ignored"] * 2
    bench.ask("finish", "a")
    assert bench.status("a") == "Cancelled"


@pytest.mark.parametrize(
    "drained",
    [
        {"kind": "Node", "name": "n1"},
        queue("dept"),
        {"kind": "LocalQueue", "name": "door", "queue": "team"},
    ],
)
def test_evicting_requeues_what_runs_there_and_held_does_not(drained):
    door = {"kind": "LocalQueue", "name": "door", "queue": "team"}
    bench = Bench(queue("dept"), queue("team", parent="dept"), door, n1={"cpu": 2}, n2={"cpu": 1})
    bench.submit("elsewhere", nodeSelector={"node": "n2"})
    bench.submit("back", queue="door")
    bench.submit("once", queue="door", requeue=False)
    bench.apply(drained | {"state": "held"})
    assert bench.status("back") == "Running"
    bench.apply(drained | {"state": "evicting"})
    bench.wait("30s")
    assert [bench.status(name) for name in ("elsewhere", "back")] == ["Running", "Pending"]
    assert bench.status("once", "phase", "reason") == ("Failed", "Drained")


def test_a_lost_node_releases_its_pods_and_stops_the_rest_of_the_gang(bench):
    bench.submit("a", count=2, maxPerNode=1, **ON_A_NODE)
    bench.lose("n1")
    assert bench.status("a", "phase", "reason", "nodes") == ("Stopping", "Lost", {"n2": 1})
    bench.ask("finish", "a", "agent/n2", exitCode=143)
    assert bench.status("a") == "Pending"
    bench.hear("n1", resources={"cpu": 2})
    assert bench.ask("finish", "a", "agent/n1", pods=[1, 2]).succeeded_late == (1,)
    assert bench.status("a", "phase", "attempt") == ("Running", 2)


def test_a_pod_that_vanished_costs_no_retry(bench):
    bench.submit("a")
    bench.ask("finish", "a", lost=True)
    assert bench.status("a", "phase", "attempt") == ("Running", 2)


def test_only_a_heartbeat_that_says_something_new_becomes_a_fact(bench):
    assert bench.hear("n1", resources={"cpu": 2}, pods=[7]) == []
    assert [refusal(fact) for fact in bench.hear("n1", resources={"cpu": 3})] == ["changed"]


def test_an_elastic_set_outlives_a_node_and_grows_back(bench):
    bench.submit("a", count=4, minCount=2, elastic=True)
    bench.lose("n2")
    assert bench.status("a", "phase", "podCount") == ("Running", 2)
    bench.hear("n3", resources={"cpu": 2})
    assert bench.status("a", "attempt", "podCount") == (1, 4)


def test_an_elastic_set_follows_its_count_and_a_finished_pod_is_not_made_again(bench):
    bench.submit("a", count=4, minCount=1, elastic=True)
    bench.ask("update", "a", counts={"main": 2})
    bench.wait("30s")
    assert sorted(bench.state.pods) == [1, 2]
    bench.ask("finish", "a", pods=[1])
    bench.ask("update", "a", counts={"main": 3})
    assert sorted(bench.state.pods) == [2, 5]


def test_an_array_runs_so_many_at_once_and_ends_after_its_last(bench):
    bench.submit("a", array={"indexes": "1-5:2", "maxRunning": 1})
    for name, code in [("a.1", 0), ("1_3", 7), ("a.5", 0)]:
        assert len(bench.state.pods) == 1
        bench.ask("finish", name, exitCode=code)
    assert bench.status("a", "phase", "exitCode") == ("Failed", 7)
    assert bench.status("a", "message") == "of 3, 1 failed and 0 were cancelled"


def test_an_arrays_name_stands_for_all_of_its_workloads(bench):
    bench.submit("a", array={"indexes": "0-5"})
    bench.ask("update", "a", priority=3)
    assert bench.status("a.5", "priority") == 3
    bench.ask("cancel", "a")
    assert (bench.status("a.0"), bench.status("a.5")) == ("Stopping", "Cancelled")
    bench.wait("30s")
    assert bench.status("a") == "Cancelled"


@pytest.mark.parametrize("array", [None, {"indexes": "0"}])
@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize(
    ("verb", "data", "phases"),  # of those that wait for started, succeeded, failed and ended
    [
        ("start", {}, "Running Pending Pending Pending"),
        ("finish", {}, "Running Running Cancelled Running"),
        ("finish", {"exitCode": 1}, "Running Cancelled Running Running"),
    ],
)
def test_after_waits_for_its_milestone_or_gives_up(bench, verb, data, phases, early, array):
    milestones = ["started", "succeeded", "failed", "ended"]
    bench.submit("first", array=array)
    member = "first.0" if array else "first"
    if early:
        bench.ask(verb, member, **data)
    for milestone in milestones:
        bench.submit(milestone, after=[{"name": "first", "state": milestone}])
    if not early:
        bench.ask(verb, member, **data)
    assert [bench.status(name) for name in milestones] == phases.split()


def test_after_waits_for_all_that_it_names(bench):
    bench.submit("a")
    bench.submit("b")
    bench.submit("c", after=["a", {"name": "a", "state": "started"}, "b"])
    for verb, name in [("start", "a"), ("finish", "b"), ("finish", "a")]:
        assert bench.status("c", "reason") == "Dependency"
        bench.ask(verb, name)
    assert bench.status("c") == "Running"


def test_a_chain_longer_than_a_commit_is_given_up_whole():
    bench = Bench()
    bench.submit("w0")
    asks = [("workload.submit", {"name": f"w{n + 1}", "after": [f"w{n}"]}) for n in range(1200)]
    bench.send(ADA, asks[:600])
    bench.send(ADA, asks[600:])
    bench.ask("cancel", "w0")
    assert bench.status("w1200", "phase", "reason") == ("Cancelled", "Dependency")


def test_secrets_stay_out_of_the_log_and_are_kept_until_the_end(bench):
    secret = {"env": {"TOKEN": "hunter2"}, "script": "echo hunter2"}
    key = bench.submit("a", array={"indexes": "0-1"}, **secret).secrets
    for wrong in [{"count": -1}, {"command": ["true"]}, {"env": {"TOKEN": ["hunter2"]}}]:
        assert refusal(bench.ask("submit", "b", **secret | wrong)).startswith("rejected")
    bench.ask("finish", "a.0")
    assert json.loads(bench.secrets[key])["podSets"] == {"main": secret}
    bench.ask("finish", "a.1")
    assert bench.secrets == {}
    assert not any(b"hunter2" in record.body for record in bench.log)


def test_the_secrets_of_a_workload_that_ends_in_the_commit_that_made_it_are_deleted(bench):
    submit = ("workload.submit", {"name": "a", "env": {"TOKEN": "hunter2"}})
    bench.send(ADA, [submit, ("workload.cancel", {"name": "a"})])
    assert bench.secrets == {}
