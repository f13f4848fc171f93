import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota.events import limits
from rota.events.requests import encode_requests, read_requests, request_event
from rota.events.secrets import changes, entry_of
from rota.services.queues.inbox import Inbox
from tests.services.queues.bench import ADA, Bench, refusal

ENV = {f"VARIABLE_{n}": "x" * 70 for n in range(50)}


def submits(*names, **keys):
    return [("workload.submit", {"name": n, "env": ENV | {"NAME": n}, **keys}) for n in names]


def secrets_of(bench, queued):
    return entry_of(json.loads(bench.secrets[queued.secrets]), queued.secrets_entry)


@pytest.fixture
def bench():
    return Bench({"kind": "Settings", "bundleSecrets": True})


def test_a_burst_of_submits_is_one_write_with_one_copy_of_what_they_share(bench):
    answers = bench.send(ADA, submits(*(f"w{n}" for n in range(100))))
    [stored] = bench.secrets.values()
    assert stored.count(b"VARIABLE_7") == 1
    for n, queued in enumerate(answers):
        assert secrets_of(bench, queued)["main"]["env"] == ENV | {"NAME": f"w{n}"}
    assert bench.log[-1].headers["Rota-Format"] == "2"


def test_a_bundle_is_kept_until_the_last_of_its_workloads_has_ended(bench):
    cancel = ("workload.cancel", {"name": "a"})
    bench.send(ADA, [*submits("a"), cancel, *submits("b", "c")])
    bench.ask("cancel", "c")
    assert len(bench.secrets) == 1
    bench.ask("cancel", "b")
    assert bench.secrets == {}
    assert not bench.state.secret_holders


def test_a_refused_first_submit_takes_nothing_from_the_others(bench):
    _, queued = bench.send(ADA, [*submits("a", queue="nowhere"), *submits("b")])
    assert secrets_of(bench, queued)["main"]["env"]["NAME"] == "b"


def test_no_two_owners_share_a_bundle(bench):
    first = bench.message(ADA, submits("a", "b"))
    portal = submits("c", owner="ada", namespace="lab") + submits("d", owner="bob", namespace="lab")
    second = bench.message("admin/root", portal)
    second.sequence += 1
    a, b, c, d = bench.run("queues", Inbox([first, second]))
    assert a.secrets == b.secrets
    assert len({b.secrets, c.secrets, d.secrets}) == 3


def test_a_full_bundle_takes_no_more(bench):
    sizes = [limits.BUNDLE_BYTES * thirds // 3 for thirds in (6, 1, 1, 1, 6, 2)]
    large = [("workload.submit", {"script": str(n) * size}) for n, size in enumerate(sizes)]
    assert [queued.secrets_entry for queued in bench.send(ADA, large)] == [0, 1, 2, 0, 0, 1]


def test_secrets_that_outgrow_one_write_are_refused(bench):
    message = bench.message(ADA, [])
    event = request_event("workload.submit", {"env": dict.fromkeys(range(36_000), 7.25)}, "1", "t")
    body = encode_requests([event]).replace(b"7.25", b"1e15")
    (answer,) = bench.run("queues", Inbox([replace(message, requests=read_requests(body))]))
    assert refusal(answer).startswith("rejected TooLarge: as text, its env and script take")
    assert bench.secrets == {}


def test_a_cluster_that_older_services_may_follow_stores_each_alone_in_format_1():
    bench = Bench()
    same = ("workload.submit", {"env": ENV})
    one, other = bench.send(ADA, [same, same])
    assert one.secrets != other.secrets
    assert json.loads(bench.secrets[other.secrets])["podSets"]["main"]["env"] == ENV
    assert {record.headers["Rota-Format"] for record in bench.log} == {"1"}


def test_a_new_cluster_bundles_unasked():
    bench = Bench(n1={"cpu": 1})
    one, other = bench.send(ADA, submits("a", "b"))
    assert one.secrets == other.secrets


WORDS = st.sampled_from(["", "a", "b", "env"])
POD_SET = st.fixed_dictionaries({"env": st.dictionaries(WORDS, WORDS), "script": st.none() | WORDS})
SECRETS = st.dictionaries(WORDS, POD_SET)


@settings(derandomize=True, max_examples=300)
@given(SECRETS, SECRETS)
def test_any_secrets_come_back_from_how_they_differ(first, other):
    back = entry_of({"podSets": first, "others": [changes(first, other)]}, 1)
    assert {name: {"script": None} | each for name, each in back.items()} == other
