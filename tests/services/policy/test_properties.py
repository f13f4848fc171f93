"""What must be true of any tree, any nodes and any history."""

from random import Random

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rota.events import facts
from rota.events.heartbeats import Heartbeat
from rota.services.foresight.why import Reasons
from rota.services.policy.asks import asks_of
from rota.services.policy.claims import claims
from rota.services.policy.draft import Draft
from rota.services.policy.fit import fit
from rota.services.policy.forecast import Forecast
from rota.services.policy.quota import Supply
from rota.services.preemptor import decide as preemptor
from rota.services.scheduler import decide as scheduler
from rota.services.scheduler.offers import Offers
from rota.simulator.faults.checks import check_indexes, fingerprint
from rota.simulator.faults.generator import Generator
from rota.simulator.invariants import Invariants
from rota.simulator.stand_ins import Errand
from rota.simulator.virtual import VirtualCluster

seeded = settings(
    max_examples=25, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)
randoms = st.integers(0, 2**32).map(Random)


def history(random, *observers, endless=False, steps=14):
    """Yields the cluster each time that it has come to rest."""
    generator, cluster = Generator(random), VirtualCluster(keep_log=False)
    cluster.observers += [Invariants().check, *observers]
    cluster.hear({name: generator.heartbeat() for name in generator.nodes})
    cluster.ask(generator.config())
    for _ in range(steps):
        if endless or random.random() < 0.7:
            cluster.ask(*(generator.submit(endless) for _ in range(random.randint(1, 3))))
        else:
            cluster.ask(generator.change())
        cluster.advance_to(cluster.now_ms + (60_000 if endless else random.choice([0, 700, 3_000])))
        cluster.come_to_rest()
        yield cluster


@seeded
@given(randoms)
def test_the_invariants_hold_and_each_index_equals_a_recount(random):
    for cluster in history(random):
        check_indexes(cluster.state)


@seeded
@given(randoms)
def test_deciding_leaves_the_state_as_it_was(random):
    def decide_and_compare(state, commit):
        before = fingerprint(state)
        for decider in (scheduler, preemptor):
            assert decider.decide(state, commit.time_ms) == decider.decide(state, commit.time_ms)
        assert fingerprint(state) == before

    assert list(history(random, decide_and_compare, steps=5))


@seeded
@given(randoms)
def test_nothing_that_could_start_is_left_waiting(random):
    for cluster in history(random):
        reasons = Reasons(cluster.state, cluster.now_ms)
        for workload in cluster.state.workloads.values():
            if workload.phase == "Pending":
                assert "waits only for the scheduler" not in reasons.why(workload).message


@seeded
@given(randoms)
def test_remembered_offers_give_the_same_turns_as_asking_every_leaf_anew(random):
    def compare(state, commit):
        quick, plain = scheduler.decide(state, commit.time_ms), Draft(state, commit.time_ms)
        if state.reservations or any(
            leaf.reserve_after_ms in (0, 2_000) for leaf in state.lines.heads
        ):
            return
        with state.trial():
            while offer := Offers(state, commit.time_ms, Supply(state.ledger)).first():
                plain.add(scheduler.admission(state, offer))
        assert quick.facts == plain.facts[: len(quick.facts)]
        assert bool(quick.facts) == bool(plain.facts)

    assert list(history(random, compare, steps=8))


@seeded
@given(randoms)
def test_every_eviction_is_followed_by_its_claimants_admission(random):
    owed, excused = set(), set()

    def watch(state, commit):
        for fact in commit.facts:
            if isinstance(fact, facts.Preempted):
                owed.add(fact.claimant_id)
                excused.update([fact.id] * fact.whole)  # an elastic claimant that is evicted itself
            elif isinstance(fact, facts.Stopping):
                excused.add(fact.id)
            elif isinstance(fact, facts.Admitted):
                owed.discard(fact.id)
                excused.discard(fact.id)

    for cluster in history(random, watch, endless=True):
        while cluster.state.agenda.stopping:
            cluster.step()
        assert owed <= excused


@seeded
@given(randoms)
def test_no_victim_of_another_queue_could_have_been_spared(random):
    def watch(state, commit):
        made = [f for f in commit.facts if isinstance(f, facts.Reserved) and f.victims]
        for fact in made:
            terms = next(
                ask.terms.at_least().in_flavors_of(fact.pods)
                for ask in asks_of(state, fact.id, state.time_ms)
                if not fact.grows or ask.line.shape[0].pod_set == fact.pods[0].pod_set
            )
            if terms.shape[0].beside:
                continue
            before = Forecast.after_stops(state)
            for earlier in claims(state):
                if earlier.fact.reservation < fact.reservation:
                    before.meet(earlier)
            for spared in fact.victims:
                own = state.pods[spared.pods[0]].queue == fact.queue
                if own or any(
                    v.whole and v.id == spared.id and v is not spared for v in fact.victims
                ):
                    continue
                without = before.fork()
                without.remove(
                    state.pods[p] for v in fact.victims if v is not spared for p in v.pods
                )
                assert fit([without.ledger], terms) is None

    assert list(history(random, watch, endless=True))


@seeded
@given(
    st.lists(st.integers(0, 6), min_size=2, max_size=4),
    st.sampled_from(["share", "fair", "fifo"]),
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(1, 4), st.integers(0, 2)), min_size=4, max_size=20
    ),
)
def test_work_within_its_guarantee_gets_in(guarantees, order, jobs):
    cluster = VirtualCluster(keep_log=False)
    cluster.hear({"n": Heartbeat.parse({"resources": {"cpu": sum(guarantees) + 1}})})
    queues = [
        {"kind": "Queue", "name": f"q{n}", "guarantee": {"cpu": cpu}}
        for n, cpu in enumerate(guarantees)
    ]
    root = {"kind": "Queue", "name": "root", "order": order}
    cluster.ask(Errand("config.apply", {"manifests": [root, *queues]}))
    for number, cpu, priority in jobs:
        job = {
            "queue": f"q{number % len(guarantees)}",
            "resources": {"cpu": cpu},
            "priority": priority,
        }
        cluster.ask(Errand("workload.submit", job))
        workloads = cluster.state.workloads.values()
        for waiting in (w for w in workloads if not w.pods and not w.evicted_by):
            asked = [w for w in workloads if w is waiting or (w.pods and w.queue == waiting.queue)]
            needed = sum(w.pod_sets[0].resources["cpu"] for w in asked)
            assert needed > guarantees[int(waiting.queue[1:])] * 1000
