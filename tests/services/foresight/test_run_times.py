from math import inf

from rota.events.times import format_instant
from rota.services.foresight.explanation import explain_live
from rota.services.foresight.run_times import RunTimes, likely_start_ms
from rota.simulator.faults.checks import fingerprint
from rota.simulator.stand_ins import Errand
from tests.foreseeing import MINUTE_MS, busy_cluster, cluster_of, submit, wait


def after_runs_of(*minutes, **keys):
    cluster = cluster_of(cpu=1)
    for each in minutes:
        submit(cluster, "earlier", runs_for_ms=each * MINUTE_MS, **keys)
        wait(cluster, each * MINUTE_MS)
    return cluster


def start_of(cluster, name):
    workload = cluster.state.find(f"default/{name}")
    return [*explain_live(cluster.state, cluster.now_ms, workload, None, inf)][-1]["start"]


def minutes_on(cluster, minutes):
    return format_instant(cluster.now_ms + minutes * MINUTE_MS)


def test_the_likely_start_goes_by_earlier_runs_and_stands_beside_that_by_time_limits():
    cluster = after_runs_of(9, 10, 50, timeLimit="2h")
    for name in ("runs", "next", "asks"):
        submit(cluster, name, timeLimit="2h")
    start = start_of(cluster, "asks")
    assert (start["at"], start["likelyAt"]) == (minutes_on(cluster, 240), minutes_on(cluster, 20))
    assert "it is likely to start in 20m" in start["message"]

    wait(cluster, 15 * MINUTE_MS)  # only one earlier job has run longer than this
    assert start_of(cluster, "next")["likelyAt"] == minutes_on(cluster, 35)
    wait(cluster, 45 * MINUTE_MS)  # and none this long
    start = start_of(cluster, "next")
    assert start["at"] == start["likelyAt"] == minutes_on(cluster, 60)
    assert "likely" not in start["message"]


def test_it_gives_an_estimate_where_no_time_limit_does():
    cluster = after_runs_of(30)
    submit(cluster, "runs")
    submit(cluster, "asks")
    start = start_of(cluster, "asks")
    assert (start["at"], start["likelyAt"]) == (None, minutes_on(cluster, 30))


def test_nothing_is_learnt_from_another_user_or_from_a_cancel():
    cluster = after_runs_of(10, owner="bob", timeLimit="2h")
    submit(cluster, "cancelled", timeLimit="2h")
    wait(cluster, MINUTE_MS)
    cluster.ask(Errand("workload.cancel", {"name": "cancelled"}))
    submit(cluster, "runs", timeLimit="2h")
    assert RunTimes(cluster.state).likely_ms(cluster.state.find("default/runs"), 0) is None


def test_looking_ahead_leaves_the_state_as_it_was():
    starts = []
    for cluster in map(busy_cluster, range(3)):
        state, before = cluster.state, fingerprint(cluster.state)
        waiting = [each for each in state.workloads.values() if each.leaf is None][:4]
        starts += [likely_start_ms(state, cluster.now_ms, each, 0.5) for each in waiting]
        assert fingerprint(state) == before
    assert any(starts)
