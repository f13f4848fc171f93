"""Budgets: what is charged, when it is marked, and when it renews."""

import pytest

from rota.events import facts
from rota.events.budgets import Budget
from rota.events.times import format_instant, parse_instant
from rota.services.foresight.documents import Documents
from rota.services.foresight.estimate import estimate
from tests.services.queues.bench import BOB, Bench, queue, refusal

HOUR_MS = 3_600_000
TEN_A_DAY = {"cpu": "10h", "per": "day"}


def marks(bench):
    return [(f.percent, f.spent_hours) for f in bench.facts if isinstance(f, facts.BudgetMarked)]


def budgets(bench, name="default", namespace=None):
    documents = Documents(bench.state, bench.now_ms, namespace)
    return documents.queue(bench.state.config.queues[name])["budgets"]


def sleep_until_woken(bench):
    bench.now_ms = bench.decide("queues").decision.wake_at_ms
    bench.settle()


def test_a_budget_is_marked_at_80_and_100_percent_and_at_its_renewal():
    bench = Bench(queue("default", budget=TEN_A_DAY), n1={"cpu": 4})
    bench.submit("first", resources={"cpu": 2})
    sleep_until_woken(bench)
    sleep_until_woken(bench)
    bench.submit("second")
    message = (
        "the queue default has spent its budget of cpu 10h; it renews at 2030-01-02T00:00:00.000Z"
    )
    assert bench.status("second", "reason", "message") == ("Budget", message)
    start = estimate(bench.state, bench.now_ms, bench.state.find("default/second"), None, 10)
    assert format_instant(start.start_ms) == "2030-01-02T00:00:00.000Z"
    sleep_until_woken(bench)
    assert marks(bench) == [(80, 8), (100, 10), (0, 0)]
    assert (bench.status("first"), bench.status("second")) == ("Running", "Running")


def test_nobody_wakes_for_a_renewal_that_changes_nothing():
    bench = Bench(queue("default", budget={"cpu": "10h", "per": "1s"}), n1={"cpu": 4})
    bench.submit("w")
    assert bench.decide("queues").decision.wake_at_ms == bench.now_ms + 1_000 + 8 * HOUR_MS


def test_a_mark_that_falls_after_a_renewal_is_on_time():
    bench = Bench(queue("default", budget=TEN_A_DAY), n1={"cpu": 4})
    bench.wait("20h")
    bench.submit("w")
    sleep_until_woken(bench)
    assert (marks(bench), format_instant(bench.now_ms)) == ([(80, 8)], "2030-01-02T08:00:00.000Z")


@pytest.mark.parametrize(
    ("limit", "words"),
    [({}, "pods that have no time limit"), ({"timeLimit": "400d"}, "should start in 400d")],
)
def test_an_estimate_does_not_follow_renewals_for_ever(limit, words):
    monthly = {"cpu": "10h", "per": "month"}
    bench = Bench(queue("team", budget=monthly), n1={"cpu": 1})
    bench.submit("first", queue="team", **limit)
    bench.submit("second")
    second = bench.state.find("default/second")
    assert words in estimate(bench.state, bench.now_ms, second, None, 10).message


def test_a_budget_binds_its_whole_subtree():
    leaves = [queue(name, parent="lab") for name in "ab"]
    bench = Bench(queue("lab", budget=TEN_A_DAY), *leaves, n1={"cpu": 4})
    bench.submit("first", queue="a")
    bench.wait("10h")
    bench.submit("sibling", queue="b")
    bench.submit("stranger")
    assert (bench.status("sibling", "reason"), bench.status("stranger")) == ("Budget", "Running")


def test_each_user_has_a_budget_and_sees_only_those_of_the_namespace():
    bench = Bench(queue("default", perUser={"budget": TEN_A_DAY}), n1={"cpu": 4})
    bench.submit("first")
    bench.wait("11h")
    bench.submit("second")
    bench.submit("bobs", BOB)
    assert (bench.status("second", "reason"), bench.status("bobs")) == ("Budget", "Running")
    figures = [(each["user"], each["spentHours"], each["leftHours"]) for each in budgets(bench)]
    assert figures == [("default/ada", 11, 0), ("default/bob", 0, 10)]
    assert budgets(bench, namespace="elsewhere") == []


def test_a_user_with_budget_left_evicts_one_who_borrows_without():
    per_user = {"budget": TEN_A_DAY | {"whenSpent": "borrow"}}
    bench = Bench(queue("default", perUser=per_user), n1={"cpu": 2})
    bench.submit("early")
    bench.wait("10h")
    bench.submit("late")
    bench.submit("bobs", BOB)
    assert bench.status("late", "phase", "message") == (
        "Stopping",
        "preempted for default/bobs (budget)",
    )
    assert bench.status("early") == "Running"


def test_work_that_began_over_its_budget_is_safe_after_the_renewal():
    per_user = {"budget": TEN_A_DAY | {"whenSpent": "borrow"}}
    bench = Bench(queue("default", perUser=per_user), n1={"cpu": 2})
    bench.submit("early")
    bench.wait("10h")
    bench.submit("late")
    bench.wait("14h")
    bench.submit("bobs", BOB)
    assert (bench.status("late"), bench.status("bobs")) == ("Running", "Pending")


def test_a_claimant_starts_though_its_victims_spend_the_budget_as_they_stop():
    budget, rights = {"cpu": "10s", "per": "day"}, {"withinQueue": "lower"}
    bench = Bench(queue("default", budget=budget, preemption=rights), n1={"cpu": 1})
    bench.submit("victim")
    bench.submit("claimant", priority=1)
    bench.wait("20s")
    bench.wait("10s")
    assert (bench.status("claimant"), bench.status("victim", "reason")) == ("Running", "Budget")


def test_an_outage_across_renewals_charges_the_present_period_once():
    bench = Bench(queue("default", budget=TEN_A_DAY), n1={"cpu": 4})
    bench.submit("w")
    bench.wait("12h")
    bench.wait("2d15h")  # in which no service decides anything
    assert marks(bench) == [(100, 12), (0, 3)]


def test_what_was_spent_stays_spent_through_a_change_of_config():
    bench = Bench(n1={"cpu": 4})
    bench.submit("w")
    bench.wait("1h")
    bench.apply(queue("default", budget=TEN_A_DAY))
    bench.wait("2h")
    bench.apply(queue("default", budget=TEN_A_DAY | {"cpu": "20h"}), queue("other"))
    bench.wait("3h")
    assert [(each["spentHours"], each["leftHours"]) for each in budgets(bench)] == [(5, 15)]


def test_memory_is_budgeted_in_gib_hours():
    bench = Bench(queue("default", budget={"memory": "100h", "per": "week"}), n1={"memory": "8Gi"})
    bench.submit("w", resources={"memory": "4Gi"})
    bench.wait("2h")
    assert budgets(bench)[0]["spentHours"] == 8


@pytest.mark.parametrize(
    ("per", "zone", "now", "start", "end"),
    [
        ("day", "Europe/Berlin", "2030-03-31T12:00Z", "2030-03-30T23:00Z", "2030-03-31T22:00Z"),
        ("day", "Europe/Berlin", "2030-10-27T01:30Z", "2030-10-26T22:00Z", "2030-10-27T23:00Z"),
        ("day", "America/Havana", "2030-03-10T12:00Z", "2030-03-10T05:00Z", "2030-03-11T04:00Z"),
        ("day", "America/Havana", "2030-11-03T05:30Z", "2030-11-03T04:00Z", "2030-11-04T05:00Z"),
        ("week", "Asia/Kathmandu", "2030-01-06T18:15Z", "2030-01-06T18:15Z", "2030-01-13T18:15Z"),
        ("month", "UTC", "2032-02-29T23:59Z", "2032-02-01T00:00Z", "2032-03-01T00:00Z"),
        ("12h", "Europe/Berlin", "2030-01-01T13:00Z", "2030-01-01T12:00Z", "2030-01-02T00:00Z"),
    ],
)
def test_periods_follow_the_calendar_and_leave_no_gap(per, zone, now, start, end):
    budget = Budget.parse({"cpu": "1h", "per": per, "timeZone": zone})
    start_ms, end_ms = budget.period(parse_instant(now))
    assert (start_ms, end_ms) == (parse_instant(start), parse_instant(end))
    assert (budget.period(start_ms - 1)[1], budget.period(end_ms)[0]) == (start_ms, end_ms)


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        (TEN_A_DAY | {"timeZone": "Mars/Olympus"}, "timeZone: 'Mars/Olympus' is not a time zone"),
        (TEN_A_DAY | {"timeZone": "../passwd"}, "'../passwd' is not a time zone"),
        (TEN_A_DAY | {"per": "fortnight"}, "per: should be 'day', 'week', 'month' or a duration"),
        ({"gpu": 2000, "per": "day"}, "gpu: '2000' is not an amount of time above 0"),
        ({"gpu": "1h"}, "the key 'per' is missing"),
        ({"per": "day"}, "budget: it names no resource"),
        (TEN_A_DAY | {"timezone": "UTC"}, "timezone: unknown key; did you mean 'timeZone'"),
        (TEN_A_DAY | {"timeZone": "localtime"}, "'localtime' differs between machines"),
    ],
)
def test_a_bad_budget_is_refused_by_name(budget, words):
    assert words in refusal(Bench().apply(queue("default", budget=budget)))


def test_a_budget_of_what_no_node_has_is_warned_of():
    bench = Bench(n1={"gpu": 1})
    (warning,) = bench.apply(queue("default", budget={"gpus": "1h", "per": "day"})).warnings
    assert (
        "a budget of gpus, which no node or external flavor offers; did you mean 'gpu'" in warning
    )


@pytest.mark.parametrize(("hours", "warned"), [("8h", False), ("8.1h", True)])
def test_a_budget_that_cannot_be_spent_in_its_period_is_warned_of(hours, warned):
    applied = Bench(n1={"gpu": 4}).apply(queue("default", budget={"gpu": hours, "per": "2h"}))
    assert ["could not spend in that time" in each for each in applied.warnings] == [True] * warned


def test_keys_that_do_nothing_where_they_stand_are_warned_of():
    budget = {"cpu": "1h", "per": "30d", "timeZone": "Europe/Berlin"}
    lab = queue("lab", strategy="SmallestFirst", perUser={"budget": budget})
    leaf = queue("leaf", parent="lab", strategy="SmallestFirst", budget=budget | {"per": "month"})
    strategy, zone = Bench(n1={"cpu": 1}).apply(lab, leaf).warnings
    assert "the strategy of lab is not inherited" in strategy
    assert "lab has a budget per 30d, which is counted from 1970 in UTC" in zone
