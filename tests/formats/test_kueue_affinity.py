import json

import pytest

from rota.events.errors import Invalid
from rota.formats.config import read_config
from rota.formats.workloads import read_workloads
from tests.formats.test_kueue import job, kueue, needs

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture
def pod_set_of(write):
    def read(**pod):
        found = read_workloads(write(json.dumps(job(needs(1, command=["true"]), pod=pod))))
        return found.workloads[0].pod_sets[0], found.notes

    return read


def requiring(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def test_a_flavor_keeps_the_taints_that_would_keep_a_pod_off(write):
    taints = [
        {"key": "spot", "value": "true", "effect": "NoSchedule"},
        {"key": "old", "effect": "NoExecute"},
        {"key": "slow", "effect": "PreferNoSchedule"},
        {"key": "gpu", "effect": "NoSchedule"},
    ]
    own = [{"key": "gpu", "operator": "Exists"}]
    flavor = kueue("ResourceFlavor", "pool", nodeTaints=taints, tolerations=own)
    assert read_config([write(json.dumps(flavor))]).manifests[0].taints == ["spot=true", "old"]


def test_a_jobs_tolerations_and_required_affinity_are_carried_over(pod_set_of):
    tolerations = [
        {"key": "spot", "value": "true", "effect": "NoSchedule"},
        {"key": "old", "operator": "Exists"},
        {"operator": "Exists", "effect": "NoExecute"},
    ]
    zone = {"key": "zone", "operator": "In", "values": ["a", "b"]}
    cores = {"key": "cores", "operator": "Gt", "values": ["8"]}
    named = {"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}
    affinity = requiring({"matchExpressions": [zone, cores]}, {"matchFields": [named]})
    pod_set, notes = pod_set_of(tolerations=tolerations, affinity=affinity)
    assert pod_set.tolerations == ["spot=true", "old"]
    assert pod_set.where == "zone in (a,b) and cores > 8 or node notin (n1)"
    assert not notes


def test_other_affinity_is_named_and_a_bad_one_refused(pod_set_of):
    _, notes = pod_set_of(affinity={"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}})
    assert "podAffinity: not carried over" in notes[0]
    with pytest.raises(Invalid, match=r"matchExpressions\[0\]: In needs values"):
        pod_set_of(affinity=requiring({"matchExpressions": [{"key": "a", "operator": "In"}]}))
