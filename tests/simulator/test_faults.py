"""The fault search passes on the real code, and fails on each bug that is planted in it."""

from dataclasses import replace

import pytest

from rota.events import facts
from rota.events.commits import encode_commit
from rota.projections.cluster import fold, fold_pods, fold_workloads
from rota.projections.cluster.fold_pods import admitted as fold_admitted
from rota.projections.cluster.fold_pods import preempted as fold_preempted
from rota.projections.cluster.ledger import Ledger
from rota.projections.cluster.subtrees import Subtree
from rota.services.policy import guarantees
from rota.services.policy.preemption.verdict import Eviction, Plan
from rota.services.preemptor import review
from rota.services.queues import answers, upkeep
from rota.services.scheduler import wanted_nodes
from rota.simulator.faults.search import search
from rota.simulator.faults.world import World
from tests.simulator.planted import each_planted, find_planted


def test_the_first_seeds_pass():
    written = [fact for seed in range(16) for commit in search(seed) for fact in commit.facts]
    assert {facts.Admitted, facts.Reserved, facts.Preempted} <= set(map(type, written))


@pytest.mark.parametrize("seed", [287, 310, 966, 999])
def test_a_seed_that_once_found_a_fault_passes(seed):
    log = search(seed, basic=True)
    assert any(isinstance(fact, facts.Admitted) for commit in log for fact in commit.facts)


def test_a_seed_replays_to_the_same_bytes():
    first, again = ([encode_commit(commit) for commit in search(7)] for _ in range(2))
    assert first == again


def pods_admitted_after_a_cancel_are_left_running(patch):
    patch.setattr(upkeep, "_stop_strays", lambda draft: ())


def an_admission_after_an_update_is_taken_as_current(patch):
    def admitted(state, fact, time_ms):
        workload = state.workloads.get(fact.id)
        fold_admitted(
            state, replace(fact, revision=workload.revision) if workload else fact, time_ms
        )

    patch.setattr(fold_pods, "admitted", admitted)


def pods_admitted_to_a_lost_node_are_overlooked(patch):
    def admitted(state, fact, time_ms):
        known = set(state.deserted)
        fold_admitted(state, fact, time_ms)
        state.deserted &= known

    patch.setattr(fold_pods, "admitted", admitted)


def an_admission_after_its_quota_was_lowered_is_dropped(patch):
    def admitted(state, fact, time_ms):
        ledger, leaf = state.ledger, state.config.home(fact.queue)
        for pod in fact.pods:
            for resource, flavor in pod.flavors.items():
                account = ledger.guarantees.account(leaf, flavor, resource)
                needs = ledger.used[account] + pod.resources[resource]
                if account.ceiling is not None and needs > account.ceiling:
                    return
        fold_admitted(state, fact, time_ms)

    patch.setattr(fold_pods, "admitted", admitted)


def the_fold_expects_a_victim_to_be_there_still(patch):
    def preempted(state, fact, time_ms):
        for id in fact.pods:
            state.pods[id]
        fold_preempted(state, fact, time_ms)

    patch.setattr(fold_pods, "preempted", preempted)


def the_reservation_of_a_claimant_that_left_is_kept(patch):
    lift = review.lift

    def lift_unless_gone(draft, reservation, why):
        if reservation.fact.id in draft.state.workloads:
            lift(draft, reservation, why)

    patch.setattr(review, "lift", lift_unless_gone)


def victims_are_evicted_before_the_scheduler_has_seen_the_reservation(patch):
    patch.setattr(review, "_scheduler_has_seen", lambda state, reservation: True)


def the_plan_is_not_checked_again(patch):
    def conclude(claim, before, victims, places):
        return Plan(list(places), [Eviction(victim, "reclaim", "") for victim in victims])

    patch.setattr(review, "conclude", conclude)


def rival_writers_are_not_fenced(patch):
    patch.setattr(World, "is_fenced", lambda world, flight: False)


def a_repeated_request_is_not_recognised(patch):
    patch.setattr(answers, "earlier_answer", lambda state, asker: None)


def a_cached_answer_outlasts_an_admission(patch):
    moves_nothing = fold._moves_nothing
    patch.setattr(
        fold,
        "_moves_nothing",
        lambda state, fact: isinstance(fact, facts.Admitted) or moves_nothing(state, fact),
    )


def a_parent_does_not_ask_a_changed_child_again(patch):
    def subtree_of(state, ledger, queue):
        trees = state.ledger.subtrees.values()
        before = [(known, known.copy()) for tree in trees for known in tree._of_children.values()]
        found = real(state, ledger, queue)
        for known, answers_before in before:
            known |= answers_before
        return found

    real = Subtree.of
    patch.setattr(Subtree, "of", staticmethod(subtree_of))


def the_usable_nodes_outlast_a_change_of_room(patch):
    def occupy(ledger, place, times=1):
        before = ledger.present.answers.copy()
        real(ledger, place, times)
        ledger.present.answers |= before

    real = Ledger.occupy
    patch.setattr(Ledger, "occupy", occupy)


def no_node_is_thought_to_be_wanted(patch):
    patch.setattr(wanted_nodes, "could_be_met", lambda ledger, wish: False)


def no_queue_is_thought_to_be_owed_enough(patch):
    patch.setattr(guarantees, "_is_owed_enough", lambda tree: False)


def an_admission_overwrites_a_time_limit_that_it_had_not_seen(patch):
    def updated(state, fact, time_ms):
        fold_updated(state, fact, time_ms)
        for workload in state.members(fact.id):
            workload.limit_updated_at = 0

    fold_updated = fold_workloads.updated
    patch.setattr(fold_workloads, "updated", updated)


PLANTED = {
    an_admission_overwrites_a_time_limit_that_it_had_not_seen: 36,
    pods_admitted_after_a_cancel_are_left_running: 1,
    an_admission_after_an_update_is_taken_as_current: 20,
    pods_admitted_to_a_lost_node_are_overlooked: 0,
    an_admission_after_its_quota_was_lowered_is_dropped: 0,
    the_fold_expects_a_victim_to_be_there_still: 61,
    the_reservation_of_a_claimant_that_left_is_kept: 3,
    victims_are_evicted_before_the_scheduler_has_seen_the_reservation: 3,
    the_plan_is_not_checked_again: 5,
    rival_writers_are_not_fenced: 1,
    a_repeated_request_is_not_recognised: 7,
}


@each_planted(PLANTED)
def test_a_planted_bug_is_found(plant, first_seed):
    find_planted(plant, range(first_seed, first_seed + 600), basic=True)


WRONG_SHORTCUTS = {
    a_cached_answer_outlasts_an_admission: 0,
    a_parent_does_not_ask_a_changed_child_again: 3,
    the_usable_nodes_outlast_a_change_of_room: 0,
    no_node_is_thought_to_be_wanted: 0,
    no_queue_is_thought_to_be_owed_enough: 2,
}


@each_planted(WRONG_SHORTCUTS)
def test_it_is_the_comparison_that_finds_a_wrong_shortcut(plant, first_seed):
    said = find_planted(plant, range(first_seed, first_seed + 600), basic=True)
    assert "decides otherwise with the cache off" in said
