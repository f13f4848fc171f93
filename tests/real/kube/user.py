"""What a test does to Kubernetes: as a user, and in place of the kubelets."""

import asyncio
import time
from contextlib import suppress

from rota.services.kube.api import Rejected
from rota.services.kube.objects import Job, Pod

QUEUE = "kueue.x-k8s.io/queue-name"
PATIENCE_S = 90


async def until(probe, patience_s=PATIENCE_S):
    """The value of `await probe()`, once it is true."""
    deadline_s = time.monotonic() + patience_s
    while not (value := await probe()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        await asyncio.sleep(0.1)
    return value


def queue(name, cpu, **keys):
    return {
        "kind": "Queue",
        "name": name,
        "flavors": [{"name": "spot", "guarantee": {"cpu": cpu}}],
    } | keys


def pod_spec(cpu=1, **keys):
    container = {"name": "main", "image": "any", "resources": {"requests": {"cpu": str(cpu)}}}
    return {"restartPolicy": "Never", "containers": [container]} | keys


def job(name, queue="main", cpu=1, *, labels=None, annotations=None, pod=None, **spec):
    labels = ({QUEUE: queue} if queue else {}) | (labels or {})
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels, "annotations": annotations or {}},
        "spec": {"template": {"spec": pod_spec(cpu, **pod or {})}} | spec,
    }


class User:
    def __init__(self, plane, api, rota, namespace):
        self.plane, self.api, self.rota, self.namespace = plane, api, rota, namespace

    async def kubectl(self, *words, input=None):
        words = (f"--namespace={self.namespace}", *words)
        done = await asyncio.to_thread(self.plane.kubectl, *words, input=input)
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def post(self, path, body):
        return await self.api.create(path, body)

    async def create(self, *arguments, **keys):
        return await self.post(Job.path(self.namespace), job(*arguments, **keys))

    async def create_pod(self, name, cpu=1, **keys):
        body = {
            "metadata": {"name": name, "labels": {QUEUE: "main"}},
            "spec": pod_spec(cpu, **keys),
        }
        return await self.post(Pod.path(self.namespace), body)

    async def patch(self, name, kind=Job, **body):
        await self.api.patch(kind.path(self.namespace, name), body)

    async def get(self, name, kind=Job):
        with suppress(Rejected):
            return await self.api.get(kind.path(self.namespace, name))

    async def delete(self, name, kind=Job, **options):
        options = {"propagationPolicy": "Background"} | options
        await self.api.delete(kind.path(self.namespace, name), **options)

    async def pods(self, name, count):
        """Those of a Job that have not ended, once there are so many."""

        async def live():
            pods, _ = await self.api.list_all(
                Pod.path(self.namespace), labelSelector=f"job-name={name}"
            )
            pods = [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
            return [pods] if len(pods) == count else None

        return (await until(live))[0]

    async def set_phase(self, pods, phase):
        ready = [{"type": "Ready", "status": str(phase == "Running")}]
        for pod in pods:
            path = Pod.path(self.namespace, pod["metadata"]["name"])
            await self.api.patch(
                f"{path}/status", {"status": {"phase": phase, "conditions": ready}}
            )

    async def run(self, pods):
        """On a node, a pod that is deleted stays until its kubelet is done with it."""
        for pod in pods:
            name = pod["metadata"]["name"]
            binding = {"metadata": {"name": name}, "target": {"name": "node"}}
            await self.post(f"{Pod.path(self.namespace, name)}/binding", binding)
        await self.set_phase(pods, "Running")
        return pods

    async def told_to_stop(self, pods):
        async def is_terminating():
            now = [await self.get(pod["metadata"]["name"], Pod) for pod in pods]
            return all("deletionTimestamp" in pod["metadata"] for pod in now)

        await until(is_terminating)

    async def let_stop(self, pods):
        await self.told_to_stop(pods)
        await self.set_phase(pods, "Failed")
        for pod in pods:
            with suppress(Rejected):
                await self.delete(pod["metadata"]["name"], Pod, gracePeriodSeconds=0)

    async def workloads(self, name):
        """All that the objects of that name have had, oldest first."""
        selector = f"rota/name={name}"
        return await self.rota.get(
            "workloads", namespace=self.namespace, selector=selector, all=True
        )

    async def workload(self, name, **expected):
        """The latest, once it is as expected."""
        found = []

        async def matching():
            found[:] = (await self.workloads(name))[-1:]
            return found and all(found[0][key] == value for key, value in expected.items())

        try:
            await until(matching)
        except AssertionError:
            raise AssertionError(f"{found} never had {expected}") from None
        return found[0]

    async def event(self, name, reason):
        async def message():
            selector = f"involvedObject.name={name},reason={reason}"
            path = f"/api/v1/namespaces/{self.namespace}/events"
            events, _ = await self.api.list_all(path, fieldSelector=selector)
            return events and events[-1]["message"]

        return await until(message)

    async def settle(self):
        """Until the frontend has dealt with all before: it is a Job that waits, and is told why."""
        name = f"barrier-{time.monotonic_ns()}"
        await self.create(name, queue="nowhere")
        await self.event(name, "NoQueue")

    async def clear(self):
        """So that the next test's frontend finds nothing."""
        for kind in (Job, Pod):
            for each in (await self.api.list_all(kind.path(self.namespace)))[0]:
                if "rota/report" in each["metadata"].get("finalizers", ()):
                    await self.patch(each["metadata"]["name"], kind, metadata={"finalizers": None})
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            await self.api.delete(kind.path(self.namespace), **options)
