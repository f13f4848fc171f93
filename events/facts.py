"""What can have happened.

A field that holds its default is left off the wire, so a default is part of the log's format.
Fields have plain types, or those of stored.py: no rule for input may stop a replay.

A commit stays in format 1 while a reader of that format would take it rightly. Such a reader
passes over keys that it does not know. Where it would then act wrongly, mark the new key, in a fact
or in a part of one, and a commit in which it differs from its default is written as format 2:

    image: Annotated[str | None, FORMAT_2] = None

A new type of fact, a new word in a Literal, and a new key or kind of manifest need no mark:
log_format.py knows that format 1 lacks them. Each new key needs a stored sample, which
tests/formats/samples.py makes.
"""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, NamedTuple, get_args

from pydantic import ConfigDict, Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from .models import wire_name
from .notices import Occasion
from .signals import Audience
from .stored import Duration, Manifests, Resources
from .used import Used
from .values import Instant
from .workloads import Milestone, OpenMode

FORMAT_2 = object()

Rule = Literal[
    "reclaim", "withinQueue", "whileBorrowing", "fairSharing", "lowerQueues", "backfill", "budget"
]
Outcome = Literal["Succeeded", "Failed", "Cancelled"]
Cause = Literal[
    "Cancelled", "Requeued", "Preempted", "Drained", "Lost", "TimeLimit", "Error", "Unwanted"
]
"""Why pods stop. `Unwanted` ones are above a lowered count, or were admitted in a race."""
Verdict = Literal["pending", "ready", "retry", "reject"]
Crowding = Literal["steps", "answers"]
"""What a message had too many of. A request that was refused for it may go again, with fewer."""


class Asker(NamedTuple):
    """The request that a fact answers."""

    who: str  # namespace/principal
    request_id: str | None
    traceparent: str | None = None
    source: str | None = None  # the first release kept neither of these; see repeats.py
    digest: str | None = None


class Data:
    __slots__ = ()
    __pydantic_config__ = ConfigDict(alias_generator=wire_name, serialize_by_alias=True)


@dataclass(slots=True, kw_only=True)
class BaseFact(Data):
    """A CloudEvent's `data`, with the two things of its envelope that the fold needs."""

    type: ClassVar[str]
    subject: Annotated[SkipJsonSchema[str], Field(exclude=True)] = ""
    asker: Annotated[SkipJsonSchema[SkipValidation[Asker | None]], Field(exclude=True)] = None


@dataclass(slots=True, kw_only=True)
class WorkloadFact(BaseFact):
    id: int


@dataclass(slots=True, kw_only=True)
class PodSetSpec(Data):
    """A pod set with its defaults filled in, and without its `env` and `script`."""

    name: str
    count: int
    min_count: int
    resources: Resources
    elastic: bool = False
    max_per_node: int | None = None
    together: str | None = None
    together_required: bool = True
    flavors: tuple[str, ...] | None = None
    node_selector: dict[str, str] | None = None
    where: Annotated[str | None, FORMAT_2] = None
    tolerations: tuple[str, ...] = ()  # they matter only beside taints, which are format 2
    exclusive: Annotated[bool, FORMAT_2] = False
    command: list[str] | None = None
    has_script: bool = False
    once: Annotated[bool, FORMAT_2] = False
    workdir: str | None = None
    output: str | None = None
    error: str | None = None
    open_mode: Annotated[OpenMode | None, FORMAT_2] = None
    image: Annotated[str | None, FORMAT_2] = None


@dataclass(slots=True, kw_only=True)
class Dependency(Data):
    id: int
    name: str
    state: Milestone
    members: Annotated[int, FORMAT_2] = 0  # the array's size, if it is awaited index by index


@dataclass(slots=True, kw_only=True)
class WarningSpec(Data):
    signal: str
    before_ms: Duration
    to: Audience


@dataclass(slots=True, kw_only=True)
class NotifySpec(Data):
    when: list[Occasion]
    to: list[str] = field(default_factory=list)
    each: bool = False


@dataclass(slots=True, kw_only=True)
class Membership(Data):
    """A workload's place in its array."""

    id: int
    name: str
    index: int
    count: int
    lowest: int
    highest: int


@dataclass(slots=True, kw_only=True)
class OriginSpec(Data):
    id: int
    attempt: int
    array: Membership | None = None


@dataclass(slots=True, kw_only=True)
class Queued(WorkloadFact):
    """With `indexes` it is an array, whose workloads take the ids that follow its own."""

    type = "rota.workload.queued"
    owner: str
    queue: str
    pod_sets: tuple[PodSetSpec, ...]
    priority: int = 0
    time_limit_ms: Duration | None = None
    requeue: bool = True
    retries: int = 0
    held: bool = False
    labels: dict[str, str] | None = None
    after: tuple[Dependency, ...] = ()
    any_of: Annotated[bool, FORMAT_2] = False
    singleton: Annotated[str | None, FORMAT_2] = None
    not_before_ms: Annotated[Instant | None, FORMAT_2] = None
    deadline_ms: Annotated[Instant | None, FORMAT_2] = None
    account: str | None = None
    indexes: str | None = None
    max_running: int | None = None
    warning: Annotated[WarningSpec | None, FORMAT_2] = None
    beyond_cap: Annotated[bool, FORMAT_2] = False  # its priority may be above a `maxPriority`
    notify: NotifySpec | None = None
    await_report: Annotated[bool, FORMAT_2] = False  # no deadline releases its pods
    origin: Annotated[OriginSpec | None, FORMAT_2] = None  # of a copy, which runs under a lease
    secrets: str | None = None  # the hash that its `env` and `script` are kept under
    secrets_entry: Annotated[int, FORMAT_2] = 0  # their place in a bundle


@dataclass(slots=True, kw_only=True)
class Updated(WorkloadFact):
    """What is given changes. The `id` of an array stands for each of its live workloads."""

    type = "rota.workload.updated"
    queue: str | None = None
    priority: int | None = None
    time_limit_ms: Duration | None = None
    held: bool | None = None
    counts: dict[str, int] | None = None
    backoff_over: bool = False
    beyond_cap: Annotated[bool, FORMAT_2] = False  # its priority may be above a `maxPriority`
    succeeded_late: tuple[int, ...] = ()  # pods that had been given up


@dataclass(slots=True, kw_only=True)
class Placement(Data):
    """Where one pod goes, and what it is charged."""

    pod_set: str
    node: str | None
    flavors: dict[str, str]  # by resource
    resources: Resources
    devices: tuple[int, ...] = ()
    off_node: tuple[str, ...] = ()  # resources that a pod on a node takes from external flavors
    labels: dict[str, str] | None = None  # of its external flavors
    exclusive: bool = False  # only after a pod set that is, and so in a log of format 2


@dataclass(slots=True, kw_only=True)
class AdmittedPod(Placement):
    id: int
    index: int = 0  # in its pod set: the lowest that no other live pod has
    remote: Annotated[bool, FORMAT_2] = False  # another cluster runs it, for a dispatcher


@dataclass(slots=True, kw_only=True)
class Admitted(WorkloadFact):
    """A new attempt's gang, or one more pod for an elastic set of the attempt that runs."""

    type = "rota.workload.admitted"
    queue: str
    attempt: int
    pods: tuple[AdmittedPod, ...]
    time_limit_ms: Duration | None = None
    revision: int = 0  # how many updates of queue, held or counts the scheduler had seen
    guest_of: Annotated[tuple[int, ...], FORMAT_2] = ()  # workloads whose reserved room it uses
    over_budget: Annotated[bool, FORMAT_2] = False  # so it only borrows, and is evicted first
    allotment: Annotated[int, FORMAT_2] = 0  # the one that held these pods until now
    checks: tuple[str, ...] = ()  # that it has passed


@dataclass(slots=True, kw_only=True)
class Allotted(WorkloadFact):
    """A gang holds its room while its checks are asked. Its pods may not start until admitted."""

    type = "rota.workload.allotted"
    allotment: int  # among its workload's, from 1
    queue: str
    pods: tuple[AdmittedPod, ...]
    checks: tuple[str, ...]
    timeouts: dict[str, Duration]  # by check
    time_limit_ms: Duration | None = None
    revision: int = 0
    guest_of: tuple[int, ...] = ()
    over_budget: bool = False


@dataclass(slots=True, kw_only=True)
class Checked(WorkloadFact):
    type = "rota.workload.checked"
    allotment: int
    check: str
    answer: Verdict
    message: str | None = None
    silent: bool = False  # it timed out, and the answer is its `whenSilent`

    @property
    def checks(self) -> tuple[str, ...]:
        return (self.check,)


@dataclass(slots=True, kw_only=True)
class Unallotted(WorkloadFact):
    """The room goes back at once, since nothing ran in it, and the workload waits again."""

    type = "rota.workload.unallotted"
    allotment: int
    checks: tuple[str, ...]
    cause: Cause | Literal["Checks"]
    message: str
    backoff_until_ms: Instant | None = None


@dataclass(slots=True, kw_only=True)
class Started(WorkloadFact):
    type = "rota.workload.started"
    pods: tuple[int, ...]


@dataclass(slots=True, kw_only=True)
class Victim(Data):
    id: int
    pods: tuple[int, ...]
    whole: bool


@dataclass(slots=True, kw_only=True)
class Reserved(WorkloadFact):
    """Room for a gang, or for one more pod of an elastic set, until it is admitted.

    A `backfill` one waits for pods to end by themselves: those whose time limits end by `start`,
    or else those with no limit, up to the pod `last_awaited`. Any other is a claimant's.
    """

    type = "rota.workload.reserved"
    reservation: int
    queue: str
    pods: tuple[Placement, ...]
    grows: bool = False
    victims: tuple[Victim, ...] = ()
    backfill: bool = False
    start_ms: Instant | None = None
    last_awaited: int | None = None


@dataclass(slots=True, kw_only=True)
class Unreserved(WorkloadFact):
    type = "rota.workload.unreserved"
    reservation: int
    message: str


@dataclass(slots=True, kw_only=True)
class Preempted(WorkloadFact):
    type = "rota.workload.preempted"
    pods: tuple[int, ...]
    whole: bool
    claimant: str
    claimant_id: int
    reservation: int
    rule: Rule
    deadline_ms: Instant
    message: str  # the figures that the rule was judged on


@dataclass(slots=True, kw_only=True)
class Stopping(WorkloadFact):
    """The pods must stop. With `whole` the attempt ends, or that of each workload of an array."""

    type = "rota.workload.stopping"
    pods: tuple[int, ...]
    whole: bool
    cause: Cause
    deadline_ms: Instant
    message: str


@dataclass(slots=True, kw_only=True)
class Released(WorkloadFact):
    type = "rota.workload.released"
    pods: tuple[int, ...]
    exit_code: int | None = None
    replace: bool = False  # an elastic set may ask for them again
    given_up: bool = False  # with their node, where they may have succeeded unheard
    used: Used | None = None


@dataclass(slots=True, kw_only=True)
class Requeued(WorkloadFact):
    type = "rota.workload.requeued"
    cause: Cause
    message: str
    backoff_until_ms: Instant | None = None  # given for a retry


@dataclass(slots=True, kw_only=True)
class Ended(WorkloadFact):
    """An array ends, under its own `id`, after the last of its workloads."""

    type = "rota.workload.ended"
    phase: Outcome
    reason: str | None = None
    message: str | None = None
    exit_code: int | None = None
    recap: bool = False  # its status goes on showing what it asked for and where it ran
    checks: tuple[str, ...] = ()  # that it waited for, or was yet to


@dataclass(slots=True, kw_only=True)
class NodeReport(BaseFact):
    name: str
    flavor: str
    resources: Resources
    labels: dict[str, str] = field(default_factory=dict)
    taints: Annotated[tuple[str, ...], FORMAT_2] = ()
    failed_gpus: tuple[int, ...] = ()
    address: str | None = None
    holder: str | None = None  # of its name
    term: str | None = None  # of its lease, where nodes pause
    timeout_ms: Duration | None = None  # the `nodeTimeout` that its lease goes by
    withdrawn: Annotated[str | None, FORMAT_2] = None  # why it takes no pods


@dataclass(slots=True, kw_only=True)
class NodeJoined(NodeReport):
    type = "rota.node.joined"
    pauses_by_default: bool = False  # the first node of a log settles that for the cluster


@dataclass(slots=True, kw_only=True)
class NodeChanged(NodeReport):
    type = "rota.node.changed"


@dataclass(slots=True, kw_only=True)
class NodeLost(BaseFact):
    type = "rota.node.lost"
    name: str


@dataclass(slots=True, kw_only=True)
class ConfigApplied(BaseFact):
    type = "rota.config.applied"
    manifests: Manifests
    warnings: tuple[str, ...] = ()


@dataclass(slots=True, kw_only=True)
class ConfigDeleted(BaseFact):
    type = "rota.config.deleted"
    manifests: Manifests


@dataclass(slots=True, kw_only=True)
class Rejected(BaseFact):
    type = "rota.request.rejected"
    reason: str
    message: str
    crowded: Crowding | None = None


@dataclass(slots=True, kw_only=True)
class Ignored(BaseFact):
    type = "rota.request.ignored"
    reason: str
    message: str


@dataclass(slots=True, kw_only=True)
class Restored(BaseFact):
    """The log before this came from a backup. What the cluster did after that backup is lost."""

    type = "rota.log.restored"
    backup_ms: Instant
    last_pod: int  # the ids of new pods follow this one


@dataclass(slots=True, kw_only=True)
class Signed(BaseFact):
    """A signature of its commit's basis, the log's hash there, and its time."""

    type = "rota.log.signed"
    key: str
    signature: str


@dataclass(slots=True, kw_only=True)
class BudgetMarked(BaseFact):
    """A budget has reached 80 or 100 percent, or is back below that: 0 is for a renewal."""

    type = "rota.budget.marked"
    queue: str
    user: str = ""  # namespace/owner, for a budget under `perUser`
    resource: str
    percent: int
    hours: float
    spent_hours: float
    renews_ms: Instant


# A switch on a fact's type ends in `assert_never`, so mypy names each that a new type must join.
OfAWorkload = (
    Queued | Updated | Admitted | Started | Reserved | Unreserved | Preempted | Stopping | Released
    | Requeued | Ended | Allotted | Checked | Unallotted
)  # fmt: skip
OfTheLog = Restored | Signed
OfANode = NodeJoined | NodeChanged | NodeLost
OfTheCluster = OfANode | ConfigApplied | ConfigDeleted | BudgetMarked | OfTheLog
Refusal = Rejected | Ignored
Fact = OfAWorkload | OfTheCluster | Refusal
FACT_TYPES: dict[str, type[Fact]] = {fact.type: fact for fact in get_args(Fact)}
