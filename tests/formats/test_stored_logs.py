"""A log that an earlier release wrote must replay to the same state, for ever.

Each folder holds an export and the status documents after some of its positions. Never change
one: for a new fact or field, add a folder, which samples.py makes. No decider runs here, so the
policy is free to change.
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path

import pytest

from rota.events import facts
from rota.events.commits import decode_commit, encode_commit
from rota.events.exports import read_export
from rota.projections.cluster.fold import fold
from rota.projections.cluster.state import Cluster
from tests.statuses import status_documents

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/log.jsonl"))
PARTS = [
    kind
    for kind in vars(facts).values()
    if is_dataclass(kind) and issubclass(kind, facts.Data) and not issubclass(kind, facts.BaseFact)
]


def commits(folder):
    return map(decode_commit, read_export(folder / "log.jsonl"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_log_replays_to_its_documents(folder):
    """A later release may add keys. Why a workload waits is policy, and is not stored."""
    state, replayed = Cluster(), {}
    for commit in commits(folder):
        fold(state, commit)
        replayed[commit.position] = status_documents(state)
    expected = [json.loads(line) for line in (folder / "status.jsonl").read_text().splitlines()]
    assert expected[-1]["position"] == state.position
    for entry in expected:
        found = replayed[entry["position"]][entry["kind"]]
        for stored, now in zip(entry["documents"], found, strict=True):
            stored.pop("notice", None)  # policy too, though some samples have it
            assert {key: now[key] for key in stored} == stored, entry["position"]


def fields_in_use(value):
    """Those that differ from their defaults, and so are on the wire."""
    for field in fields(value) if is_dataclass(value) else ():
        held = getattr(value, field.name)
        if held != (field.default if field.default_factory is MISSING else field.default_factory()):
            yield type(value), field.name
        for part in held if isinstance(held, tuple | list) else (held,):
            yield from fields_in_use(part)


def test_the_stored_logs_hold_every_field_of_every_fact():
    stored = [fact for folder in FOLDERS for commit in commits(folder) for fact in commit.facts]
    seen = {pair for fact in stored for pair in fields_in_use(fact)}
    kinds = (*facts.FACT_TYPES.values(), *PARTS)
    wanted = {(kind, field.name) for kind in kinds for field in fields(kind)}
    assert {pair for pair in wanted - seen if pair[1] not in ("subject", "asker")} == set()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_commit_written_again_has_the_same_format_and_facts(folder):
    for record in read_export(folder / "log.jsonl"):
        again = encode_commit(commit := decode_commit(record))
        assert again.headers == record.headers and decode_commit(again) == commit
