"""The fault search fails if the rule of one of a workload's keys is broken."""

import pytest

from rota.projections.cluster import lines
from rota.services.policy import flavors, placement
from rota.simulator.faults.search import search
from rota.simulator.invariants import Violation


def need_without(**keys):
    need_of = lines.need_of
    return lambda *given: need_of(*given)._replace(**keys)


# The seed to start from only saves time: if that one no longer finds its bug, a later one will.
PLANTED = {
    "a node's taints": (placement, "untolerated", lambda *_: [], "does not tolerate", 1),
    "a flavor's taints": (flavors, "untolerated", lambda *_: [], "does not tolerate", 77),
    "where": (lines, "need_of", need_without(where=None), "is not where", 0),
    "exclusive": (lines, "need_of", need_without(exclusive=False), "to itself", 0),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_rule_that_is_left_out_is_missed(rule, monkeypatch):
    *patch, words, first_seed = PLANTED[rule]
    monkeypatch.setattr(*patch)
    with pytest.raises(Violation, match=words) as found:
        for seed in range(first_seed, first_seed + 300):
            search(seed)
    print(found.value)
