"""Planting a bug in the real code, to see that the fault search finds it."""

import pytest

from rota.simulator.faults.search import search
from rota.simulator.invariants import Violation


def each_planted(first_seeds):
    """A test for each bug. Its first seed only saves time: should it miss, a later one finds it."""
    cases = [pytest.param(*each, id=each[0].__name__) for each in first_seeds.items()]
    return pytest.mark.parametrize(("plant", "first_seed"), cases)


def find_planted(plant, seeds, **how):
    """What the first of these seeds to fail says."""
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        for seed in seeds:
            try:
                search(seed, **how)
            except Violation as violation:
                said = str(violation)
                break
        else:
            pytest.fail("no seed finds it")
    assert f"seed {seed}," in said
    search(seed, **how)  # so it was the bug that failed it
    return said
