"""A workload, as its owner writes it."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from . import limits
from .errors import Invalid
from .expressions import check_expression
from .indexes import index_ranges
from .manifests import DEFAULT, named
from .models import Model
from .names import check_name
from .notices import Occasion, check_recipient
from .quantities import GPU, WHOLE
from .signals import Audience, signal_name
from .times import parse_moment
from .values import (
    Count,
    Duration,
    FailFastList,
    Key,
    Labels,
    Name,
    PositiveDuration,
    Principal,
    Priority,
    Resources,
    ShortText,
    Text,
    Token,
    Tolerations,
    either,
)

Milestone = Literal["started", "succeeded", "failed", "ended"]
OpenMode = Literal["append", "truncate"]
PodCount = Annotated[StrictInt, Field(ge=0, le=limits.PODS_PER_WORKLOAD)]
Positive = Annotated[StrictInt, Field(ge=1, le=limits.QUANTITY)]
PriorityOrClass = Annotated[
    Priority | Annotated[Name, Field(strict=True)],
    either("a 32-bit integer or a PriorityClass's name"),
]

# An engine's own names and paths fit this, and none of its flags does.
_IMAGE = re.compile(r"[\w/][\w./:@+-]*", re.ASCII)


def _check_indexes(text: str) -> str:
    index_ranges(text)
    return text


def _check_variable(name: str) -> str:
    if not name or "=" in name:
        raise Invalid("a variable's name cannot be empty or hold '='")
    return name


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise Invalid("should be printable text")
    return text


def _unless_plain(env: Any, check_each: ValidatorFunctionWrapHandler) -> Any:
    """A look at each variable alone is slow, and needed only to convert it or name its fault."""
    with suppress(TypeError, AttributeError):
        names, values = "".join(env.keys()), "".join(env.values())
        if "" not in env and "=" not in names and "\0" not in names + values:
            return dict(env)
    return check_each(env)


def _check_image(image: str) -> str:
    if not _IMAGE.fullmatch(image):
        raise Invalid(f"{image[:80]!r} is not an image, such as python:3.12 or /images/torch.sif")
    return image


def _check_moment(text: str) -> str:
    parse_moment(text, 0)
    return text


Moment = Annotated[ShortText, AfterValidator(_check_moment)]
"""An instant, or a duration from the submit."""
Word = Annotated[
    str, Field(min_length=1, max_length=limits.LABEL_LENGTH), AfterValidator(_one_line)
]
VariableName = Annotated[Text, AfterValidator(_check_variable)]
SignalName = Annotated[str, BeforeValidator(signal_name)]


class EarlyWarning(Model):
    """A signal before the time limit, and at once on preemption or a drain."""

    signal: SignalName
    before_ms: Duration = 60_000
    to: Audience = "all"


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Recipients = Annotated[
    FailFastList[Annotated[str, AfterValidator(check_recipient)]],
    Field(max_length=limits.RECIPIENTS),
    BeforeValidator(_listed),
]


class Notify(Model):
    """The occasions on which its owner is told of it, by the notifier."""

    when: Annotated[
        FailFastList[Occasion],
        Field(min_length=1, max_length=len(get_args(Occasion))),
        BeforeValidator(_listed),
    ] = Field(default=["ended"])
    to: Recipients = Field(default=[], description="Who is mailed in place of the owner.")
    each: StrictBool = Field(default=False, description="Of each workload of an array.")

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"when": data} if isinstance(data, str | list) else data


class Array(Model):
    indexes: Annotated[str, AfterValidator(_check_indexes)]
    max_running: Positive | None = None


class After(Model):
    name: Name
    state: Milestone = "succeeded"
    each: StrictBool = Field(default=False, description="Between arrays, index by index.")


@lru_cache(maxsize=limits.DEPENDENCIES)
def _bare_after(name: str) -> After:
    return After(name=check_name(name))


def _after_entry(value: object) -> object:
    """The workloads of one message often wait for the same ones, and so share an entry for each."""
    return _bare_after(value) if isinstance(value, str) else named("name")(value)


class OriginArray(Model):
    id: Count
    name: Name
    index: Count
    count: Count
    lowest: Count
    highest: Count


class Origin(Model):
    """The workload of a hub that this one is a dispatcher's copy of."""

    id: Count
    attempt: Positive
    array: OriginArray | None = None


class Together(Model):
    label: Key
    required: StrictBool = True


class PodSet(Model):
    name: Name = "main"
    count: PodCount = 1
    min_count: PodCount | None = None
    elastic: StrictBool = False
    resources: Resources = Field(default={"cpu": WHOLE})
    max_per_node: Positive | None = None
    together: Annotated[Together, BeforeValidator(named("label"))] | None = None
    flavors: Annotated[FailFastList[Name], Field(max_length=limits.FLAVORS_PER_QUEUE)] | None = None
    node_selector: Labels | None = None
    where: Annotated[Text, AfterValidator(check_expression)] | None = Field(
        default=None, description="Of its nodes' labels: zone in (a,b) and (gpu=h100 or !spot)."
    )
    tolerations: Tolerations | None = None
    exclusive: StrictBool = Field(default=False, description="Each pod has a node to itself.")
    command: Annotated[FailFastList[Text], Field(min_length=1)] | None = None
    script: Text | None = None
    once: StrictBool = Field(default=False, description="Only the first such pod runs it.")
    env: Annotated[dict[VariableName, Text], WrapValidator(_unless_plain)] | None = None
    workdir: Text | None = None
    output: Text | None = Field(default=None, description="A file for stdout, as sbatch's -o.")
    error: Text | None = Field(default=None, description="A file for stderr, as sbatch's -e.")
    open_mode: OpenMode | None = Field(default=None, description="Of `output` and `error`.")
    image: Annotated[ShortText, AfterValidator(_check_image)] | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.min_count is not None and self.min_count > self.count:
            raise Invalid(f"minCount {self.min_count} is above count {self.count}")
        if self.command and self.script is not None:
            raise Invalid("give a command or a script, not both")
        if self.image and not (self.command or self.once) and self.script is None:
            raise Invalid("an image needs a command or a script to run in it")
        if self.once and self.elastic:
            raise Invalid("a pod set that runs its command once cannot be elastic")
        gpu = self.resources.get(GPU, 0)
        if gpu > WHOLE and gpu % WHOLE:
            raise Invalid("a pod's gpu is a fraction of one device, or whole devices")
        return self


_POD_SET_KEYS = PodSet.known_keys - {"name"}


class Workload(Model):
    kind: Literal["Workload"] = "Workload"
    namespace: Token | None = None
    name: Name | None = None
    owner: Principal | None = Field(default=None, description="For an admin to submit for another.")
    queue: Name = DEFAULT
    priority: PriorityOrClass = 0
    time_limit_ms: PositiveDuration | None = None
    requeue: StrictBool = True
    retries: Annotated[StrictInt, Field(ge=0, le=limits.RETRIES)] = 0
    labels: Labels | None = None
    held: StrictBool = False
    after: (
        Annotated[
            FailFastList[Annotated[After, BeforeValidator(_after_entry)]],
            Field(max_length=limits.DEPENDENCIES),
        ]
        | None
    ) = None
    any_of: StrictBool = Field(default=False, description="One of `after` is enough.")
    singleton: Word | None = Field(default=None, description="A name, whose jobs take turns.")
    not_before: Moment | None = None
    deadline: Moment | None = None
    account: Word | None = None
    array: Array | None = None
    warning: Annotated[EarlyWarning, BeforeValidator(named("signal"))] | None = None
    notify: Notify | None = None
    attached: StrictBool = Field(default=False, description="Its pods hold room for a client.")
    await_report: StrictBool = Field(
        default=False, description="No deadline releases its pods: only its frontend's report."
    )
    origin: Origin | None = None
    pod_sets: Annotated[FailFastList[PodSet], Field(min_length=1, max_length=limits.POD_SETS)]

    @classmethod
    def shorthand_keys(cls) -> frozenset[str]:
        return _POD_SET_KEYS

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        pod_set = {key: value for key, value in data.items() if key in _POD_SET_KEYS}
        if "podSets" not in data:
            rest = {key: value for key, value in data.items() if key not in pod_set}
            data = rest | {"podSets": [pod_set]}
        elif pod_set:
            raise Invalid(f"with podSets, {next(iter(pod_set))!r} belongs inside each pod set")
        if data.get("attached") is True and isinstance(sets := data["podSets"], list):
            idle = [each | {"once": True} if isinstance(each, dict) else each for each in sets]
            return data | {"podSets": idle, "requeue": False}
        return data

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if len({pod_set.name for pod_set in self.pod_sets}) < len(self.pod_sets):
            raise Invalid("each pod set needs a name of its own")
        pods = sum(pod_set.count for pod_set in self.pod_sets)
        if not 1 <= pods <= limits.PODS_PER_WORKLOAD:
            raise Invalid(f"a workload has 1 to {limits.PODS_PER_WORKLOAD} pods, not {pods}")
        if self.any_of and not self.after:
            raise Invalid("anyOf needs an `after` to choose from")
        first = next((pod_set for pod_set in self.pod_sets if pod_set.once), None)
        if self.attached:
            if any(each.command or each.script is not None for each in self.pod_sets):
                raise Invalid("an attached workload has no command or script: its client does")
            if self.array or self.retries:
                raise Invalid("an attached workload can have no array and no retries")
        elif first and not (first.command or first.script is not None):
            raise Invalid("the first pod set with `once` needs a command or a script")
        if first and 0 in (first.count, first.min_count):
            raise Invalid("the first pod set with `once` needs at least one pod")
        return self
