"""What an agent asks api: which pods should run on its node."""

from dataclasses import dataclass, field
from operator import not_
from typing import Annotated

from pydantic import Field, TypeAdapter

from .facts import Data, Membership
from .queries import Query
from .signals import Audience
from .stored import Resources
from .values import Count, ShortText
from .workloads import OpenMode

_UNLESS_NONE = Field(exclude_if=lambda value: value is None)
_IF_SET = Field(exclude_if=not_)


class AssignmentsQuery(Query):
    """`seen` and `known` count only if `log` is still the cluster's."""

    what = "assignments"
    log: ShortText = ""
    seen: Count = Field(default=0, description="The position of the latest answer.")
    known: list[Count] = Field(default=[], description="Pods that need not be described again.")


@dataclass(slots=True, kw_only=True)
class Gang(Data):
    """Where a pod stands among the pods of its attempt."""

    rank: int
    size: int
    nodes: str  # by rank, with commas; empty if no variable could hold them
    master_address: str
    master_port: int


@dataclass(slots=True, kw_only=True)
class Assignment(Data):
    """What a pod is to run."""

    pod: int
    workload: int
    namespace: str
    name: str
    owner: str
    queue: str
    attempt: int
    array: Membership | None
    pod_set: str
    index: int
    gang: Gang
    resources: Resources
    devices: tuple[int, ...]
    command: list[str] | None
    workdir: str | None
    output: str | None
    error: str | None
    secrets: str | None  # a key of `Assignments.secrets`, absent there if they are lost
    traceparent: str | None = None  # of its run, where api traces
    open_mode: Annotated[OpenMode | None, _UNLESS_NONE] = None
    image: Annotated[str | None, _UNLESS_NONE] = None
    once: Annotated[bool, _IF_SET] = False  # no other pod runs its command
    idle: Annotated[bool, _IF_SET] = False  # its command only holds the pod's room, for tasks
    origin: Annotated[int | None, _UNLESS_NONE] = None  # of a copy: the id that its owner knows


@dataclass(slots=True, kw_only=True)
class NewPod(Data):
    id: int
    subject: str
    started: bool
    assignment: Assignment | None  # None if it has started, or is to stop


@dataclass(slots=True, kw_only=True)
class PodSetSecrets(Data):
    env: dict[str, str] | None = None
    script: str | None = None


@dataclass(slots=True, kw_only=True)
class Standing(Data):
    """What the log holds of the node, and the terms on which its pods run."""

    pauses: bool
    grace_ms: int
    holder: str | None = None
    address: str | None = None  # the holder's
    term: str | None = None
    timeout_ms: int | None = None
    withdrawn: bool = False
    pausing: list[int] = field(default_factory=list)  # pods that must not outrun the lease
    time_left: dict[int, int] = field(default_factory=dict)  # milliseconds to each one's limit
    reruns: dict[int, list[int]] = field(default_factory=dict)  # of pods given up on this node
    # Each pod of a dispatched copy, and the milliseconds left of its own lease, as this api knows.
    leased: Annotated[dict[int, int], _IF_SET] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class DueWarning(Data):
    pod: int
    signal: str
    to: Audience | None
    in_ms: int | None  # None: in the place of TERM, as the pod stops


@dataclass(slots=True, kw_only=True)
class Assignments(Data):
    log: str  # tells this log from any other, whose pods have the same ids; empty while it is
    position: int
    joined: bool  # false: the cluster has not heard of the node, or has given it up
    node_timeout_ms: int
    ask_again_ms: int
    pods: list[int]
    stops: dict[int, int]  # milliseconds to the deadline, since the node's clock may differ
    new: list[NewPod] = field(default_factory=list)  # of `pods`, those that were not `known`
    more: bool = False  # not all of them fitted
    attached: Annotated[list[int], _IF_SET] = field(default_factory=list)  # end with their clients
    warnings: Annotated[list[DueWarning], _IF_SET] = field(default_factory=list)
    standing: Standing | None = None  # None from an api that knows nothing of it
    secrets: dict[str, dict[str, PodSetSecrets]] = field(default_factory=dict)


ASSIGNMENTS = TypeAdapter(Assignments)
