import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota.events import facts, limits
from rota.events.commits import Commit, decode_commit, decode_facts, encode_commit
from rota.events.exports import read_export
from rota.events.indexes import parse_indexes
from rota.events.manifests import parse_manifest
from rota.events.stored import stored_indexes, stored_manifests

CHECKOUT = Path(__file__).parents[2]
LOGS = sorted(CHECKOUT.glob("tests/formats/*/log.jsonl"))

# Models take their bounds when they are imported, so this needs a process of its own.
WITH_EVERY_LIMIT_LOWERED = """
import sys, pytest
from rota.events import limits
for name in vars(limits):
    if name.isupper() and not name.startswith("REMEMBERED"):
        setattr(limits, name, 1)
limits.LEAST_WEIGHT, limits.NAME_LENGTH = 1e9, len("default")
sys.exit(pytest.main(["-q", "--noconftest", "tests/formats/test_stored_logs.py"]))
"""


def test_every_stored_log_replays_to_its_documents_with_every_limit_lowered():
    command = [sys.executable, "-P", "-c", WITH_EVERY_LIMIT_LOWERED]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_manifest_that_today_would_be_refused_is_read_as_it_was_stored():
    written = [
        {"kind": "Queue", "name": "two words", "max": "150%", "weight": 1e-12, "priority": 2**40},
        {"kind": "Queue", "name": "q", "timeLimit": {"default": "99999d", "max": "0s"}},
        {"kind": "Node", "name": "n", "resources": {"gpu": "1500m", "a b": "9" * 30}},
    ]
    assert [manifest.wire() for manifest in stored_manifests(written)] == written


def with_strange_keys(value, key=""):
    """One more in each map whose keys are rota's, and not a user's."""
    if isinstance(value, list):
        return [with_strange_keys(each, key) for each in value]
    parts = (
        "",
        "data",
        "podSets",
        "pods",
        "after",
        "victims",
        "manifests",
        "perUser",
        "preemption",
    )
    if isinstance(value, dict) and key in parts:
        return {"strange": [1]} | {k: with_strange_keys(held, k) for k, held in value.items()}
    return value


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.parent.name)
def test_keys_that_a_reader_does_not_know_are_passed_over(log):
    for record in read_export(log):
        later = json.dumps(with_strange_keys(json.loads(record.body))).encode()
        assert decode_facts(later) == decode_facts(record.body)


def test_a_stored_manifest_equals_the_one_that_was_applied():
    events = [event for log in LOGS for r in read_export(log) for event in json.loads(r.body)]
    written = [each for event in events for each in event["data"].get("manifests", ())]
    assert stored_manifests(written) == list(map(parse_manifest, written)) != []


amounts = st.dictionaries(
    st.sampled_from(["cpu", "memory", "hugepages-2Mi", "matlab"]),
    st.builds(int.__lshift__, st.integers(0, limits.QUANTITY), st.sampled_from([0, 10, 30, 60])),
)


@settings(derandomize=True, database=None, deadline=None)
@given(amounts, st.integers(0, 10 * limits.DURATION_MS))
def test_any_amount_or_duration_is_read_back_exactly(resources, limit_ms):
    node = facts.NodeJoined(name="n", flavor="f", resources=resources)
    commit = Commit(1, "queues", 0, 0, [node, facts.Updated(id=1, time_limit_ms=limit_ms)])
    assert decode_commit(encode_commit(commit)) == commit


@pytest.mark.parametrize("text", ["7", "0-3", " 9 , 0-8:4,4", "007-010:2"])
def test_an_array_has_the_indexes_that_it_was_submitted_with(text):
    assert stored_indexes(text) == parse_indexes(text)


@pytest.mark.parametrize("data", [{"timeLimit": "soon"}, {"timeLimit": 5}])
def test_a_value_that_rota_cannot_have_written_is_still_an_error(data):
    with pytest.raises(ValueError, match="timeLimit"):
        decode_facts(json.dumps([{"type": facts.Updated.type, "data": {"id": 1} | data}]))
