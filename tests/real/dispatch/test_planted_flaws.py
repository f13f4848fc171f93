"""That the seeded search can fail: each rule of the deciding is broken in turn."""

from dataclasses import replace

import pytest

from rota.services.dispatch import decide
from rota.services.dispatch.books import Books
from tests.services.dispatch.test_faults import search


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
