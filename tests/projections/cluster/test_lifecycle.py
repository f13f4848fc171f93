"""The fold moves a workload as the tables say, and the manual shows the same tables."""

import re
from pathlib import Path
from typing import get_args

import pytest

from rota.events import facts
from rota.events.manifests import Queue
from rota.projections.cluster.fold import fold_fact
from rota.projections.cluster.lifecycle import SEQUELS, TRANSITIONS, Event, Stage, stage_of
from rota.projections.cluster.state import Cluster

PAGE = (Path(__file__).parents[3] / "docs/concepts.md").read_text()
WAYS = {
    "Pending": [],
    "Checks": ["allotted"],
    "Cancelling": ["cancelled"],
    "Running": ["admitted"],
    "Stopping": ["admitted", "stopped"],
    "Ended": ["ended"],
}


def fact_for(event, state):
    id = state.last_ids.pod + 1
    pod = facts.AdmittedPod(id=id, pod_set="main", node=None, flavors={}, resources={})
    stop = {"id": 1, "pods": tuple(state.pods), "whole": True, "deadline_ms": 0, "message": ""}
    gang = {"id": 1, "queue": "default", "pods": (pod,)}
    checks = {"allotment": 1, "checks": ("data",)}
    cleared = checks if state.agenda.in_checks else {}
    return {
        "allotted": facts.Allotted(**gang, **checks, timeouts={"data": 1}),
        "unallotted": facts.Unallotted(id=1, **checks, cause="Checks", message=""),
        "admitted": facts.Admitted(**gang, **cleared, attempt=id),
        "stopped": facts.Stopping(cause="Drained", **stop),
        "cancelled": facts.Stopping(cause="Cancelled", **stop),
        "requeued": facts.Requeued(id=1, cause="Drained", message=""),
        "ended": facts.Ended(id=1, phase="Cancelled"),
    }[event]


@pytest.mark.parametrize("event", get_args(Event))
@pytest.mark.parametrize("stage", get_args(Stage))
def test_a_fact_moves_a_workload_as_the_table_says_or_not_at_all(stage, event):
    state, pod_set = Cluster(), facts.PodSetSpec(name="main", count=1, min_count=1, resources={})
    queued = facts.Queued(subject="a/w", id=1, owner="ada", queue="default", pod_sets=(pod_set,))
    checked = Queue(kind="Queue", name="default", checks=["data"])
    fold_fact(state, facts.ConfigApplied(subject="config", manifests=(checked,)), 0)
    fold_fact(state, queued, 0)
    for step in WAYS[stage]:
        fold_fact(state, fact_for(step, state), 0)
    assert stage_of(state.workloads.get(1)) == stage
    fold_fact(state, fact_for(event, state), 0)
    assert stage_of(state.workloads.get(1)) == TRANSITIONS[stage].get(event, stage)


def rows_under(heading):
    lines = PAGE[PAGE.index(heading) :].partition("\n\n")[0].splitlines()[2:]
    for first, second, third in (line.strip("| ").split(" | ") for line in lines):
        for name in re.findall(r"`(\w+)`", first):
            yield name, second, third.strip("`")


def test_the_manual_shows_every_transition():
    table = [(stage, *move) for stage, moves in TRANSITIONS.items() for move in moves.items()]
    assert sorted(rows_under("| In the phase |")) == sorted(table)


def test_the_manual_shows_the_sequel_of_every_cause():
    assert {cause: sequel for cause, sequel, _ in rows_under("| Cause | Sequel |")} == SEQUELS
    assert set(SEQUELS) == set(get_args(facts.Cause))
