"""After a change of a node or a queue the indexes equal a recount, and little was counted again."""

from collections import Counter

import pytest

from rota.projections.cluster import lines
from rota.projections.cluster.ledger import Ledger
from rota.simulator.faults.checks import check_indexes
from tests.services.queues.bench import Bench, queue

LEAVES = ("a", "b", "c")


@pytest.fixture
def bench():
    """Each leaf runs two workloads, and two more wait in it."""
    share = {"guarantee": {"cpu": 2}, "max": {"cpu": 2}, "perUser": {"maxRunning": 9}}
    queues = [queue("lab"), *(queue(leaf, parent="lab", **share) for leaf in LEAVES)]
    bench = Bench(*queues, n1={"cpu": 4}, n2={"cpu": 4})
    for leaf in LEAVES:
        bench.submit(leaf, queue=leaf, resources={"cpu": 1}, array={"indexes": "1-4"})
    assert len(bench.state.pods) == 6
    return bench


@pytest.fixture
def counted(bench, monkeypatch):
    """By queue, the pods that a ledger is given and the workloads whose lines are worked out."""
    counted = Counter()
    add_pod, lines_of = Ledger.add_pod, lines.lines_of

    def counting_pods(ledger, pod):
        counted[pod.queue] += 1
        add_pod(ledger, pod)

    def counting_lines(workload, *others):
        counted[workload.queue] += 1
        return lines_of(workload, *others)

    monkeypatch.setattr(Ledger, "add_pod", counting_pods)
    monkeypatch.setattr(lines, "lines_of", counting_lines)
    return counted


def test_a_node_that_joins_changes_or_is_held_has_no_work_counted_again(bench, counted):
    bench.hear("n3", resources={"cpu": 4})
    bench.hear("n1", resources={"cpu": 8})
    bench.apply({"kind": "Node", "name": "n2", "state": "held"})
    assert not counted
    assert bench.state.ledger.guarantees.totals["default"]["cpu"] == 16_000
    check_indexes(bench.state)


@pytest.mark.parametrize(
    "keys",
    [
        {"parent": "lab", "max": {"cpu": 3}},
        {"parent": "lab", "state": "held"},
        {"parent": "lab", "maxRunning": 2},
        {"parent": "lab", "guarantee": {"cpu": 3}, "lendingLimit": {"cpu": 0}},
        {"strategy": "FairUsers", "timeLimit": {"default": "1h"}},
    ],
)
def test_a_change_of_one_leaf_has_only_its_own_work_counted_again(bench, counted, keys):
    bench.apply(queue("a", **keys))
    assert counted.keys() == {"a"}
    check_indexes(bench.state)


def test_a_change_of_a_parent_reaches_the_work_of_its_leaves(bench):
    bench.apply(queue("lab", state="held", maxRunning=7))
    state = bench.state
    assert not state.lines.heads
    assert state.ledger.running(state.config.queues["lab"]) == 6
    check_indexes(state)
