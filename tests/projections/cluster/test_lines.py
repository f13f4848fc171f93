from rota.events import facts
from rota.projections.cluster.fold import fold_fact
from rota.projections.cluster.state import Cluster


def queue(state, name, cpu, indexes=None):
    pod_sets = (facts.PodSetSpec(name="main", count=1, min_count=1, resources={"cpu": cpu}),)
    keys = {"owner": "ada", "queue": "default", "pod_sets": pod_sets, "indexes": indexes}
    fold_fact(state, facts.Queued(subject=f"a/{name}", id=state.last_ids.workload + 1, **keys), 0)


def test_an_arrays_workloads_share_one_shape_and_the_next_has_its_own():
    state = Cluster()
    queue(state, "sweep", 1000, indexes="0-2")
    queue(state, "larger", 2000)
    *members, larger = (state.lines.of(id)[0] for id in state.workloads)
    assert len({id(line.shape) for line in members}) == 1
    assert [line.least for line in (members[0], larger)] == [(("cpu", 1000),), (("cpu", 2000),)]
