"""Flags whose meaning depends on the nodes that there are."""

from pathlib import Path

import pytest

from rota.events.errors import Refused, RotaError
from rota.events.expressions import FLAVOR_LABEL, parse_expression
from rota.formats.slurm.batch import as_batch, read_submission
from rota.formats.slurm.nodes import Node


def node(name, flavor, cpu, gpu=0, **labels):
    capacity = {"cpu": cpu * 1000, "memory": cpu << 30, "gpu": gpu * 1000}
    return Node(name, flavor, labels, capacity, {}, "idle", None)


NODES = [
    *(node(f"c{number}", "plain", 8) for number in (1, 2, 3)),
    *(node(f"g{number}", "a100", 16, gpu=4, ib="true") for number in (1, 2)),
    node("t1", "plain", 64, debug="true")._replace(taints=("debug",)),
]


def read(line):
    submission = read_submission([*line.split(), "--wrap", "true"], {})
    workload = as_batch(submission, {}, Path("/"), NODES).workload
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
        ("--mem=0 -w g1", 1, {"cpu": "1", "memory": "16Gi"}),
        ("-n16 -x g[1-2]", 2, {"cpu": "8"}),
        ("-n40 -C debug", 1, {"cpu": "40"}),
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


def choices(pod_set):
    holds = parse_expression(pod_set["where"]).holds
    names = (n.name for n in NODES if holds(n.labels | {"node": n.name, FLAVOR_LABEL: n.flavor}))
    return f"{pod_set.get('count', 1)} of {' '.join(names)}"


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("-C a100|h100", ["1 of g1 g2"]),
        ("-C plain|a100&ib", ["1 of g1 g2"]),
        ("-C debug|(a100&ib) -x g2,gone", ["1 of g1 t1"]),
        ("-C a100&ib|debug", ["1 of g1 g2 t1"]),
        ("-N2 -C [plain|a100]", ["2 of c1 c2 c3 g1 g2 t1"]),
        ("-w c[3,1]", ["2 of c1 c3"]),
        ("-N1 -w c[2-3]", ["1 of c2 c3"]),
        ("-w c1,g1,c2", ["2 of c1 c2", "1 of g1"]),
        ("-w c1 -n16 -C plain", ["1 of c1", "1 of c2 c3 t1"]),
    ],
)
def test_a_job_keeps_to_the_nodes_that_it_asks_for(line, wanted):
    workload, notes = read(line)
    assert (list(map(choices, workload["podSets"])), notes) == (wanted, [])


@pytest.mark.parametrize("line", ["-C plain*2", "-N2 -C [ib|plain]", "--exclusive=user"])
def test_a_wish_for_nodes_that_cannot_be_met_is_named(line):
    [note] = read(line)[1]
    assert ": not honoured" in note


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-C intel", "Invalid feature specification: it may use no node with intel"),
        ("-w t1", "node configuration is not available: t1 has the taint debug"),
        ("-C (plain|ib", "is not of features"),
        ("-C plain&", "is not of features"),
        ("-w c1 -x c[1-2]", "c1 is excluded, and a node that the job must have"),
    ],
)
def test_a_wish_for_nodes_that_makes_no_sense_is_refused(line, cause):
    with pytest.raises(RotaError, match=cause):
        read(line)


def test_each_kind_of_dependency_has_its_key():
    workload, _ = read("-J train -d singleton,aftercorr:3")
    assert workload["after"] == [{"name": "3", "state": "succeeded", "each": True}]
    assert (workload["singleton"], workload.get("anyOf")) == ("train", None)
    workload, _ = read("-d afterok:3:4?afterany:5")
    assert (len(workload["after"]), workload["anyOf"]) == (3, True)
