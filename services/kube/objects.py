"""A Job or a Pod, as Kubernetes last showed it."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from pydantic import Field, ValidationError

from ...events import limits
from ...events.errors import Invalid
from ...events.models import Model
from ...events.times import parse_instant
from ...formats.kueue.jobs import QUEUE_LABEL
from . import marks

Json = dict[str, Any]
_UID_CHARACTERS = 8


class Ending(NamedTuple):
    exit_code: int
    message: str | None = None


class Added(Model):
    """What an admission gives the pods, beyond what their owner wrote."""

    node_selector: dict[str, str] = Field(default={})
    tolerations: list[dict[str, str]] = Field(default=[])
    parallelism: tuple[int, int] | None = None  # as it was, and as it was admitted


def _workload_name(named: Json) -> str:
    """With a part of its uid, so that a namesake, of any kind or time, has another."""
    stem = named["name"][: limits.NAME_LENGTH - _UID_CHARACTERS - 1]
    return f"{stem}-{named['uid'][:_UID_CHARACTERS]}"


class Queueable(ABC):
    kind: ClassVar[str]
    api_version: ClassVar[str]

    def __init__(self, body: Json) -> None:
        self.body = body
        self.metadata: Json = body["metadata"]
        self.spec: Json = body["spec"]
        self.status: Json = body.get("status", {})
        self.namespace: str = self.metadata["namespace"]
        self.name: str = self.metadata["name"]
        self.uid: str = self.metadata["uid"]
        self.labels: dict[str, str] = self.metadata.get("labels", {})
        self.annotations: dict[str, str] = self.metadata.get("annotations", {})
        self.finalizers: list[str] = self.metadata.get("finalizers", [])

    @classmethod
    def path(cls, namespace: str | None = None, name: str | None = None) -> str:
        root = "/api/v1" if cls.api_version == "v1" else f"/apis/{cls.api_version}"
        within = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{within}/{cls.kind.lower()}s" + (f"/{name}" if name else "")

    @property
    def workload_name(self) -> str:
        return _workload_name(self.metadata)

    @property
    def subject(self) -> str:
        return f"{self.namespace}/{self.workload_name}"

    @property
    def owners_subjects(self) -> list[str]:
        owners = self.metadata.get("ownerReferences", ())
        return [f"{self.namespace}/{_workload_name(owner)}" for owner in owners]

    @property
    def is_labelled(self) -> bool:
        return QUEUE_LABEL in self.labels

    @property
    def is_being_deleted(self) -> bool:
        return "deletionTimestamp" in self.metadata

    def number(self, annotation: str) -> int:
        """Its owner can write anything there, so what cannot be read counts as absent."""
        text = self.annotations.get(annotation, "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 20 else 0

    def instant_ms(self, annotation: str) -> int:
        with suppress(Invalid):
            return parse_instant(self.annotations.get(annotation, ""))
        return 0

    def _condition(self, type: str) -> Json | None:
        conditions = self.status.get("conditions", ())
        return next((c for c in conditions if (c["type"], c["status"]) == (type, "True")), None)

    @property
    @abstractmethod
    def template(self) -> Json:
        """The `metadata` and `spec` of its pods."""

    @property
    @abstractmethod
    def may_run(self) -> bool:
        """Whether Kubernetes is free to run its pods."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The most pods that it runs at once."""

    @property
    @abstractmethod
    def need(self) -> int:
        """The most that it will run at once from now on."""

    @property
    @abstractmethod
    def live_pods(self) -> int: ...

    @property
    @abstractmethod
    def is_ready(self) -> bool: ...

    @property
    @abstractmethod
    def ending(self) -> Ending | None:
        """None for as long as a pod of it may run."""

    @abstractmethod
    def resumed(self, added: Added) -> Json:
        """The change to its `spec` that lets it run."""

    def _placed(self, added: Added) -> Json:
        spec: Json = {}
        if added.node_selector:
            spec["nodeSelector"] = added.node_selector
        if added.tolerations:
            spec["tolerations"] = self.template["spec"].get("tolerations", []) + added.tolerations
        return spec


class Job(Queueable):
    kind, api_version = "Job", "batch/v1"

    @property
    def template(self) -> Json:
        template: Json = self.spec["template"]
        return template

    @property
    def may_run(self) -> bool:
        return not self.spec.get("suspend")

    @property
    def size(self) -> int:
        parallelism: int = self.spec["parallelism"]
        return parallelism and max(1, min(parallelism, self.spec.get("completions", parallelism)))

    @property
    def _done(self) -> int:
        """Its completions that have succeeded, or have failed for good: `1,3-5` is four."""
        spans = (text.split("-") for text in self.status.get("failedIndexes", "").split(","))
        failed = sum(int(span[-1]) - int(span[0]) + 1 for span in spans if span[0])
        return failed + int(self.status.get("succeeded", 0))

    @property
    def need(self) -> int:
        if "completions" in self.spec:
            left: int = self.spec["completions"] - self._done
        else:  # the pods share a queue of work, and none is started once one has found it empty
            left = 0 if self._done else self.size
        return min(self.size, max(1, left))  # even with none left, it must be resumed to end

    @property
    def live_pods(self) -> int:
        return int(self.status.get("active", 0) + self.status.get("terminating", 0))

    @property
    def is_ready(self) -> bool:
        uncounted = self.status.get("uncountedTerminatedPods", {}).get("succeeded", ())
        ready: int = self.status.get("ready", 0)
        are_all_ready = ready >= max(self.need, self.status.get("active", 0))
        return are_all_ready or ready + self._done + len(uncounted) >= self.size

    @property
    def ending(self) -> Ending | None:
        if self.live_pods:
            return None
        if failed := self._condition("Failed"):
            return Ending(1, f"{failed.get('reason', 'Failed')}: {failed.get('message', '')}")
        return Ending(0) if self._condition("Complete") else None

    @property
    def own_selector(self) -> str | None:
        if not self.spec.get("manualSelector"):
            return None
        return ",".join(map("=".join, self.template["metadata"].get("labels", {}).items()))

    def resumed(self, added: Added) -> Json:
        spec: Json = {"suspend": False, "template": {"spec": self._placed(added)}}
        return spec | ({"parallelism": added.parallelism[1]} if added.parallelism else {})

    def restored(self) -> Json:
        """The change to its `spec` that takes back what was added, and nothing else."""
        added = Added()
        with suppress(ValidationError):
            added = Added.model_validate_json(self.annotations.get(marks.ADDED, "{}"))
        pods: Json = {}
        if added.node_selector:
            pods["nodeSelector"] = dict.fromkeys(added.node_selector)
        if added.tolerations:
            all = self.template["spec"].get("tolerations", [])
            pods["tolerations"] = [each for each in all if each not in added.tolerations]
        spec: Json = {"template": {"spec": pods}}
        if added.parallelism and added.parallelism[1] == self.spec["parallelism"]:
            spec["parallelism"] = added.parallelism[0]
        return spec


class Pod(Queueable):
    kind, api_version = "Pod", "v1"
    size = need = live_pods = 1

    @property
    def template(self) -> Json:
        return self.body

    @property
    def may_run(self) -> bool:
        return {"name": marks.GATE} not in self.spec.get("schedulingGates", ())

    @property
    def is_ready(self) -> bool:
        return self._condition("Ready") is not None

    @property
    def ending(self) -> Ending | None:
        if self.status.get("phase") == "Succeeded":
            return Ending(0)
        if self.status.get("phase") != "Failed" or self.is_being_deleted:
            return None
        states = (each.get("state", {}) for each in self.status.get("containerStatuses", ()))
        codes = (state.get("terminated", {}).get("exitCode") for state in states)
        return Ending(next(filter(None, codes), 1), self.status.get("message"))

    def resumed(self, added: Added) -> Json:
        others = [gate for gate in self.spec["schedulingGates"] if gate["name"] != marks.GATE]
        return self._placed(added) | {"schedulingGates": others}


KINDS: dict[str, type[Job | Pod]] = {"Job": Job, "Pod": Pod}
