"""The deciding, under seeded faults. `ROTA_DISPATCH_SEEDS=5000` searches for longer."""

import os
from dataclasses import replace

import pytest

from rota.services.dispatch import decide
from rota.services.dispatch.books import Books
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


def wait_too_little(patch):
    patch.setattr(decide, "LEASES_TO_WAIT", 0.1)


def lease_without_a_read_of_the_hub(patch):
    def hear_clock(self, name, clock_ms, now_s):
        self.workers[name].clock_ms = clock_ms

    patch.setattr(Books, "hear_clock", hear_clock)


def lease_before_the_hub_is_sure(patch):
    follow = decide._follow

    def hasty(books, case, original, now_s):
        return follow(books, case, replace(original, has_started=True), now_s)

    patch.setattr(decide, "_follow", hasty)


def lease_by_its_own_settings(patch):
    keep_running = decide._keep_running

    def wilful(books, original, choice, copy):
        return keep_running(books, original, choice._replace(lease_ms=books.timing.lease_ms), copy)

    patch.setattr(decide, "_keep_running", wilful)


@pytest.mark.parametrize(
    ("flaw", "fault"),
    [
        (wait_too_little, "kill"),
        (lease_without_a_read_of_the_hub, "cut"),
        (lease_before_the_hub_is_sure, "kill"),
        (lease_by_its_own_settings, "change_settings"),
    ],
)
def test_the_search_finds_a_rule_that_is_broken(flaw, fault, monkeypatch):
    flaw(monkeypatch)
    with pytest.raises(AssertionError, match=r"two at once|ran again"):
        search(range(200), [fault, "cut", "preempt_on_the_hub"])
