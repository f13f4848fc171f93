"""Who may ask what, each refusal, and that a request takes effect once."""

import pytest

from rota.services.queues.inbox import Inbox
from tests.services.queues.bench import ADA, ADMIN, BOB, Bench, queue, refusal

AGENT, STRANGER = "agent/n1", "other/ada"
CONFIG = [
    queue("dept", maxPending=2),
    queue("left", parent="dept", maxRunning=0),
    queue("right", parent="dept"),
    queue("shut", state="closed"),
    queue("private", submitters=["default/b*"]),
    queue("short", timeLimit={"max": "1h"}),
    {"kind": "LocalQueue", "name": "door", "queue": "private"},
    {"kind": "LocalQueue", "name": "wall", "state": "closed"},
    {"kind": "PriorityClass", "name": "urgent", "value": 9},
]


@pytest.fixture
def bench():
    bench = Bench(*CONFIG, n1={"cpu": 8})
    bench.submit("done")
    bench.ask("finish", "done")
    bench.submit("runs", timeLimit="1h", command=["true"])
    bench.submit("waits", queue="left", timeLimit="2h")
    bench.submit("each", held=True, array={"indexes": "0-1"})
    bench.submit("grows", count=3, minCount=2, elastic=True, held=True)
    return bench


# fmt: off
ANSWERS = [
    (ADA, "submit", "runs", {}, "rejected NameTaken: default/runs has not ended yet"),
    (ADA, "submit", "each.1", {}, "rejected NameTaken: default/each.1"),
    (ADA, "submit", "done", {}, "queued"),
    (STRANGER, "submit", "runs", {}, "queued"),
    (ADA, "submit", "a", {"namespace": "other"}, "rejected Forbidden: default/ada cannot act in"),
    (ADA, "submit", "a", {"owner": "bob"}, "rejected Forbidden: only an admin may submit for"),
    (ADMIN, "submit", "a", {"owner": "bob", "namespace": "other"}, "queued"),
    (ADMIN, "submit", "a", {"namespace": "agent"}, "rejected Forbidden: no workload can be in"),
    (AGENT, "submit", "a", {}, "rejected Forbidden: an agent cannot submit"),
    ("auditor/eve", "submit", "a", {"namespace": "default"}, "rejected Forbidden: auditor/eve"),
    (ADA, "submit", "a", {"queue": "not-yet"}, "queued"),
    (ADA, "submit", "a", {"queue": "dept"}, "rejected NotLeaf: the queue dept takes no workloads; "
        "use one below it, such as left, right"),
    (ADA, "submit", "a", {"queue": "shut"}, "rejected Closed: the queue shut is closed"),
    (ADA, "submit", "a", {"queue": "wall"}, "rejected Closed: the LocalQueue default/wall"),
    (ADA, "submit", "a", {"queue": "private"}, "rejected Forbidden: default/ada is not among"),
    (BOB, "submit", "a", {"queue": "private"}, "queued"),
    (ADA, "submit", "a", {"queue": "door"}, "queued"),
    (ADA, "submit", "a", {"queue": "short", "timeLimit": "61m"}, "rejected TooLong: a timeLimit "
        "of 1h1m is above the 1h that the queue short allows"),
    (ADA, "submit", "a", {"queue": "right", "array": {"indexes": "1,2"}}, "rejected TooMany: the "
        "queue dept has 1 pending workload, and its maxPending is 2"),
    (ADA, "submit", "a", {"priority": "urgnet"}, "rejected NotFound: there is no PriorityClass "
        "'urgnet'; did you mean 'urgent'?"),
    (ADA, "submit", "a", {"after": ["nobody"]}, "rejected NotFound: after: there is no workload"),
    (STRANGER, "submit", "a", {"after": ["2"]}, "rejected NotFound: after: there is no workload"),
    (ADA, "submit", "a" * 252, {"array": {"indexes": "0"}}, "rejected Malformed: name: with its"),
    (ADA, "submit", "a", {"quue": "x"}, "rejected Malformed: quue: unknown key; did you mean"),

    (ADA, "update", "waits", {"priority": "urgent"}, "updated"),
    (BOB, "update", "waits", {"priority": 1}, "rejected Forbidden: default/waits belongs to ada"),
    (AGENT, "update", "runs", {"priority": 1}, "rejected Forbidden"),
    (ADA, "update", "waits", {"queue": "left", "held": False}, "ignored NoChange"),
    (ADA, "update", "waits", {"queue": "shut"}, "rejected Closed"),
    (ADA, "update", "waits", {"queue": "private"}, "rejected Forbidden"),
    (ADA, "update", "waits", {"queue": "short"}, "rejected TooLong"),
    (ADA, "update", "each", {"queue": "right"}, "rejected TooMany"),
    (ADA, "update", "done", {"held": True}, "rejected Ended: default/done has ended (Succeeded)"),
    (ADA, "update", "runs", {"timeLimit": "2h"}, "rejected Forbidden: only an admin may raise"),
    (ADA, "update", "runs", {"timeLimit": "30m"}, "updated"),
    (ADMIN, "update", "default/runs", {"timeLimit": "2h"}, "updated"),
    (ADA, "update", "grows", {"counts": {"mian": 2}}, "rejected NotFound: default/grows has no "
        "pod set 'mian'; did you mean 'main'?"),
    (ADA, "update", "grows", {"counts": {"main": 1}}, "rejected Malformed: counts.main: its min"),
    (ADA, "update", "waits", {"counts": {"main": 0}}, "rejected TooLarge: a workload has 1 to"),

    (ADA, "cancel", "waits", {}, "ended"),
    (ADMIN, "cancel", "runs", {}, "stopping"),
    (ADA, "cancel", "2", {}, "stopping"),
    (BOB, "cancel", "runs", {}, "rejected Forbidden"),
    (AGENT, "cancel", "runs", {}, "rejected Forbidden"),
    (STRANGER, "cancel", "default/runs", {}, "rejected Forbidden: other/ada cannot act in"),
    (STRANGER, "cancel", "runs", {"id": 2}, "rejected NotFound: there is no workload other/runs"),
    (ADA, "cancel", "runs", {"id": 1}, "rejected NotFound"),
    (ADA, "cancel", "runs", {"attempt": 2}, "ignored Late: default/runs is at attempt 1, not 2"),
    (ADA, "cancel", "done", {}, "ignored Ended"),

    (ADA, "requeue", "runs", {"attempt": 1}, "stopping"),
    (BOB, "requeue", "runs", {}, "rejected Forbidden"),
    (ADA, "requeue", "runs", {"attempt": 0}, "ignored Late"),
    (ADA, "requeue", "waits", {}, "ignored NoChange: default/waits is not running"),
    (ADA, "requeue", "done", {}, "rejected Ended"),

    (AGENT, "start", "default/runs", {"pods": [2]}, "started"),
    (ADA, "start", "runs", {}, "started"),
    (BOB, "start", "runs", {}, "rejected Forbidden"),
    (ADA, "start", "waits", {}, "ignored Late: default/waits has no such pods now"),
    (ADA, "start", "each", {}, "rejected Malformed: default/each is an array"),
    (AGENT, "finish", "default/runs", {}, "released"),
    ("agent/n2", "finish", "runs", {"pods": [2]}, "rejected Forbidden: the agent of n2 speaks"),
    ("agent/n2", "finish", "runs", {}, "ignored Late"),
    (ADA, "finish", "runs", {"attempt": 2}, "ignored Late"),
    (ADA, "finish", "waits", {"pods": [2]}, "ignored Late"),
    (ADA, "finish", "nobody", {}, "rejected NotFound"),
]
# fmt: on


@pytest.mark.parametrize(("who", "verb", "name", "data", "expected"), ANSWERS)
def test_a_request_is_answered(bench, who, verb, name, data, expected):
    before = len(bench.facts)
    assert refusal(bench.ask(verb, name, who, **data)).startswith(expected)
    if expected.startswith(("rejected", "ignored")):
        assert len(bench.facts) == before + 1


def test_a_workload_may_move_between_the_children_of_a_full_parent(bench):
    bench.submit("second", queue="left")
    assert refusal(bench.ask("update", "waits", queue="right")) == "updated"


def test_max_pending_counts_every_namespace_and_local_queue():
    bench = Bench(queue("q", maxPending=3), {"kind": "LocalQueue", "name": "door", "queue": "q"})
    for name, who, way in [("a", ADA, "q"), ("b", ADA, "door"), ("c", ADA, "elsewhere")]:
        bench.submit(name, who, queue=way)
    bench.submit("d", STRANGER, queue="q")
    assert "has 3 pending" in refusal(bench.ask("submit", "e", queue="q"))


def test_an_id_takes_effect_once_for_each_principal():
    bench, submit = Bench(), ("workload.submit", {})
    first, twin = bench.send(ADA, [submit, submit], ids=["x", "x"])
    (later,) = bench.send(ADA, [submit], ids=["x"])
    assert [(f.reason, f.subject) for f in (twin, later)] == [("Duplicate", first.subject)] * 2
    assert refusal(bench.send(BOB, [submit], ids=["x"])[0]) == "queued"


def test_a_refusal_spends_the_id_unless_the_request_could_not_be_read():
    bench = Bench()
    asks = [("workload.cancel", {"name": "a"}), ("workload.submit", {"nam": "a"})]
    bench.send(ADA, asks, ids=["x", "y"])
    again = bench.send(ADA, [("workload.submit", {"name": "a"}), asks[0]], ids=["y", "x"])
    assert [refusal(fact).split(":")[0] for fact in again] == ["queued", "ignored Duplicate"]


def test_a_message_that_is_delivered_again_is_not_answered_again():
    bench = Bench()
    inbox = Inbox([bench.message(ADA, [("workload.submit", {})])])
    assert len(bench.run("queues", inbox)) == 1
    assert bench.run("queues", inbox) == []


def test_the_requests_of_a_message_take_effect_in_order_and_a_bad_one_blocks_none(bench):
    verbs = ["finish", "nonsense", "submit", "cancel", "submit"]
    answers = bench.send(ADA, [(f"workload.{verb}", {"name": "runs"}) for verb in verbs])
    kinds = [refusal(fact).split()[0] for fact in answers]
    assert kinds == ["released", "rejected", "queued", "ended", "queued"]


def test_a_made_up_name_avoids_one_that_is_taken():
    bench = Bench()
    bench.submit("job-2")
    assert bench.submit(None).subject == "default/job-2-again"
