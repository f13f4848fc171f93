"""The rules, where a real cluster seldom shows them. tests/real/kube has the rest."""

import copy
from dataclasses import replace

import pytest

from rota.events.workloads import Workload as Manifest
from rota.services.kube import marks
from rota.services.kube.objects import Job, Pod
from rota.services.kube.rules import Setting, next_step
from rota.services.kube.steps import Notice, OncePodsAreGone, Patch, Request, Shrink, Submit
from rota.services.kube.workloads import Workload

QUEUE = "kueue.x-k8s.io/queue-name"
SPOT = {"labels": {"pool": "spot", "zone": "a"}, "tolerations": ["spot=true", "gpu", "*"]}
SETTING = Setting("east", ready_timeout_ms=60_000, backoff_ms=1_000)
METADATA = {"name": "train", "namespace": "lab", "uid": "0123456789", "resourceVersion": "1"}
METADATA |= {"labels": {QUEUE: "main"}}
POD = {"containers": [{"name": "main", "resources": {"limits": {"cpu": "2"}}}]}


def merged(body, patch):
    """A JSON merge patch, as the API server applies it."""
    if not isinstance(patch, dict):
        return patch
    result = dict(body or {}) | {key: merged((body or {}).get(key), patch[key]) for key in patch}
    return {key: value for key, value in result.items() if value is not None}


def changed(held, **patch):
    return type(held)(merged(held.body, patch))


def job(**spec):
    spec = merged({"suspend": True, "parallelism": 1, "template": {"spec": POD}}, spec)
    return Job({"metadata": copy.deepcopy(METADATA), "spec": spec})


def step(held, workload, now_ms=0):
    return next_step(held, workload, SETTING, now_ms)


def workload_of(held, phase="Running", **keys):
    ask = step(held, None).workload
    count = ask["podSets"][0]["count"]
    keys = {"resources": {"cpu": str(2 * count)}, "pod_count": count} | keys
    return Workload(
        *(held.subject, 7, 1, phase, None, None, "main", ask["labels"]),
        **{"flavors": (SPOT,), "has_started": False} | keys,
    )


def after(held, patch):
    assert isinstance(patch, Patch)
    assert patch.body["metadata"]["resourceVersion"] == held.metadata["resourceVersion"]
    return changed(held, **patch.body)


def running(held, **keys):
    workload = workload_of(held, **keys)
    return after(held, step(held, workload)), workload


def test_the_workload_is_one_that_rota_takes_however_many_labels_the_job_has():
    labels = {f"label-{number}": "x" for number in range(100)} | {marks.UID: "forged"}
    held = changed(job(parallelism=5, completions=3), metadata={"labels": labels})
    manifest = Manifest.parse(step(held, None).workload)
    assert (manifest.name, manifest.await_report) == ("train-01234567", True)
    assert (manifest.labels[marks.UID], manifest.pod_sets[0].count) == ("0123456789", 3)


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ({"metadata": {"labels": {QUEUE: ""}}}, "is empty"),
        ({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "1h"}}}, "'1h' is not"),
        ({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "0"}}}, "above 0"),
        ({"spec": {"template": {"spec": {"priorityClassName": "x"}}}}, "no PriorityClass 'x'"),
        ({"spec": {"template": {"spec": {"runtimeClassName": "x"}}}}, "no RuntimeClass 'x'"),
    ],
)
def test_what_cannot_be_queued_says_why(patch, words):
    notice = step(changed(job(), **patch), None)
    assert (notice.reason, words in notice.message) == ("NotQueued", True)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"tolerations": 1}', "²", "9" * 5000])
def test_marks_that_cannot_be_read_count_as_absent(text):
    keys = (marks.ADDED, marks.RESUMED, marks.REPLACES, marks.UNREADY, marks.NOT_BEFORE)
    held = changed(job(), metadata={"annotations": dict.fromkeys(keys, text)})
    held = after(held, step(held, None))
    assert step(held, None) == Submit(step(job(), None).workload)


def test_the_template_is_put_back_but_for_what_its_owner_wrote():
    own = {"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
    written = job(template={"spec": own})
    held, workload = running(written)
    assert held.template["spec"]["nodeSelector"] == {"zone": "a", "pool": "spot"}
    assert len(held.template["spec"]["tolerations"]) == 3
    held = changed(held, spec={"suspend": True}, status={"startTime": "2030-01-01T00:00:00Z"})
    pending = replace(workload, phase="Pending")
    assert step(changed(held, status={"terminating": 1}), pending) is None
    assert step(held, pending).of_status
    held = after(held, step(held, pending))
    assert after(held, step(held, pending)).spec == written.spec


def test_a_stop_writes_to_a_job_that_never_ran_so_that_a_late_resume_fails():
    held, workload = job(), workload_of(job(), "Stopping")
    held = after(held, step(held, workload))
    assert step(held, workload).then.verb == "finish"


def test_an_admission_is_used_once():
    held, workload = running(job())
    assert step(changed(held, spec={"suspend": True}), workload).verb == "requeue"


def test_a_job_that_was_edited_as_it_was_admitted_does_not_run():
    workload, held = workload_of(job()), job(parallelism=2)
    held = after(held, step(held, workload))
    assert (held.may_run, step(held, workload)) == (False, Request("cancel"))
    assert isinstance(step(held, replace(workload, phase="Cancelled")), Submit)


def test_without_the_policies_a_job_that_grows_is_stopped():
    held, workload = running(job())
    assert step(changed(held, spec={"parallelism": 2}), workload).verb == "requeue"


@pytest.mark.parametrize("workload", [None, "Pending", "Cancelled"])
def test_a_job_that_runs_with_no_admission_is_suspended(workload):
    workload = workload and workload_of(job(), workload)
    assert not after(job(), step(job(suspend=False), workload)).may_run


def test_a_queue_of_work_holds_quota_only_for_the_pods_that_are_left():
    held, workload = running(job(parallelism=4), has_started=True)
    assert step(changed(held, status={"active": 3}), workload) is None
    assert step(changed(held, status={"active": 2, "succeeded": 2}), workload) == Shrink(2)


def test_indexes_that_have_failed_for_good_are_not_left_to_run():
    held = changed(job(parallelism=8, completions=8), status={"failedIndexes": "1,3-5", "ready": 4})
    assert (held.need, held.is_ready) == (4, True)


def test_a_failed_job_holds_its_quota_while_its_pods_end():
    held, workload = running(job(), has_started=True)
    held = changed(held, status={"conditions": [{"type": "Failed", "status": "True"}]})
    assert step(changed(held, status={"terminating": 1}), workload) is None
    assert step(held, workload).keys["exit_code"] == 1


@pytest.mark.parametrize(("before", "pause"), [("0", "1s"), ("3", "8s"), ("999", "1h")])
def test_the_pause_after_pods_were_not_ready_doubles(before, pause):
    held, workload = running(changed(job(), metadata={"annotations": {marks.UNREADY: before}}))
    assert step(held, workload, now_ms=59_999) is None
    assert step(held, workload, now_ms=60_000).notice.message.endswith(f"again in {pause}")


def test_a_pod_is_deleted_for_running_unadmitted_only_if_it_was_waiting():
    gated = Pod({"metadata": METADATA, "spec": POD | {"schedulingGates": [{"name": marks.GATE}]}})
    free, waiting = changed(gated, spec={"schedulingGates": None}), workload_of(gated, "Pending")
    assert step(free, waiting) == OncePodsAreGone(Request("cancel"), evict=True)
    assert isinstance(step(free, None), Notice)
    assert isinstance(step(changed(free, metadata={"labels": None}), waiting), Patch)
