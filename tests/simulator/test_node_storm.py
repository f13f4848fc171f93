"""The storm aimed at nodes passes on the real code, and fails on each bug that is planted in it."""

from rota.events import facts
from rota.projections.cluster.workloads import Workload
from rota.services.agent import lease
from rota.services.queues import inbox, late, nodes
from rota.simulator.faults import node_storm
from rota.simulator.faults.search import NODE_STORM_EVERY, search
from tests.simulator.planted import each_planted, find_planted


def seeds(first, count):
    return range(first, first + count * NODE_STORM_EVERY, NODE_STORM_EVERY)


def test_the_first_seeds_pass():
    written = [fact for seed in seeds(4, 8) for commit in search(seed) for fact in commit.facts]
    assert any(isinstance(fact, facts.Released) and fact.given_up for fact in written)
    assert any(isinstance(fact, facts.Updated) and fact.succeeded_late for fact in written)
    assert any(isinstance(fact, facts.NodeReport) and fact.withdrawn for fact in written)


def a_lease_outlasts_the_timeout(patch):
    patch.setattr(lease, "SHARE_OF_TIMEOUT", 2)


def a_stored_heartbeat_alone_thaws_pods(patch):
    def stored(own, beat, now_s):
        own.until_s = now_s + (own._length_s or 0)

    patch.setattr(lease.Lease, "stored", stored)


def a_lower_timeout_applies_to_a_node_that_has_not_heard_of_it(patch):
    patch.setattr(inbox, "pausing_takes_ms", lambda state, name: 0)


def any_agent_may_take_a_name(patch):
    for module in (nodes, node_storm):
        patch.setattr(module, "is_usurper", lambda *_: False)


def a_late_success_ends_a_rerun_that_has_begun(patch):
    patch.setattr(late, "_rerun_has_not_begun", lambda *_: True)


def work_that_was_handed_back_counts_as_run(patch):
    patch.setattr(Workload, "has_started", True)


PLANTED = {
    a_lease_outlasts_the_timeout: 4,
    a_stored_heartbeat_alone_thaws_pods: 4,
    a_lower_timeout_applies_to_a_node_that_has_not_heard_of_it: 214,
    any_agent_may_take_a_name: 4,
    a_late_success_ends_a_rerun_that_has_begun: 64,
    work_that_was_handed_back_counts_as_run: 29,
}


@each_planted(PLANTED)
def test_a_planted_bug_is_found(plant, first_seed):
    find_planted(plant, seeds(first_seed, 300))
