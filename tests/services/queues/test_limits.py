"""Past a limit a request is refused, and within the limits every fact fits a commit."""

import json
from itertools import count

import pytest

from rota.events import facts, limits
from rota.events.requests import RequestMessage, read_requests
from rota.projections.cluster.config import Config
from rota.services.queues.inbox import Inbox
from tests.excesses import FULL, LONG, SMALL, WIDEST, pool
from tests.services.queues.bench import ADA, ADMIN, Bench, queue, refusal


@pytest.mark.parametrize("excess", SMALL, ids=lambda excess: excess.name)
def test_input_past_a_limit_is_refused(excess):
    with excess.staged() as attempt:
        assert excess.says in attempt()


def test_too_many_figures_are_refused_before_a_tree_is_grown(monkeypatch):
    bench = Bench()
    monkeypatch.setattr(limits, "QUOTA_FIGURES", 5)
    monkeypatch.delattr(Config, "applied")
    assert "3 queues in 2 pairs" in refusal(bench.apply(queue("a", flavors=["x", "y"])))


def test_a_namespaces_backlog_does_not_count_against_another(monkeypatch):
    monkeypatch.setattr(limits, "PENDING_PER_NAMESPACE", 3)
    bench = Bench()
    bench.submit("a", array={"indexes": "1-3"})
    assert refusal(bench.ask("submit", "b")).startswith("rejected TooMany: the namespace default")
    bench.submit("b", "other/ada")


@pytest.mark.parametrize(
    ("who", "costly"),
    [
        (ADA, lambda n: ("workload.submit", {"array": {"indexes": "1-4"}})),
        (ADA, lambda n: ("workload.submit", {"after": ["a"] * 6})),
        (ADA, lambda n: ("workload.update", {"name": "a", "priority": n + 1})),
        (ADMIN, lambda n: ("config.apply", {"manifests": [{"kind": "Node", "name": n}]})),
    ],
)
def test_a_message_has_only_so_many_steps_and_the_rest_may_be_sent_again(monkeypatch, who, costly):
    monkeypatch.setattr(limits, "STEPS_PER_MESSAGE", 8 if who == ADA else 16)
    bench = Bench()
    bench.submit("a", array={"indexes": "1-4"})
    answers = bench.send(who, [*map(costly, range(3)), ("workload.submit", {})], ids=list("wxyz"))
    assert [isinstance(fact, facts.Rejected) for fact in answers] == [False, False, True, False]
    assert type(bench.send(who, [costly(2)], ids=["y"])[0]) is type(answers[0])


def test_a_look_through_an_array_costs_its_steps_though_the_submit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "STEPS_PER_MESSAGE", 4)
    bench = Bench()
    bench.submit("a", array={"indexes": "1-32"})
    keys = {"array": {"indexes": "1"}, "after": [{"name": "a", "each": True}, "nobody"]}
    first, second = bench.send(ADA, [("workload.submit", keys)] * 2)
    assert (first.reason, second.crowded) == ("NotFound", "steps")


def test_costly_messages_take_a_commit_each(monkeypatch):
    monkeypatch.setattr(limits, "STEPS_PER_MESSAGE", 4)
    bench, ask = Bench(), ("workload.submit", {"array": {"indexes": "1-4"}})
    inbox = Inbox([bench.message(ADA, [ask]), bench.message(ADA, [ask])])
    inbox.messages[1].sequence += 1
    assert [len(bench.run("queues", inbox)) for _ in range(3)] == [1, 1, 0]


@pytest.mark.parametrize("labels", [False, True])
def test_the_largest_gang_that_is_accepted_is_admitted(labels):
    bench = Bench(*pool(note="x" * 1000)) if labels else Bench()
    bench.hear(LONG, flavor=LONG, resources={"cpu": FULL})
    sizes = count(FULL, -8)
    while refusal(bench.ask("submit", "a", count=next(sizes), settle=False)) != "queued":
        pass
    bench.run("scheduler")
    assert len(bench.log[-1].body) > 0.85 * limits.ADMISSION_BYTES


def test_a_gang_that_has_outgrown_a_commit_since_its_submit_blocks_nobody():
    bench = Bench(*pool())
    bench.submit("large", count=FULL, settle=False)
    bench.submit("small", settle=False)
    bench.apply(*pool(note="x" * 500))
    assert (bench.status("large"), bench.status("small")) == ("Pending", "Running")


@pytest.mark.parametrize(("room_bytes", "phase"), [(8_000, "Running"), (2_000, "Pending")])
def test_a_claim_with_very_many_victims_takes_several_commits_or_is_passed_over(
    monkeypatch, room_bytes, phase
):
    bench = Bench(queue("owed", guarantee="100%"), n1={"cpu": 60})
    bench.submit("victims", array={"indexes": "1-60"})
    monkeypatch.setattr(limits, "COMMIT_BYTES", room_bytes)
    bench.submit("claimant", queue="owed", resources={"cpu": 60})
    bench.wait("30s")
    assert bench.status("claimant") == phase
    assert bench.status("victims", "podCount") == (0 if phase == "Running" else 60)


def test_what_does_not_fit_one_commit_goes_into_the_next():
    bench = Bench()
    asks = [("workload.submit", {"command": ["x" * 400_000]})]
    inbox = Inbox([bench.message(ADA, asks) for _ in range(3)])
    for sequence, message in enumerate(inbox.messages, 1):
        message.sequence = sequence
    assert sorted(len(bench.run("queues", inbox)) for _ in range(3)) == [0, 1, 2]


def test_a_message_whose_answers_fit_no_commit_is_refused_whole():
    bench = Bench()
    bench.submit(LONG)
    answers = bench.send(ADA, [("workload.submit", {"after": ["1"] * 1000})] * 4)
    assert [fact.reason for fact in answers] == ["TooLarge"] * 4
    assert len(bench.state.workloads) == 1


def test_a_message_whose_very_refusals_fit_no_commit_is_still_consumed():
    bench = Bench()
    body = json.dumps([{"id": WIDEST[: limits.REQUEST_ID_LENGTH]}] * 1000).encode()
    assert bench.run("queues", Inbox([RequestMessage(1, "n" * 63, "p" * 63, read_requests(body))]))
    assert bench.state.last_request == 1


def test_the_largest_heartbeat_makes_a_fact():
    (joined,) = Bench().hear(
        LONG,
        labels={f"{n:x>253}": WIDEST for n in range(limits.LABELS)},
        resources={f"{n:x>253}": "1e18" for n in range(limits.RESOURCES)},
        failedGpus=[limits.QUANTITY] * limits.GPUS_PER_NODE,
        address=WIDEST,
    )
    assert joined.name == LONG
