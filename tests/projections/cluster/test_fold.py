"""The fold is total, and a trial leaves no trace, whatever the order of the facts."""

import os
from collections import Counter
from functools import cache
from random import Random

import pytest

from rota.projections.cluster.fold import fold_fact
from rota.projections.cluster.state import Cluster
from rota.simulator.faults.search import search
from tests.statuses import status_documents

SEEDS = int(os.environ.get("FUZZ_SEEDS", "40"))


@cache
def history(seed):
    return [(fact, commit.time_ms) for commit in search(seed) for fact in commit.facts]


def disordered(seed):
    """With facts dropped, repeated, and moved a little or a lot."""
    random = Random(seed)
    reach = random.choice([0, 3, 30, 1000])
    placed = [
        (place + random.uniform(0, reach), entry)
        for place, entry in enumerate(history(seed // 10))
        for _ in range(random.choices([0, 1, 2], [1, 12, 2])[0])
    ]
    return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]


def picture(state):
    agenda = state.agenda
    return (
        status_documents(state),
        {id: (pod.stop, pod.started_ms) for id, pod in state.pods.items()},
        [set(each) for each in (state.names, state.answered, state.reservations, state.secrets)],
        [set(each) for each in (agenda.unsettled, agenda.timers, agenda.stopping, state.deserted)],
        {leaf.name: list(heads) for leaf, heads in state.lines.heads.items()},
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_order_of_facts_makes_it_raise_or_leak(seed):
    state = Cluster()
    for fact, time_ms in disordered(seed):
        fold_fact(state, fact, time_ms)
        ledger, _ = state.ledger, state.lines  # once built, the fold must keep them up too
    held = Counter()
    for place in (pod.place for pod in state.pods.values()):
        held.update({(place.flavors[name], name): each for name, each in place.resources.items()})
    charged = {(a.flavor, a.resource): used for a, used in ledger.used.items() if not a.parent}
    assert +Counter(charged) == +held


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_trial_leaves_no_trace(seed):
    state, entries = Cluster(), disordered(seed)
    start = Random(seed).randrange(len(entries))
    for fact, time_ms in entries[:start]:
        fold_fact(state, fact, time_ms)
    before = picture(state)
    with state.trial():
        for fact, time_ms in entries[start:]:
            fold_fact(state, fact, time_ms)
    assert picture(state) == before
