"""The cluster's config, as an admin writes it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    model_validator,
)

from . import limits
from .budgets import Budget
from .errors import Invalid
from .models import Malformed, Model, Problem, suggestion
from .names import check_name
from .quantities import GPU, WHOLE, Amounts
from .shares import Cap, Max, Percentage, Share
from .values import (
    CheckName,
    Count,
    Duration,
    FailFastList,
    Labels,
    Name,
    PositiveDuration,
    Priority,
    Resources,
    ShortText,
    Taints,
    Token,
    Tolerations,
    either,
)
from .windows import Window

ROOT = "root"
DEFAULT = "default"

Order = Literal["share", "fair", "fifo"]
QueueState = Literal["open", "held", "evicting", "closed"]
NodeState = Literal["open", "held", "evicting"]


def named(key: str) -> Callable[[object], object]:
    """Lets a bare name stand for a map with that one key."""
    return lambda value: {key: value} if isinstance(value, (str, int)) else value


def check_gpus(resources: Amounts) -> None:
    if resources.get(GPU, 0) % WHOLE or resources.get(GPU, 0) > limits.GPUS_PER_NODE * WHOLE:
        raise Invalid(f"a node's gpu is a whole number of devices, up to {limits.GPUS_PER_NODE}")


def _can_divide(weight: float) -> float:
    if 0 < weight < limits.LEAST_WEIGHT:
        raise Invalid(f"should be 0, or at least {limits.LEAST_WEIGHT}")
    return weight


class Figures(Model):
    guarantee: Share | None = None
    extra: Resources | None = None
    max: Max | None = None
    borrowing_limit: Resources | None = None
    lending_limit: Resources | None = None


class QueueFlavor(Figures):
    name: Name


@lru_cache(maxsize=1024)
def _bare_flavor(name: str) -> QueueFlavor:
    return QueueFlavor(name=check_name(name))


def _flavor_entry(value: object) -> object:
    """Thousands of queues may list the same few names, and so share an entry for each."""
    return _bare_flavor(value) if isinstance(value, str) else named("name")(value)


class PerUser(Model):
    max: Cap | None = None
    min_share: Percentage | None = None
    max_running: Count | None = None
    budget: Budget | None = None


class TimeLimits(Model):
    default_ms: PositiveDuration | None = None
    max_ms: PositiveDuration | None = None

    @model_validator(mode="after")
    def _default_within_max(self) -> Self:
        if self.default_ms and self.max_ms and self.default_ms > self.max_ms:
            raise Invalid("the default is longer than the max")
        return self


class Preemption(Model):
    """A key that is left out is as the parent's."""

    reclaim: Literal["any", "lower", "never"] | None = None
    within_queue: Literal["never", "lower", "lowerOrNewer"] | None = None
    while_borrowing: Annotated[
        Literal["never", "lower"] | Priority | None, either("'never', 'lower' or a priority")
    ] = None
    lower_queues: StrictBool | None = None
    after_ms: Duration | None = None


class Check(Model):
    """Something outside rota that must say `ready` before a gang starts in the room it holds."""

    name: CheckName
    timeout_ms: PositiveDuration = 15 * 60_000
    when_silent: Literal["retry", "reject"] = "retry"
    flavors: Annotated[FailFastList[Name], Field(min_length=1)] | None = None


def _each_once(checks: list[Check]) -> list[Check]:
    names = [check.name for check in checks]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Invalid(f"names the check {twice[0]} twice")
    return checks


Checks = Annotated[
    FailFastList[Annotated[Check, BeforeValidator(named("name"))]],
    Field(max_length=limits.CHECKS_PER_QUEUE),
    AfterValidator(_each_once),
]


class Queue(Figures):
    kind: Literal["Queue"]
    name: Name
    parent: Name | None = None
    flavors: (
        Annotated[
            FailFastList[Annotated[QueueFlavor, BeforeValidator(_flavor_entry)]],
            Field(max_length=limits.FLAVORS_PER_QUEUE),
        ]
        | None
    ) = None
    default_flavors: FailFastList[Name] | None = None
    when_can_borrow: Literal["stop", "next"] = "stop"
    when_can_preempt: Literal["stop", "next"] = "next"
    priority: Priority = 0
    order: Order | None = None
    weight: Annotated[
        float, Field(ge=0, le=limits.QUANTITY, strict=True), AfterValidator(_can_divide)
    ] = 1
    half_life_ms: PositiveDuration | None = None
    strategy: Literal["BestEffortFIFO", "StrictFIFO", "FairUsers", "SmallestFirst"] = (
        "BestEffortFIFO"
    )
    patience_ms: Duration | None = None
    state: QueueState = "open"
    submitters: FailFastList[ShortText] = Field(default=["*"])
    max_priority: Priority | None = None
    per_user: PerUser | None = None
    max_running: Count | None = None
    max_pending: Count | None = None
    budget: Budget | None = None
    time_limit: TimeLimits | None = None
    reserve_after_ms: Annotated[
        Literal["never"] | Duration | None, either("a duration such as 5m, or 'never'")
    ] = None
    backfill: Literal["byTimeLimit", "evictable"] | None = None
    min_runtime_ms: Duration | None = None
    preemptible: StrictBool = True
    preemption: Preemption | None = None
    checks: Checks | None = None


class LocalQueue(Model):
    kind: Literal["LocalQueue"]
    namespace: Token = DEFAULT
    name: Name
    queue: Name = DEFAULT
    state: QueueState = "open"


class Flavor(Model):
    kind: Literal["Flavor"]
    name: Name
    placement: Literal["nodes", "external", "remote"] = "nodes"
    labels: Labels = Field(default={})
    taints: Taints = Field(default=[])
    tolerations: Tolerations = Field(default=[], description="For a frontend to give its pods.")


class Node(Model):
    """An admin's word over what the agent reports."""

    kind: Literal["Node"]
    name: Name
    state: NodeState = "open"
    flavor: Name | None = None
    labels: Labels = Field(default={})
    taints: Taints | None = None
    resources: Resources = Field(default={})
    reason: ShortText | None = None

    @model_validator(mode="after")
    def _whole_devices(self) -> Self:
        check_gpus(self.resources)
        return self


class PriorityClass(Model):
    kind: Literal["PriorityClass"]
    name: Name
    value: Priority = 0
    submitters: FailFastList[ShortText] | None = None


class PreemptionRate(Model):
    limit: Percentage
    per_ms: PositiveDuration


def _check_folder(path: str) -> str:
    if not path.startswith("/") or "\0" in path or len(path) > limits.LABEL_LENGTH:
        raise Invalid(f"should be an absolute path, of up to {limits.LABEL_LENGTH} characters")
    return path


class Retention(Model):
    """A commit leaves the stream once it is older than `keep`, and not among the latest."""

    keep_ms: Duration
    keep_commits: Annotated[Count, Field(ge=limits.LEAST_KEPT_COMMITS)] = 10_000
    folder: Annotated[str, AfterValidator(_check_folder)] | None = None


class Settings(Model):
    kind: Literal["Settings"]
    node_timeout_ms: PositiveDuration = 60_000
    grace_period_ms: Duration = 30_000
    when_cut_off: Literal["pause", "runOn"] | None = None
    bundle_secrets: StrictBool | None = None
    packing: Literal["pack", "spread"] = "pack"
    preemption_rate: PreemptionRate | None = None
    retention: Retention | None = None


AnyManifest = Queue | LocalQueue | Flavor | Node | PriorityClass | Window | Settings
KINDS: dict[str, type[AnyManifest]] = {model.__name__: model for model in get_args(AnyManifest)}


def _check_kind(data: Any) -> Any:
    if isinstance(data, dict):
        kind = data.get("kind")
        if kind == "Workload":
            raise Invalid("a Workload is submitted, not applied")
        if not isinstance(kind, str) or kind not in KINDS:
            hint = suggestion(kind, KINDS) if isinstance(kind, str) else ""
            raise Invalid(f"needs a 'kind', one of {', '.join(KINDS)}{hint}")
    return data


Manifest = Annotated[AnyManifest, Field(discriminator="kind"), BeforeValidator(_check_kind)]


def parse_manifest(data: object) -> AnyManifest:
    if not isinstance(data, dict):
        raise Malformed([Problem((), "a manifest is a map with a 'kind' and a 'name'")])
    try:
        _check_kind(data)
    except Invalid as error:
        raise Malformed([Problem(("kind",) if "kind" in data else (), str(error))]) from None
    return KINDS[data["kind"]].parse(data)


def identity(manifest: AnyManifest) -> tuple[str, str]:
    """The kind and full name that a later manifest replaces or deletes it by."""
    if isinstance(manifest, Settings):
        return manifest.kind, ""
    if isinstance(manifest, LocalQueue):
        return manifest.kind, f"{manifest.namespace}/{manifest.name}"
    return manifest.kind, manifest.name
