"""The deciding, under seeded faults. `ROTA_DISPATCH_SEEDS=5000` searches for longer."""

import os

import pytest

from tests.services.dispatch.world import World

SEEDS = range(int(os.environ.get("ROTA_DISPATCH_SEEDS", 16)))
FAULTS = [
    *("kill", "freeze", "change_settings", "set_a_clock_back", "set_a_clock_forward"),
    *("preempt_on_a_worker", "requeue_on_a_worker", "cancel"),
    *["cut", "cut", "preempt_on_the_hub"] * 2,
]


def search(seeds, faults=FAULTS):
    for seed in seeds:
        world = World(seed, faults).run()
        for id, phase in world.hub.ended.items():
            assert phase == "Cancelled" or world.completions[id], f"seed {seed}"


@pytest.mark.timeout(0)
def test_no_workload_runs_in_two_places_and_each_comes_to_its_end():
    search(SEEDS)


@pytest.mark.timeout(0)
def test_kills_and_short_cuts_make_nothing_run_twice():
    for seed in SEEDS[::2]:
        world = World(seed, ["kill", "blip"]).run()
        once = dict.fromkeys(world.work, 1)
        assert (world.hub.attempts, world.completions) == (once, once), f"seed {seed}"
