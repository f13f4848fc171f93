from tests.services.queues.bench import Bench, queue


def test_work_over_its_budget_is_told_until_the_renewal():
    budget = {"cpu": "1h", "per": "day", "whenSpent": "borrow"}
    bench = Bench(queue("default", budget=budget), n1={"cpu": 2})
    bench.submit("early")
    bench.wait("2h")
    bench.submit("late")
    bench.submit("later")
    assert bench.status("early", "notice") is None
    assert "began when its budget was spent" in bench.status("late", "notice")
    assert "goes after all other work" in bench.status("later", "notice")
    bench.wait("22h")
    assert [bench.status(name, "notice") for name in ("late", "later")] == [None, None]


def test_a_guest_is_told_while_its_host_waits():
    bench = Bench(queue("default", reserveAfter="0s", backfill="evictable"), n1={"cpu": 2})
    bench.submit("first", timeLimit="1h")
    bench.submit("wide", resources={"cpu": 2})
    bench.submit("guest")
    assert bench.status("first", "notice") is None
    assert "is a guest in reserved room" in bench.status("guest", "notice")
    bench.ask("cancel", "wide")
    assert bench.status("guest", "phase", "notice") == ("Running", None)
