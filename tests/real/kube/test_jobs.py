"""Jobs as people write them."""

import pytest

from rota.services.kube.api import Rejected
from tests.real.kube.user import QUEUE, job, pod_spec, queue, until

URGENT = {"kind": "PriorityClass", "name": "urgent", "value": 10}
HOST = "kubernetes.io/hostname"
AS_URGENT = {"kueue.x-k8s.io/priority-class": "urgent"}


async def test_a_job_waits_says_why_runs_on_its_flavor_and_gives_its_quota_back(kube):
    await kube.create("first", cpu=3)
    pods = await kube.run(await kube.pods("first", 1))
    await kube.create("second", cpu=3)
    message = await kube.event("second", "Quota")
    assert message in await kube.kubectl("describe", "job", "second")
    await kube.pods("second", 0)
    assert pods[0]["spec"]["nodeSelector"] == {"pool": "spot"}
    assert {"key": "spot", "operator": "Equal", "value": "true"} in pods[0]["spec"]["tolerations"]

    await kube.set_phase(pods, "Succeeded")
    assert (await kube.workload("first", phase="Succeeded"))["attempt"] == 1
    await kube.pods("second", 1)
    assert "main" in await kube.event("second", "Admitted")


async def test_a_preempted_job_keeps_its_quota_until_its_pods_are_gone_and_its_own_template(kube):
    await kube.rota.apply([URGENT])
    term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    own = {
        "nodeSelector": {"disk": "ssd"},
        "tolerations": [{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}],
        "affinity": {"nodeAffinity": required},
    }
    written = (await kube.create("low", cpu=2, parallelism=2, pod=own, backoffLimit=0))["spec"]
    pods = await kube.run(await kube.pods("low", 2))
    assert pods[0]["spec"]["nodeSelector"] == {"disk": "ssd", "pool": "spot"}

    await kube.create("high", cpu=4, labels=AS_URGENT)
    await kube.told_to_stop(pods)
    await kube.settle()
    await kube.workload("high", phase="Pending")
    await kube.let_stop(pods)
    urgent = await kube.pods("high", 1)
    await kube.event("low", "Quota")
    assert (await kube.get("low"))["spec"] == written
    assert "high" in await kube.event("low", "Preempted")

    await kube.set_phase(urgent, "Succeeded")
    await kube.set_phase(await kube.pods("low", 2), "Succeeded")
    await kube.workload("low", phase="Succeeded", attempt=2)


async def test_a_job_reclaims_its_guarantee_from_another_queues_work_and_history_says_why(kube):
    await kube.rota.apply([queue("other", cpu=0)])
    bare = await kube.rota.submit(name="bare", queue="other", resources={"cpu": 4})
    await bare.admitted(60)
    await kube.create("owed", cpu=2)
    (fact,) = await until(lambda: kube.rota.history(workload=bare.id, types=["preempted"]))
    owed = await kube.workload("owed", phase="Pending")
    assert fact.data["rule"] == "reclaim"
    assert owed["name"] in str(fact.data["claimant"])
    assert fact.data["message"].startswith("main held cpu 0 of a guarantee of 4")
    await kube.rota.finish("bare", exit_code=143)
    await kube.pods("owed", 1)


async def test_a_job_is_never_placed_on_an_agents_node(kube, nodes):
    nodes.start()
    await until(lambda: kube.rota.get("nodes"))
    both = queue("main", cpu=4)
    await kube.rota.apply([both | {"flavors": ["default", *both["flavors"]]}])
    await kube.create("train")
    workload = await kube.workload("train", phase="Running")
    assert (workload["flavors"], workload["nodes"]) == ({"main": {"cpu": "spot"}}, {})


async def test_an_indexed_job_gives_back_quota_as_its_last_pods_end(kube):
    await kube.create("sweep", parallelism=3, completions=4, completionMode="Indexed")
    await kube.set_phase((await kube.pods("sweep", 3))[:2], "Succeeded")
    await kube.workload("sweep", podCount=2)
    await kube.set_phase(await kube.pods("sweep", 2), "Succeeded")
    await kube.workload("sweep", phase="Succeeded", attempt=1)


async def test_an_index_that_has_failed_for_good_holds_no_quota_and_is_not_waited_for(kube):
    indexed = {"completionMode": "Indexed", "backoffLimitPerIndex": 0}
    await kube.create("sweep", parallelism=3, completions=3, **indexed)
    *crashed, last = await kube.pods("sweep", 3)
    await kube.set_phase(crashed, "Failed")
    await kube.run([last])
    assert (await kube.workload("sweep", podCount=1))["attempt"] == 1
    await until(lambda: kube.rota.history(types=["started"]))
    await kube.set_phase([last], "Succeeded")
    assert "FailedIndexes" in (await kube.workload("sweep", phase="Failed"))["message"]


async def test_a_job_that_is_partly_done_waits_for_what_is_left(kube):
    await kube.create("most", parallelism=9, completions=3)
    await kube.workload("most", podCount=3)
    await kube.set_phase((await kube.pods("most", 3))[:2], "Succeeded")
    workload = await kube.workload("most", podCount=1)
    name = f"{kube.namespace}/{workload['name']}"
    await kube.rota.hold(name)
    await kube.rota.requeue(name)
    await kube.workload("most", id=workload["id"], phase="Pending", resources={"cpu": "1"})


async def test_parallelism_may_fall_at_once_and_rises_only_by_a_new_admission(kube):
    await kube.create("wide", parallelism=3, completions=20)
    await kube.pods("wide", 3)
    await kube.patch("wide", spec={"parallelism": 2})
    await kube.workload("wide", podCount=2, attempt=1)
    await kube.patch("wide", spec={"parallelism": 5})
    await kube.workload("wide", phase="Pending", resources={"cpu": "5"})
    await kube.pods("wide", 0)
    await kube.patch("wide", spec={"parallelism": 0})
    assert "parallelism is 0" in await kube.event("wide", "NotQueued")
    await kube.patch("wide", spec={"parallelism": 4})
    await kube.pods("wide", 4)


async def test_a_job_with_a_least_parallelism_starts_smaller_and_is_put_back(kube):
    fewest = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    await kube.create("part", parallelism=6, completions=6, annotations=fewest)
    await kube.pods("part", 4)
    await kube.rota.cancel(f"{kube.namespace}/{(await kube.workload('part'))['name']}")
    await kube.event("part", "Ended")
    assert (await kube.get("part"))["spec"]["parallelism"] == 6


async def test_requests_count_as_in_the_pods_that_kubernetes_makes(kube):
    amounts = {"cpu": 4, "memory": "9Gi", "nvidia.com/gpu": 2}
    await kube.rota.apply([queue("main", 4, flavors=[{"name": "spot", "guarantee": amounts}])])
    runtime = {
        "metadata": {"name": "vm"},
        "handler": "vm",
        "overhead": {"podFixed": {"cpu": "250m"}},
    }
    await kube.post("/apis/node.k8s.io/v1/runtimeclasses", runtime)
    await kube.post(
        "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "seven"}, "value": 7}
    )
    limits = [{"type": "Container", "defaultRequest": {"memory": "1Gi"}}]
    limit_range = {"metadata": {"name": "defaults"}, "spec": {"limits": limits}}
    await kube.post(f"/api/v1/namespaces/{kube.namespace}/limitranges", limit_range)

    def container(name, **limits):
        return {"name": name, "image": "any", "resources": {"limits": limits}}

    pod = {
        "runtimeClassName": "vm",
        "priorityClassName": "seven",
        "initContainers": [
            container("proxy", cpu=1) | {"restartPolicy": "Always"},
            container("fetch", cpu=2),
        ],
        "containers": [container("main", cpu=1, memory="2Gi", **{"nvidia.com/gpu": 2})],
    }
    await kube.create("full", pod=pod)
    expected = {"cpu": "3250m", "memory": "3Gi", "nvidia.com/gpu": "2"}
    await kube.workload("full", phase="Running", resources=expected, priority=7)
    (made,) = await kube.pods("full", 1)
    assert made["spec"]["overhead"] == {"cpu": "250m"}
    assert made["spec"]["initContainers"][0]["resources"]["requests"] == {
        "cpu": "1",
        "memory": "1Gi",
    }


async def test_a_limit_of_the_whole_pod_counts_only_where_no_container_asks(kube):
    amounts = {"cpu": 4, "memory": "9Gi"}
    await kube.rota.apply([queue("main", 4, flavors=[{"name": "spot", "guarantee": amounts}])])
    await kube.create("whole", cpu=1, pod={"resources": {"limits": {"cpu": 8, "memory": "1Gi"}}})
    (made,) = await kube.pods("whole", 1)
    assert (await kube.workload("whole"))["resources"] == made["spec"]["resources"]["requests"]


async def test_a_flavor_may_be_one_host(kube):
    flavors = [
        {
            "kind": "Flavor",
            "name": host,
            "placement": "external",
            "labels": {HOST: host, "node": "a"},
        }
        for host in ("n1", "n2")
    ]
    quotas = [{"name": each["name"], "guarantee": {"cpu": 1}} for each in flavors]
    await kube.rota.apply([*flavors, queue("hosts", 0, flavors=quotas)])
    await kube.create("pinned", "hosts", pod={"nodeSelector": {HOST: "n2"}})
    await kube.workload("pinned", flavors={"main": {"cpu": "n2"}})


async def test_a_job_as_large_as_kubernetes_allows_and_with_the_label_on_its_pods_too(kube):
    spec = pod_spec()
    spec["containers"][0]["args"] = ["<" * 1_000_000]  # six bytes each, on a watch
    await kube.create("large", template={"metadata": {"labels": {QUEUE: "main"}}, "spec": spec})
    await kube.pods("large", 1)
    await kube.settle()
    assert "NotQueued" not in await kube.kubectl("get", "events")


async def test_a_job_waits_for_its_queues_checks(kube):
    await kube.rota.apply([queue("main", cpu=4, checks=["approval"])])
    await kube.create("train")
    assert "approval" in await kube.event("train", "Checks")
    await kube.pods("train", 0)
    await kube.rota.answer(*await kube.rota.allotments("approval"), "ready")
    await kube.pods("train", 1)

    await kube.create("greedy")
    (allotment,) = await until(lambda: kube.rota.allotments("approval"))
    await kube.rota.answer(allotment, "reject", message="too long")
    assert "too long" in await kube.event("greedy", "Ended")


async def test_any_name_will_do_and_a_namesake_is_another_workload(kube):
    made_up = job("x")
    made_up["metadata"] = {"generateName": "run-", "labels": {QUEUE: "main"}}
    made_up = await kube.post(f"/apis/batch/v1/namespaces/{kube.namespace}/jobs", made_up)
    await kube.pods(made_up["metadata"]["name"], 1)
    name = "v1.2." + "x" * 58
    await kube.create(name, cpu=3)
    old = await kube.run(await kube.pods(name, 1))
    await kube.delete(name)
    await kube.create(name, cpu=3)
    await kube.event(name, "Quota")
    await kube.let_stop(old)
    await kube.pods(name, 1)
    assert [each["phase"] for each in await kube.workloads(name)] == ["Cancelled", "Running"]


async def test_a_cron_jobs_children_are_queued(kube):
    child = job("any")
    del child["metadata"]["name"], child["kind"], child["apiVersion"]
    path = f"/apis/batch/v1/namespaces/{kube.namespace}/cronjobs"
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": child}
    await kube.post(path, {"metadata": {"name": "yearly"}, "spec": spec})
    overdue = {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
    await kube.api.patch(f"{path}/yearly/status", overdue)
    (workload,) = await until(lambda: kube.rota.get("workloads", phases=["Running"]))
    await kube.pods(workload["labels"]["rota/name"], 1)
    await kube.api.delete(f"{path}/yearly")


async def test_kubernetes_own_limits_fail_the_workload(kube):
    await kube.create("twice", backoffLimit=0)
    await kube.create("late", activeDeadlineSeconds=1)
    rule = {"action": "FailJob", "onPodConditions": [{"type": "Ready", "status": "False"}]}
    await kube.create("strict", podFailurePolicy={"rules": [rule]})
    await kube.set_phase(await kube.pods("strict", 1), "Failed")
    assert "PodFailurePolicy" in (await kube.workload("strict", phase="Failed"))["message"]
    await kube.set_phase(await kube.pods("twice", 1), "Failed")
    assert "BackoffLimitExceeded" in (await kube.workload("twice", phase="Failed"))["message"]
    assert "DeadlineExceeded" in (await kube.workload("late", phase="Failed"))["message"]


async def test_a_job_past_its_time_limit_stays_suspended_until_it_is_queued_again(kube):
    await kube.create("slow", labels={"kueue.x-k8s.io/max-exec-time-seconds": "2"})
    await kube.workload("slow", phase="Failed", reason="TimeLimit")
    advice = await kube.event("slow", "Ended")
    assert (await kube.get("slow"))["spec"]["suspend"]
    await kube.patch("slow", metadata={"labels": {"kueue.x-k8s.io/max-exec-time-seconds": None}})
    await kube.kubectl(*advice.partition(": kubectl ")[2].split())
    await kube.pods("slow", 1)


async def test_what_is_unknown_or_not_honoured_is_named_and_waits_until_it_is_there(kube):
    await kube.create("lost", queue="later")
    await kube.create("proud", labels=AS_URGENT)
    await kube.create("racked", annotations={"kueue.x-k8s.io/podset-required-topology": "rack"})
    assert "later" in await kube.event("lost", "NoQueue")
    assert "no PriorityClass 'urgent'" in await kube.event("proud", "NotQueued")
    assert "podset-required-topology" in await kube.event("racked", "NotHonoured")
    await kube.rota.apply([URGENT, queue("later", cpu=1)])
    await kube.pods("lost", 1)
    await kube.workload("proud", phase="Running", priority=10)


async def test_the_label_may_be_added_changed_and_removed(kube):
    await kube.create("free", queue=None, cpu=5)
    await kube.pods("free", 1)
    for label, phase in (("nowhere", "Pending"), (None, "Cancelled"), ("main", "Pending")):
        await kube.patch("free", metadata={"labels": {QUEUE: label}})
        await kube.workload("free", phase=phase)
    await kube.pods("free", 0)
    await kube.rota.apply([queue("big", cpu=5)])
    await kube.patch("free", metadata={"labels": {QUEUE: "big"}})
    pods = await kube.pods("free", 1)

    await kube.patch("free", metadata={"labels": {QUEUE: None}})
    await kube.settle()
    await kube.workload("free", phase="Running")
    await kube.set_phase(pods, "Succeeded")
    await kube.workload("free", phase="Succeeded")


async def test_a_job_is_not_resumed_by_hand(kube):
    await kube.create("eager", cpu=5)
    with pytest.raises(Rejected, match="rota resumes this Job"):
        await kube.patch("eager", spec={"suspend": False})
    # An admin can get past the policy, as anyone can where it is not installed.
    forged = {"annotations": {"rota/admission": "1/1"}}
    await kube.patch("eager", spec={"suspend": False}, metadata=forged)
    await kube.event("eager", "NotAdmitted")
    await kube.pods("eager", 0)
    assert (await kube.get("eager"))["spec"]["suspend"]


async def test_a_job_that_is_suspended_by_hand_is_requeued(kube):
    await kube.create("paused")
    await kube.pods("paused", 1)
    await kube.patch("paused", spec={"suspend": True})
    await kube.workload("paused", phase="Running", attempt=2)
    await kube.pods("paused", 1)


async def test_a_job_whose_pods_are_not_ready_backs_off_and_one_whose_are_stays(user, frontend):
    async with frontend():
        await user.create("ready")
        await user.run(await user.pods("ready", 1))
        await until(lambda: user.rota.history(types=["started"]))
    async with frontend(ready_timeout_ms=1000, backoff_ms=600_000):
        await user.create("stuck")
        assert "queued again in 10m" in await user.event("stuck", "NotReady")
        await user.workload("stuck", reason="NotBefore")
        assert (await user.workloads("stuck"))[0]["message"] == "its pods were not ready in 1s"
        await user.pods("stuck", 0)
        await user.workload("ready", phase="Running", attempt=1)


async def test_a_flavor_that_kubernetes_refuses_does_not_keep_its_quota(kube):
    flavor = {"kind": "Flavor", "name": "spot", "placement": "external", "labels": {"pool": "a b"}}
    await kube.rota.apply([flavor])
    await kube.create("odd")
    assert "a b" in await kube.event("odd", "Refused")
    await kube.rota.apply([flavor | {"labels": {"pool": "ab"}}])
    await kube.pods("odd", 1)


async def test_orphans_hold_their_quota_until_they_are_preempted(kube):
    await kube.rota.apply([URGENT])
    labels = {"job-name": "parent"}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(cpu=4)}
    await kube.create(
        "parent", manualSelector=True, selector={"matchLabels": labels}, template=template
    )
    pods = await kube.run(await kube.pods("parent", 1))
    await kube.delete("parent", propagationPolicy="Orphan")
    await kube.settle()
    await kube.workload("parent", phase="Running")
    await kube.create("high", labels=AS_URGENT)
    await kube.let_stop(pods)
    await kube.pods("high", 1)
    await kube.workload("parent", phase="Cancelled")
