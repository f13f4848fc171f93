"""Windows, from the apply to the explanation. The bench starts on Tuesday, 1 January 2030."""

import pytest

from rota.events import facts, limits
from rota.events.log_format import format_of
from rota.events.times import format_instant
from rota.projections.cluster.window_status import node_status_at, window_status
from rota.services.foresight.explanation import explain_live
from rota.services.policy import windows as policy
from rota.services.queues import upkeep
from tests.services.queues.bench import Bench, queue, refusal
from tests.simulator.planted import find_planted


def window(name="power", **keys):
    return {"kind": "Window", "name": name, "start": "2030-01-01T02:00", "duration": "4h", **keys}


def explain(bench, name):
    workload = bench.state.find(f"default/{name}")
    *_, last = explain_live(bench.state, bench.now_ms, workload, None, cpu_s=60)
    return last


@pytest.fixture
def bench():
    return Bench(n={"cpu": 2})


def test_a_time_limit_may_end_at_the_very_start_and_no_later(bench):
    assert format_of([bench.apply(window())]) == 2
    bench.submit("just", timeLimit="2h")
    bench.submit("over", timeLimit="2h1ms")
    assert bench.status("just", "phase", "notice") == ("Running", None)
    assert bench.status("over", "reason", "message") == (
        "Window",
        "its time limit of 2h1ms reaches into the window power, from 2030-01-01T02:00:00.000Z to "
        "2030-01-01T06:00:00.000Z",
    )


def test_a_weekly_window_requeues_each_week_and_uses_no_retry(bench):
    bench.apply(window(repeat="weekly"))
    bench.submit("endless", retries=1)
    for week in (1, 2, 3):
        start = f"2030-01-{7 * week - 6:02}T02:00:00.000Z"
        assert bench.status("endless", "attempt", "notice") == (
            week,
            f"it is requeued if it is still on n when the window power starts, at {start}",
        )
        assert format_instant(bench.decide("queues").decision.wake_at_ms) == start
        bench.wait("3h")
        bench.wait("1m")  # the grace period
        assert bench.status("endless", "reason") == "Window"
        bench.wait("6d20h59m")
    requeues = [fact for fact in bench.facts if isinstance(fact, facts.Requeued)]
    assert [(fact.cause, fact.backoff_until_ms) for fact in requeues] == [("Drained", None)] * 3
    assert bench.state.find("default/endless").failures == 0


def test_waiting_work_with_no_limit_is_told_too_unless_the_window_is_its_own(bench):
    bench.apply(queue("courses"), window(queues=["courses"]))
    bench.submit("mine", queue="courses", held=True)
    bench.submit("theirs", held=True, requeue=False)
    assert bench.status("mine", "notice") is None
    assert "no time limit, and is stopped for good" in explain(bench, "theirs")["summary"]


def test_a_pod_that_a_clock_ahead_admitted_after_the_window_is_left_alone(bench):
    bench.apply(window())
    bench.wait("6h")
    bench.submit("first")
    bench.now_ms -= 1000
    assert bench.run("queues") == []


def test_explain_gives_the_end_of_the_window_and_a_limit_that_would_start_now(bench):
    bench.apply(window())
    bench.submit("long", timeLimit="3h")
    found = explain(bench, "long")
    assert found["start"]["at"] == "2030-01-01T06:00:00.000Z"
    assert [tip["command"] for tip in found["advice"]] == ["rota update default/long --time 1h54m"]


def test_explain_looks_past_a_gap_that_is_too_short(bench):
    bench.apply(window(), window("cooling", start="2030-01-01T08:00"))
    bench.submit("long", timeLimit="3h")
    found = explain(bench, "long")
    assert found["start"]["at"] == "2030-01-01T12:00:00.000Z"
    assert "the first gap that is long enough is at 2030-01-01T12:00" in found["summary"]


def test_explain_says_so_when_no_week_is_long_enough(bench):
    bench.apply(window(repeat="weekly"))
    bench.submit("long", timeLimit="8d")
    found = explain(bench, "long")
    assert "no gap between windows is long enough" in found["summary"]
    assert "windows leave it no room" in found["start"]["message"]


def test_a_window_lists_its_coming_spans_and_a_node_shows_the_one_that_has_it(bench):
    bench.apply(window(repeat="weekly", until="2030-01-09"))

    def statuses():
        state, now_ms = bench.state, bench.now_ms
        listed = window_status(state, state.config.windows["power"], now_ms)
        node = node_status_at(state, state.nodes["n"], now_ms)
        starts = [span["start"][:10] for span in listed["spans"]]
        return listed["state"], starts, listed["nodes"], node["state"], node["reason"]

    assert statuses() == ("coming", ["2030-01-01", "2030-01-08"], ["n"], "open", None)
    bench.wait("7d2h")
    reason = "in the window power until 2030-01-08T06:00:00.000Z"
    assert statuses() == ("active", ["2030-01-08"], ["n"], "held", reason)
    bench.wait("4h")
    assert statuses() == ("over", [], ["n"], "open", None)


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"nodes": ["n", "nn"]}, "names 1 node that the cluster does not have: nn; did you mean"),
        ({"selector": "rack=z"}, "selects rack=z, which no node matches"),
        ({"start": "2029-01-01"}, "is over already"),
    ],
)
def test_a_window_that_would_do_nothing_is_warned_of(bench, keys, warning):
    (said,) = bench.apply(window(**keys)).warnings
    assert said.startswith(f"the window power {warning}")


def test_the_queues_of_a_window_must_exist_until_it_is_over(bench):
    missing = "the window power is for the queue course, which would not exist"
    assert missing in refusal(bench.apply(queue("courses"), window(queues=["course"])))
    bench.apply(queue("course"), window(queues=["course"]))
    assert missing in refusal(bench.apply(queue("course"), verb="delete"))
    bench.wait("6h")
    assert refusal(bench.apply(queue("course"), verb="delete")) == "deleted"


def test_a_bare_name_deletes_a_window_and_makes_none(bench, monkeypatch):
    monkeypatch.setattr(limits, "WINDOWS", 1)
    bare = {"kind": "Window", "name": "power"}
    assert "needs a start" in refusal(bench.apply(bare))
    bench.apply(window())
    assert refusal(bench.apply(window("second"))).startswith("rejected TooLarge")
    assert refusal(bench.apply(bare, verb="delete")) == "deleted"


@pytest.mark.parametrize(
    ("module", "rule", "complaint"),
    [(policy, "in_the_way", "into the window"), (upkeep, "clear_windows", "in the window")],
)
def test_the_fault_search_finds_a_decider_that_ignores_windows(module, rule, complaint):
    def plant(patch):
        patch.setattr(module, rule, lambda *_: [])

    assert complaint in find_planted(plant, range(40))
