import pytest

from rota.events.indexes import parse_indexes
from rota.events.manifests import identity, parse_manifest
from rota.events.models import Malformed
from rota.events.workloads import Workload

QUEUE = {
    "kind": "Queue",
    "name": "vision",
    "parent": "lab",
    "guarantee": {"gpu": "8", "memory": "50%"},
    "max": "50%",
    "borrowingLimit": {"gpu": "4"},
    "flavors": [{"name": "a100", "lendingLimit": {"gpu": "2"}}],
    "halfLife": "7d",
    "perUser": {"max": "200%", "minShare": "25%", "maxRunning": 10},
    "timeLimit": {"default": "4h", "max": "2d"},
    "reserveAfter": "never",
    "preemption": {"reclaim": "lower", "whileBorrowing": 5, "after": "30s"},
}


def queue(**keys):
    return {"kind": "Queue", "name": "a", **keys}


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (QUEUE, "vision"),
        (queue(reserveAfter="5m"), "a"),
        ({"kind": "LocalQueue", "name": "main"}, "default/main"),
        ({"kind": "Flavor", "name": "spot", "placement": "external", "labels": {"a": "b"}}, "spot"),
        ({"kind": "Node", "name": "n", "state": "held", "resources": {"gpu": "2"}}, "n"),
        ({"kind": "PriorityClass", "name": "urgent", "value": -1}, "urgent"),
        ({"kind": "Settings", "preemptionRate": {"limit": "5%", "per": "15s"}}, ""),
    ],
)
def test_a_manifest_is_written_back_with_the_keys_that_it_was_given(written, name):
    manifest = parse_manifest(written)
    assert manifest.wire() == written
    assert identity(manifest) == (written["kind"], name)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"kind": "Qeueu"}, "did you mean 'Queue'?"),
        ({"kind": ["Queue"]}, "needs a 'kind'"),
        ({"kind": "Queue"}, "the key 'name' is missing"),
        (queue(time_limit={}), "time_limit: unknown key; did you mean 'timeLimit'?"),
        (queue(flavors=["x", {"name": "y", "maxx": 1}]), "flavors[1].maxx: unknown key"),
        (queue(timeLimit={"default": "2h", "max": "1h"}), "the default is longer than the max"),
        (queue(reserveAfter=5), "reserveAfter: should be a duration such as 5m, or 'never'"),
        (queue(preemptible="no"), "preemptible: should be a valid boolean"),
        (queue(priority=2**31), "priority: should be less than"),
        (queue(weight=float("nan")), "weight:"),
        (queue(perUser="25%"), "perUser: should be a map"),
        ({"kind": "Node", "name": "n", "resources": {"gpu": 0.5}}, "a whole number of devices"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_path_and_cause(written, message):
    with pytest.raises(Malformed) as refusal:
        parse_manifest(written)
    assert message in str(refusal.value)


def test_a_workloads_shorthands_mean_their_full_forms():
    short = Workload.parse({"count": 2, "together": "rack", "after": ["prep"]})
    full = {
        "podSets": [{"name": "main", "count": 2, "together": {"label": "rack", "required": True}}],
        "after": [{"name": "prep", "state": "succeeded"}],
    }
    assert short.model_dump() == Workload.parse(full).model_dump()
    assert Workload.parse(short.wire()) == short


def test_a_pod_gets_one_cpu_only_if_it_names_no_resources():
    assert Workload.parse({}).pod_sets[0].resources == {"cpu": 1000}
    assert Workload.parse({"resources": {"gpu": 1}}).pod_sets[0].resources == {"gpu": 1000}


def test_an_arrays_indexes_are_sorted_and_distinct():
    assert parse_indexes("9,0-8:4,4") == [0, 4, 8, 9]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"comand": ["x"]}, "comand: unknown key; did you mean 'command'?"),
        ({"resources": {"cpu": "lots"}}, "resources: 'lots' is not a quantity"),
        ({"count": 0}, "a workload has 1 to"),
        ({"count": 2, "minCount": 3}, "minCount 3 is above count 2"),
        ({"command": ["x"], "script": "x"}, "a command or a script, not both"),
        ({"command": ["a\0b"]}, "command[0]: text cannot hold a NUL"),
        ({"resources": {"gpu": 1.5}}, "a fraction of one device, or whole devices"),
        ({"podSets": [{}, {}]}, "each pod set needs a name of its own"),
        ({"podSets": [{}], "count": 2}, "'count' belongs inside each pod set"),
        ({"timeLimit": "0s"}, "timeLimit: must be longer than 0s"),
        ({"array": {"indexes": "5-1"}}, "array.indexes: '5-1' is not an index or a range"),
        ({"array": {"indexes": "0-999999999"}}, "an array has at most"),
    ],
)
def test_a_bad_workload_is_refused_with_its_path_and_cause(written, message):
    with pytest.raises(Malformed) as refusal:
        Workload.parse(written)
    assert message in str(refusal.value)


def test_a_refusal_does_not_repeat_what_may_be_secret():
    with pytest.raises(Malformed) as refusal:
        Workload.parse({"env": {"TOKEN": ["hunter2"]}, "script": {"x": "hunter2"}})
    assert "env.TOKEN" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
