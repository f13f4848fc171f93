"""The fault search fails if the rule of one of a workload's or a queue's keys is broken."""

import pytest

from rota.projections.cluster import fold_workloads, lines
from rota.projections.cluster.dependencies import await_dependencies
from rota.projections.cluster.namesakes import Namesakes
from rota.projections.cluster.workloads import Workload
from rota.services.policy import flavors, placement
from rota.services.policy.preemption import guests, over_budget
from rota.services.queues import upkeep
from rota.services.scheduler import decide
from rota.simulator.faults.generator import Generator
from rota.simulator.faults.search import search
from rota.simulator.invariants import Violation


def need_without(**keys):
    need_of = lines.need_of
    return lambda *given: need_of(*given)._replace(**keys)


def never_for(reason):
    kept_out = lines.kept_out
    return lambda *given: None if (found := kept_out(*given)) == reason else found


def awaiting_the_first(state, workload, after):
    await_dependencies(state, workload, after[:1] if workload.spec.any_of else after)


MISLED = "waits, and for nothing|could be met"
# By the keys that are drawn: what is replaced, by what, and the words of the violation.
PLANTED = [
    ("taints", placement, "untolerated", lambda *_: [], "does not tolerate"),
    ("taints", flavors, "untolerated", lambda *_: [], "does not tolerate"),
    ("where", lines, "need_of", need_without(where=None), "is not where"),
    ("exclusive", lines, "need_of", need_without(exclusive=False), "to itself"),
    ("notBefore", lines, "kept_out", never_for("NotBefore"), "before its notBefore"),
    ("deadline", decide, "_pass_over_the_late", lambda *_: None, "too late for its"),
    ("deadline", Workload, "end_after", lambda _, at, ms: ms and at + ms, "past its deadline"),
    ("waits", fold_workloads, "by_index", lambda *_: {}, MISLED),
    ("waits", fold_workloads, "await_dependencies", awaiting_the_first, MISLED),
    ("singleton", Namesakes, "just_before", lambda *_: None, "before what it must wait"),
    ("budget", lines, "when_spent", lambda *_: "", "on a budget that is spent"),
    ("budget", upkeep, "mark_budgets", lambda *_: None, "not what has been spent"),
    ("budget", over_budget, "allows", lambda *_: True, "began within it"),
    ("maxPriority", lines, "kept_out", never_for("Forbidden"), "above its cap"),
    ("backfill", guests, "allows", lambda *_: True, "was none"),
]


@pytest.mark.parametrize("plant", PLANTED, ids=lambda plant: f"{plant[0]}-{plant[2]}")
def test_a_rule_that_is_left_out_is_missed(plant, monkeypatch):
    key, *patch, words = plant

    def often_and_alone(generator, _, **choices):
        return generator._some(0.6, **{name: choices[name] for name in choices.keys() & {key}})

    monkeypatch.setattr(Generator, "_extras", often_and_alone)
    monkeypatch.setattr(*patch)
    with pytest.raises(Violation, match=words):
        for seed in range(100):
            search(seed)
