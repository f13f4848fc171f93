"""Carrying out a step."""

from dataclasses import dataclass

from ...client import Client, Refused
from . import marks
from .api import Api, Rejected
from .events import Events
from .objects import KINDS, Json, Pod, Queueable
from .steps import Notice, OncePodsAreGone, Patch, Request, Shrink, Submit
from .workloads import Workload, Workloads

_OVERTAKEN = ("Conflict", "NotFound")  # the watch will bring what has happened instead
_JOB_UID = "batch.kubernetes.io/controller-uid"


@dataclass(slots=True)
class Actions:
    """One that asks rota for something returns once the workload has been read again."""

    api: Api
    rota: Client
    workloads: Workloads
    events: Events

    async def submit(self, held: Queueable, step: Submit) -> None:
        try:
            await self.rota.submit(step.workload)
        except Refused as refusal:
            self.events.uphold(held, Notice("NotQueued", refusal.message, is_warning=True))
        else:
            self._tell(held, step.notice)
        await self.workloads.read(held.subject)

    async def request(self, held: Queueable | None, workload: Workload, step: Request) -> None:
        await getattr(self.rota, step.verb)(workload.subject, id=workload.id, **step.keys)
        self._tell(held, step.notice)
        await self.workloads.read(workload.subject)

    async def shrink(self, workload: Workload, step: Shrink) -> None:
        """rota's pods are only units of quota, so it does not matter which go."""
        admissions = await self.rota.history(workload=workload.id, types=["admitted"])
        pods = [
            pod["id"]
            for fact in admissions
            if fact.data["attempt"] == workload.attempt
            for pod in fact.data["pods"][step.keep :]
        ]
        await self.request(None, workload, Request("finish", {"pods": pods}))

    async def patch(self, held: Queueable, step: Patch) -> None:
        path = held.path(held.namespace, held.name) + "/status" * step.of_status
        try:
            await self.api.patch(path, step.body)
        except Rejected as refusal:
            if refusal.reason in _OVERTAKEN:
                return
            if refusal.reason == "Forbidden":
                await self.api.require_ready()
            self._tell(held, Notice("Refused", refusal.message, is_warning=True))
            if not step.if_refused:
                raise
            await self.patch(held, step.if_refused)
        else:
            had_waited = self.events.retract(held.uid)
            if step.notice and (had_waited or step.notice.reason != "Admitted"):
                self.events.tell(held, step.notice)

    async def await_pods(
        self, held: Queueable | None, workload: Workload, step: OncePodsAreGone
    ) -> None:
        """It asks the server itself: a Job's status lags behind its pods, or has gone with it."""
        pods = await self._live_pods(workload)
        if not pods:
            await self.request(held, workload, step.then)
        for metadata in (pod["metadata"] for pod in pods if step.evict):
            if "deletionTimestamp" not in metadata:
                path = Pod.path(metadata["namespace"], metadata["name"])
                await self.api.delete(path, preconditions={"uid": metadata["uid"]})
                self._tell(held, step.then.notice)

    async def look_up(self, kind: str, namespace: str, name: str, uid: str) -> Queueable | None:
        try:
            body = await self.api.get(KINDS[kind].path(namespace, name))
        except Rejected as refusal:
            if refusal.reason != "NotFound":
                raise
            return None
        return KINDS[kind](body) if body["metadata"]["uid"] == uid else None

    async def _live_pods(self, workload: Workload) -> list[Json]:
        namespace, labels = workload.subject.partition("/")[0], workload.labels
        if labels[marks.KIND] == Pod.kind:
            pod = await self.look_up(Pod.kind, namespace, labels[marks.NAME], labels[marks.UID])
            pods = [pod.body] if pod else []
        else:
            selector = labels.get(marks.PODS) or f"{_JOB_UID}={labels[marks.UID]}"
            pods, _ = await self.api.list_all(Pod.path(namespace), labelSelector=selector)
            pods = [pod for pod in pods if not _is_anothers(pod, labels[marks.UID])]
        return [pod for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]

    def _tell(self, held: Queueable | None, notice: Notice | None) -> None:
        if held and notice:
            self.events.tell(held, notice)


def _is_anothers(pod: Json, uid: str) -> bool:
    owners = pod["metadata"].get("ownerReferences", ())
    return any(owner.get("controller") and owner["uid"] != uid for owner in owners)
