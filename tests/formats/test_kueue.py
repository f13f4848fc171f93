import json
import subprocess

import pytest

from rota.events.errors import Invalid
from rota.events.quantities import parse_quantity
from rota.formats.config import read_config
from rota.formats.workloads import read_workloads
from rota.formats.yaml_files import read_documents

QUEUE_LABEL = {"kueue.x-k8s.io/queue-name": "main"}


def kueue(kind, name, version="v1beta2", **spec):
    head = {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind}
    return head | {"metadata": {"name": name}, "spec": spec}


def cpus(nominal, **limits):
    resources = [{"name": "cpu", "nominalQuota": nominal, **limits}]
    return [{"coveredResources": ["cpu"], "flavors": [{"name": "pool", "resources": resources}]}]


def queue(name, nominal=1, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": cpus(nominal)} | spec
    return kueue("ClusterQueue", name, **spec)


def job(*containers, metadata=(), pod=(), **spec):
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"labels": QUEUE_LABEL, **dict(metadata)},
        "spec": {"template": {"spec": {"containers": list(containers), **dict(pod)}}, **spec},
    }


def needs(cpu, **keys):
    return {"resources": {"requests": {"cpu": cpu}}, **keys}


POOL = kueue("ResourceFlavor", "pool", nodeLabels={"zone": "a"})


@pytest.fixture
def save(write):
    """One object to a line."""
    return lambda *objects: write("\n".join(map(json.dumps, objects)))


@pytest.fixture
def convert(save):
    def convert(*objects, **options):
        config = read_config([save(*objects, POOL)], **options)
        return {manifest.name: manifest.wire() for manifest in config.manifests}, config.notes

    return convert


@pytest.mark.parametrize(
    "spelling",
    [
        {"cohortName": "org", "flavorFungibility": {"whenCanPreempt": "MayStopSearch"}},
        {"version": "v1beta1", "cohort": "org", "flavorFungibility": {"whenCanPreempt": "Preempt"}},
    ],
)
def test_a_cluster_queue_is_a_leaf_in_either_version(convert, spelling):
    preemption = {
        "reclaimWithinCohort": "LowerPriority",
        "borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 0},
    }
    quota = cpus(9, borrowingLimit="500m", lendingLimit=0)
    leaf = queue("a", resourceGroups=quota, preemption=preemption, stopPolicy="Hold", **spelling)
    manifests, notes = convert(leaf, kueue("Cohort", "org"))
    figures = {"borrowingLimit": {"cpu": "500m"}, "lendingLimit": {"cpu": "0"}}
    assert manifests["a"] == {
        "kind": "Queue",
        "name": "a",
        "parent": "org",
        "flavors": [{"name": "pool", "guarantee": {"cpu": "9"}, **figures}],
        "whenCanPreempt": "stop",
        "strategy": "BestEffortFIFO",
        "state": "held",
        "reserveAfter": "never",
        "preemption": {"reclaim": "lower", "withinQueue": "never", "whileBorrowing": 0},
    }
    assert (manifests["org"]["order"], notes) == ("fifo", [])


def test_quota_is_shared_within_a_tree_of_cohorts_and_nowhere_else(save, applied):
    objects = [
        kueue("Cohort", "east", parentName="org", resourceGroups=cpus(100)),
        queue("a", 1, cohortName="east"),
        queue("b", 2, cohortName="org"),
        queue("other", 4, cohortName="elsewhere"),
        queue("alone", 8),
    ]
    account = applied(read_config([save(*objects)]).manifests)
    reach = {
        name: account(name, "pool", "cpu").reach / 1000 for name in ("a", "b", "other", "alone")
    }
    assert reach == {"a": 103, "b": 103, "other": 4, "alone": 8}


def test_a_flavor_is_external_unless_it_is_on_nodes(convert):
    pool = {"kind": "Flavor", "name": "pool"}
    assert convert() == ({"pool": pool | {"placement": "external", "labels": {"zone": "a"}}}, [])
    manifests, (note,) = convert(on_nodes=True)
    assert manifests == {"pool": pool | {"placement": "nodes"}}
    assert (
        "nodeLabels: not carried over; start the agents of those nodes with --flavor pool" in note
    )


def test_names_that_clash_are_changed_and_said_to_be(convert):
    manifests, notes = convert(
        queue("team", cohortName="team"),
        queue("root", cohortName="root"),
        kueue("LocalQueue", "main", clusterQueue="root"),
    )
    assert manifests["team"]["parent"] == "team-cohort"
    assert manifests["root-queue"]["parent"] == "root-cohort"
    assert manifests["main"]["queue"] == "root-queue"
    assert sum("renamed to" in note for note in notes) == 3


def test_a_namespace_selector_decides_who_gets_in(convert):
    by_name = {"matchLabels": {"kubernetes.io/metadata.name": "vision"}}
    manifests, notes = convert(
        queue("named", namespaceSelector=by_name),
        queue("labelled", namespaceSelector={"matchLabels": {"team": "x"}}),
        queue("nobody", namespaceSelector=None),
        kueue("LocalQueue", "outsider", clusterQueue="named"),
    )
    assert manifests["named"]["submitters"] == ["vision/*"]
    assert manifests["labelled"]["submitters"] == []
    assert manifests["nobody"]["state"] == manifests["outsider"]["state"] == "held"
    assert [note[:3] for note in notes] == ["f:2", "f:3", "f:4"]


def configuration(version, **keys):
    return {"apiVersion": f"config.kueue.x-k8s.io/{version}", "kind": "Configuration", **keys}


@pytest.mark.parametrize(
    ("others", "order"),
    [
        ([], "fair"),
        ([configuration("v1beta2")], "fifo"),
        ([configuration("v1beta1", fairSharing={"enable": False})], "fifo"),
        ([configuration("v1beta2", fairSharing={"preemptionStrategies": []})], "fair"),
        (
            [
                {
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "data": {
                        "controller_manager_config.yaml": json.dumps(configuration("v1beta2"))
                    },
                }
            ],
            "fifo",
        ),
    ],
)
def test_fair_sharing_is_as_the_configuration_says_or_else_as_weights_suggest(
    convert, others, order
):
    manifests, _ = convert(queue("a", cohortName="org", fairSharing={"weight": "750m"}), *others)
    assert (manifests["org"]["order"], manifests["a"]["weight"]) == (order, 0.75)


def test_kubectls_list_gives_what_was_applied(convert):
    live = queue("a") | {"status": {"pendingWorkloads": 3}}
    live["metadata"] |= {
        "uid": "1",
        "creationTimestamp": None,
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"},
    }
    listed = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [live],
        "metadata": {"resourceVersion": ""},
    }
    assert convert(listed) == (
        convert(queue("a"))[0],
        ["f:1: ClusterQueue a: status: not carried over"],
    )


def test_admission_checks_become_checks(convert):
    rules = [{"name": "budget.example.org"}, {"name": "nodes", "onFlavors": ["f"]}]
    manifests, notes = convert(
        queue("old", admissionChecks=["nodes"]),
        queue("new", admissionChecksStrategy={"admissionChecks": rules}),
    )
    assert manifests["old"]["checks"] == [{"name": "nodes"}]
    assert manifests["new"]["checks"] == [
        {"name": "budget-example-org"},
        {"name": "nodes", "flavors": ["f"]},
    ]
    assert notes[0].endswith("old: its workloads wait until something answers `rota check nodes`")


def test_whatever_is_not_carried_over_is_listed(convert):
    manifests, notes = convert(
        queue("a", admissionScope={"mode": "x"}, resourceGroups=cpus(1, borowingLimit=1)),
        kueue("AdmissionCheck", "ready"),
        kueue("LocalQueue", "main", clusterQueue="old"),
        kueue("LocalQueue", "main", clusterQueue="a"),
        job(needs(1, command=["true"])),
    )
    assert manifests["main"]["queue"] == "a"
    assert notes == [
        "f:1: ClusterQueue a: spec.admissionScope: not carried over",
        "f:1: ClusterQueue a: spec.resourceGroups[0].flavors[0].resources[0].borowingLimit: "
        "not carried over; did you mean 'borrowingLimit'?",
        "f:3: LocalQueue main: not carried over, since f:4 replaces it",
        "f:2: AdmissionCheck ready: not carried over",
        "workloads are left out (1): use `rota submit -f`",
    ]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([queue("a", "9 cores")], "f:1: spec.resourceGroups[0].flavors[0].resources[0]: '9 cores'"),
        ([queue("a", resourceGroups=cpus(1) * 2)], "the flavor pool is listed twice"),
        ([queue("a", stopPolicy="Stop")], "f:1: spec.stopPolicy: should be 'None', 'Hold'"),
        ([queue("a", version="v1alpha2")], "f:1: kueue.x-k8s.io/v1alpha2 is too old"),
        ([kueue("Clusterqueue", "a")], "f:1: kind: kueue.x-k8s.io has no 'Clusterqueue'; did you"),
        ([kueue("LocalQueue", None, clusterQueue="a")], "f:1: metadata: the key 'name' is missing"),
        (
            [kueue("Cohort", "a", parentName="b"), kueue("Cohort", "b", parentName="a")],
            "is its own ancestor",
        ),
        ([kueue("Topology", "racks")], "f: holds no config to apply"),
    ],
)
def test_a_bad_object_is_refused_with_its_line_and_cause(save, objects, message):
    with pytest.raises(Invalid) as refusal:
        read_config([save(*objects)])
    assert message in str(refusal.value)


def test_a_job_is_a_workload_of_one_pod_set(save):
    labels = {"kueue.x-k8s.io/priority-class": "high", "kueue.x-k8s.io/max-exec-time-seconds": "90"}
    metadata = {
        "name": "train",
        "namespace": "vision",
        "labels": QUEUE_LABEL | labels | {"team": "x"},
        "annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"},
    }
    container = {
        "image": "python",
        "command": ["python"],
        "args": ["train.py"],
        "env": [{"name": "A", "value": "1"}, {"name": "B", "valueFrom": {"secretKeyRef": 1}}],
        "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 4, "nvidia.com/gpu": 1}},
    }
    pod = {"nodeSelector": {"kubernetes.io/hostname": "n1"}, "restartPolicy": "Never"}
    spec = {"parallelism": 8, "completions": 3, "backoffLimit": 2, "suspend": True}
    read = read_workloads(save(job(container, metadata=metadata, pod=pod, **spec)))
    assert read.workloads[0].wire() == {
        "kind": "Workload",
        "namespace": "vision",
        "name": "train",
        "queue": "main",
        "priority": "high",
        "timeLimit": "1m30s",
        "retries": 2,
        "labels": {"team": "x"},
        "podSets": [
            {
                "count": 3,
                "minCount": 2,
                "resources": {"cpu": "2", "nvidia.com/gpu": "1"},
                "nodeSelector": {"node": "n1"},
                "command": ["python", "train.py"],
                "env": {"A": "1"},
            }
        ],
    }
    assert read.notes == [
        "f:1: Job train: spec.template.spec.containers[0].image: not carried over",
        "f:1: Job train: spec.template.spec.containers[0].env[1].valueFrom: not carried over",
    ]


@pytest.mark.parametrize(
    ("completions", "count", "array"),
    [(3, 3, None), (5, 1, {"indexes": "0-4", "maxRunning": 3})],
)
def test_an_indexed_job_runs_every_index(save, completions, count, array):
    container = {"command": ["printf", "%s|", "it's $HOME", "part-$(JOB_COMPLETION_INDEX).csv"]}
    spec = {"completionMode": "Indexed", "parallelism": 3, "completions": completions}
    read = read_workloads(save(job(container, **spec)))
    (workload,) = read.workloads
    (pods,) = workload.pod_sets
    assert (pods.count, workload.wire().get("array"), read.notes) == (count, array, [])
    printed = subprocess.check_output(pods.command, env={"JOB_COMPLETION_INDEX": "2"}, text=True)
    assert printed == "it's $HOME|part-2.csv|"


@pytest.mark.parametrize(
    ("pod", "cpu"),
    [
        ({}, 3),
        ({"initContainers": [needs(5), needs(4)]}, 5),
        ({"initContainers": [needs(1, restartPolicy="Always")]}, 4),
        ({"initContainers": [needs(1, restartPolicy="Always"), needs(5)]}, 6),
        ({"overhead": {"cpu": 1}, "resources": {"requests": {"cpu": 7}}}, 8),
    ],
)
def test_a_pod_asks_for_the_most_that_it_needs_at_any_moment(save, pod, cpu):
    (workload,) = read_workloads(save(job(needs(1), needs(2), pod=pod))).workloads
    assert workload.pod_sets[0].resources == {"cpu": cpu * 1000}


def test_a_workload_keeps_its_pod_sets(save):
    template = {"spec": {"containers": [needs(1)]}}
    workers = {"name": "workers", "count": 4, "minCount": 2}
    pod_sets = [
        {"name": "driver", "template": template},
        workers | {"template": template, "topologyRequest": {"preferred": "rack"}},
    ]
    spec = {"queueName": "main", "priority": 7, "priorityClassName": "high", "active": False}
    (workload,) = read_workloads(save(kueue("Workload", "w", podSets=pod_sets, **spec))).workloads
    assert (workload.queue, workload.priority, workload.held) == ("main", 7, True)
    assert workload.wire()["podSets"] == [
        {"name": "driver", "count": 1, "resources": {"cpu": "1"}},
        workers | {"resources": {"cpu": "1"}, "together": {"label": "rack", "required": False}},
    ]


def test_a_job_without_the_queue_label_is_refused(save):
    with pytest.raises(Invalid, match=r"it has no label kueue\.x-k8s\.io/queue-name"):
        read_workloads(save(job(needs(1), metadata={"labels": {}})))


def test_a_time_limit_with_a_unit_is_refused_and_not_taken_for_milliseconds(save):
    labels = QUEUE_LABEL | {"kueue.x-k8s.io/max-exec-time-seconds": "30m"}
    with pytest.raises(Invalid, match=r"f:1: .*seconds: '30m' is not a number of seconds"):
        read_workloads(save(job(needs(1), metadata={"labels": labels})))


def test_real_configs_are_accepted_and_guarantee_each_nominal_quota(shared_data, applied):
    files = sorted((shared_data / "kueue").rglob("*.yaml"))
    setups = [[path] for path in files if "simple-job" not in path.name]
    setups.append([path for path in files if path.name.startswith("viz-")])
    checked = 0
    for paths in setups:
        account = applied(read_config(paths).manifests)
        for data in (document.data for path in paths for document in read_documents(path)):
            groups = data["spec"].get("resourceGroups", ()) if "spec" in data else ()
            for flavor in (flavor for group in groups for flavor in group["flavors"]):
                for quota in flavor["resources"]:
                    found = account(data["metadata"]["name"], flavor["name"], quota["name"])
                    assert found.guarantee == parse_quantity(quota["name"], quota["nominalQuota"])
                    checked += 1
    assert checked > 100


def test_a_real_job_converts(shared_data):
    (workload,) = read_workloads(shared_data / "kueue/lq-a-simple-job.yaml").workloads
    assert (workload.name, workload.queue) == (None, "lq-a")
    assert workload.pod_sets[0].resources == {"cpu": 3000}
