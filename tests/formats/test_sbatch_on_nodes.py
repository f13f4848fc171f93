"""Flags whose meaning depends on the nodes that there are."""

from pathlib import Path

import pytest

from rota.events.errors import Refused
from rota.formats.slurm.batch import as_batch, read_submission
from rota.formats.slurm.job import Survey
from rota.formats.slurm.nodes import Node


def node(name, flavor, cpu, gpu=0, **labels):
    capacity = {"cpu": cpu * 1000, "memory": cpu << 30, "gpu": gpu * 1000}
    return Node(name, flavor, labels, capacity, {}, "idle", None)


NODES = [
    *(node(f"c{number}", "plain", 8) for number in (1, 2, 3)),
    *(node(f"g{number}", "a100", 16, gpu=4, ib="true") for number in (1, 2)),
]


def read(line):
    submission = read_submission([*line.split(), "--wrap", "true"], {})
    workload = as_batch(submission, {}, Path("/"), Survey(NODES, [7, 9])).workload
    return workload.wire(), submission.notes


@pytest.mark.parametrize(
    ("line", "count", "resources"),
    [
        ("-n16", 1, {"cpu": "16"}),
        ("-n20", 2, {"cpu": "10"}),
        ("-n40", 5, {"cpu": "8"}),
        ("-n12 -C plain", 2, {"cpu": "6"}),
        ("-N1-4 -n4 --mem-per-cpu=6G", 2, {"cpu": "2", "memory": "12Gi"}),
        ("--gpus=8", 2, {"cpu": "1", "gpu": "4"}),
        ("--exclusive -C plain -N2", 2, {"cpu": "8"}),
        ("--exclusive --mem=0", 1, {"cpu": "16", "memory": "16Gi", "gpu": "4"}),
        ("--mem=0", 1, {"cpu": "1", "memory": "8Gi"}),
        ("-N9", 9, {"cpu": "1"}),
    ],
)
def test_a_job_is_fitted_to_the_nodes(line, count, resources):
    workload, notes = read(line)
    [pod_set] = workload["podSets"]
    assert (pod_set.get("count", 1), pod_set["resources"], notes) == (count, resources, [])
    assert pod_set.get("once", False) == (count > 1)


@pytest.mark.parametrize(
    "line", ["-c17", "-N1 -n17", "--mem=1T", "--gres=gpu:h100:1", "-C plain -G1"]
)
def test_a_job_that_no_node_could_hold_is_refused(line):
    with pytest.raises(Refused, match="node configuration is not available"):
        read(line)


@pytest.mark.parametrize(
    ("line", "flavors", "selectors"),
    [
        ("-C a100|h100", ["a100"], [None]),
        ("-C (plain|a100)&ib", ["plain", "a100"], [{"ib": "true"}]),
        ("-w c[3,1]", None, [{"node": "c3"}, {"node": "c1"}]),
        ("-N1 -w c[2-3]", None, [{"node": "c2"}]),
        ("-G1 -x g1", None, [{"node": "g2"}]),
        ("-C a100 -x c1,gone", ["a100"], [None]),
    ],
)
def test_a_job_keeps_to_the_nodes_that_it_asks_for(line, flavors, selectors):
    workload, notes = read(line)
    assert [each.get("nodeSelector") for each in workload["podSets"]] == selectors
    assert (workload["podSets"][0].get("flavors"), notes) == (flavors, [])


@pytest.mark.parametrize(
    "line",
    ["-C intel", "-C plain|a100&ib", "-x c1", "-w c1 -N2", "--exclusive -N3", "--exclusive=user"],
)
def test_a_wish_for_nodes_that_cannot_be_met_is_named(line):
    [note] = read(line)[1]
    assert ": not honoured" in note


def test_a_singleton_waits_for_its_namesakes():
    after = read("-d singleton,afterok:3")[0]["after"]
    assert [tuple(each.values()) for each in after] == [
        ("7", "ended"),
        ("9", "ended"),
        ("3", "succeeded"),
    ]
