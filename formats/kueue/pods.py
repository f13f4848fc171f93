"""A pod template as a pod set."""

from collections import Counter
from typing import Any

from pydantic import Field

from ...events.models import Path
from ...events.quantities import format_amounts
from ...events.values import Labels, Resources, Text
from .affinity import Affinity, Renaming, Toleration, node_label, tolerations_of
from .objects import KUEUE, Bookkeeping, Found, Metadata, Object, Part


class Requirements(Part):
    requests: Resources = Field(default={})
    limits: Resources = Field(default={})


class Variable(Part):
    name: Text
    value: Text = ""


class Container(Part):
    name: Bookkeeping
    resources: Requirements = Field(default_factory=Requirements)
    restart_policy: str | None = None

    @property
    def request(self) -> Counter[str]:
        return Counter(self.resources.limits | self.resources.requests)


class MainContainer(Container):
    command: list[Text] = Field(default=[])
    args: list[Text] = Field(default=[])
    env: list[Variable] = Field(default=[])
    working_dir: Text | None = None


class PodSpec(Part):
    containers: list[MainContainer] = Field(min_length=1)
    init_containers: list[Container] = Field(default=[])
    overhead: Resources = Field(default={})
    resources: Requirements = Field(default_factory=Requirements)
    node_selector: Labels = Field(default={})
    affinity: Affinity = Field(default_factory=Affinity)
    tolerations: list[Toleration] = Field(default=[])
    priority_class_name: str | None = None
    restart_policy: Bookkeeping  # a Job must state it; its backoffLimit decides the retries


class Template(Part):
    metadata: Metadata = Field(default_factory=lambda: Metadata.parse({}))
    spec: PodSpec


def pod_set(found: Found[Object], path: Path, template: Template) -> dict[str, Any]:
    spec = template.spec
    data = {"resources": format_amounts(request(spec)), **constraints(spec)}
    annotations = dict(template.metadata.annotations)
    data |= together(
        required=annotations.pop(f"{KUEUE}/podset-required-topology", None),
        preferred=annotations.pop(f"{KUEUE}/podset-preferred-topology", None),
    )
    found.leave_out_marks((*path, "metadata", "annotations"), annotations)
    found.leave_out_marks((*path, "metadata", "labels"), template.metadata.labels)
    return data | _process(found, (*path, "spec", "containers"), spec)


def constraints(spec: PodSpec, label: Renaming = node_label) -> dict[str, Any]:
    """The keys of a pod set that say where it may run."""
    data: dict[str, Any] = {}
    if spec.node_selector:
        data["nodeSelector"] = {label(key): value for key, value in spec.node_selector.items()}
    if where := spec.affinity.where(label):
        data["where"] = where
    if tolerations := tolerations_of(spec.tolerations):
        data["tolerations"] = tolerations
    return data


def together(required: str | None, preferred: str | None) -> dict[str, Any]:
    label = required or preferred
    return {"together": {"label": node_label(label), "required": bool(required)}} if label else {}


def request(spec: PodSpec) -> dict[str, int]:
    """The most that the pod needs at any moment, as Kubernetes counts it."""
    sidecars: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in spec.init_containers:
        starting |= sidecars + container.request
        if container.restart_policy == "Always":
            sidecars += container.request
    running = sum((container.request for container in spec.containers), sidecars)
    # A limit of the whole pod stands in only for what no container asks, and for huge pages.
    limits, requests = spec.resources.limits, spec.resources.requests
    pages = {name: limits[name] for name in limits if name.startswith("hugepages-")}
    return Counter(limits | dict(running | starting) | pages | requests) + Counter(spec.overhead)


def _process(found: Found[Object], path: Path, spec: PodSpec) -> dict[str, Any]:
    container = spec.containers[0]
    if len(spec.containers) > 1 or spec.init_containers:
        found.note(path, "of several containers only the resources are carried over")
        return {}
    if not container.command:
        found.note(path, "with no command, only the resources are carried over, for a frontend")
        return {}
    data: dict[str, Any] = {"command": container.command + container.args}
    if env := {each.name: each.value for each in container.env if not each.model_extra}:
        data["env"] = env
    if container.working_dir:
        data["workdir"] = container.working_dir
    return data
