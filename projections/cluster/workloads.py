"""Workloads, their pods and their reservations, as the fold keeps them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple

from ...events.facts import (
    AdmittedPod,
    Cause,
    Dependency,
    Outcome,
    PodSetSpec,
    Queued,
    Reserved,
    Verdict,
)
from ...events.quantities import Amounts
from ...events.used import Used

Phase = Literal["Pending", "Running", "Stopping"] | Outcome


class Tenant(NamedTuple):
    """Whose limits a pod counts against."""

    workload_id: int
    user: str  # namespace/owner
    capped_array_id: int | None

    @staticmethod
    def of_strays(workload_id: int) -> "Tenant":
        return Tenant(-workload_id, "", None)


class Stop(NamedTuple):
    cause: Cause
    message: str
    deadline_ms: int


class GivenUp(NamedTuple):
    """A pod that was released with its lost node, and of which nothing has been heard."""

    pod: int
    node: str
    attempt: int


class CheckState(NamedTuple):
    name: str
    deadline_ms: int
    answer: Verdict = "pending"
    message: str | None = None
    by: str | None = None


class Allotment(NamedTuple):
    number: int
    since_ms: int
    checks: tuple[CheckState, ...]
    retries: int  # that checks have asked for since the workload was last admitted

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(check.name for check in self.checks)

    @property
    def awaited(self) -> list[CheckState]:
        return [check for check in self.checks if check.answer != "ready"]


@dataclass(slots=True, eq=False)
class Pod:
    id: int
    workload_id: int
    subject: str
    tenant: Tenant
    queue: str
    attempt: int
    place: AdmittedPod
    admitted_ms: int
    run_by_agent: bool
    stray: bool  # admitted in a race, for a workload that no longer wanted it
    started_ms: int | None = None
    stop: Stop | None = None
    allotted: bool = False  # it only holds room, from `admitted_ms`, and nobody is told to run it


@dataclass(frozen=True, slots=True)
class Reservation:
    fact: Reserved
    tenant: Tenant
    position: int
    last_pod: int  # the newest that there was
    victims_told: int = 0  # all at once, unless no commit could hold their evictions

    def __hash__(self) -> int:
        return self.fact.reservation

    @property
    def awaits_check(self) -> bool:
        return self.victims_told < len(self.fact.victims)


@dataclass(slots=True, eq=False)
class Workload:
    """Its `id` is also its age: a lower one was submitted earlier."""

    id: int
    namespace: str
    name: str
    subject: str
    spec: Queued  # as submitted; an array's workloads share one
    tenant: Tenant
    submitted_ms: int
    waiting_since_ms: int
    index: int | None  # in its array

    queue: str  # as it names it: a LocalQueue or a Queue
    priority: int
    time_limit_ms: int | None
    held: bool
    pod_sets: tuple[PodSetSpec, ...]
    revision: int = 0

    open_waits: dict[tuple[int, str], Dependency] = field(default_factory=dict)  # by id and state
    unmet: Dependency | None = None  # one that can no longer be met
    namesake: Dependency | None = None  # the latest that a singleton has yet to outlast
    backoff_until_ms: int | None = None  # at first, its `notBefore`
    reservations: tuple[int, ...] = ()
    first_reservation: int | None = None  # since it began to wait; it gives seniority

    attempt: int = 0
    leaf: str | None = None  # from its allotment or admission, until that is settled
    gang: tuple[AdmittedPod, ...] = ()  # the pods that the attempt began with
    pods: dict[int, Pod] = field(default_factory=dict)
    spent: tuple[str, ...] = ()  # the set of each pod of this attempt that is not made again
    admitted_ms: int | None = None
    started_ms: int | None = None
    ends_ms: int | None = None  # by its time limit or its deadline
    stop: Stop | None = None  # of the whole attempt
    last_stop: Stop | None = None  # of its latest pod to go
    exit_code: int | None = None
    used: Used | None = None  # by those of its pods that have been released

    failures: int = 0
    preempted: int = 0
    evicted_by: frozenset[int] = frozenset()  # its claimants, and theirs
    guests: tuple[int, ...] = ()  # pods that were let into its reserved room, and may have ended
    over_budget: bool = False  # its attempt began on a budget that is spent, and may only borrow
    has_evicted: bool = False  # for room that it still has reserved; noted only under budgets
    placed_by_admin: bool = False  # in its queue, whose `submitters` then need not list it
    beyond_cap: bool = False  # its priority may be above a `maxPriority`
    limit_updated_at: int = 0  # the position at which its `timeLimit` last changed
    given_up: tuple[GivenUp, ...] = ()  # of the latest attempt that had any
    cut_short: int = 0  # the latest attempt of which a pod failed, vanished or was stopped
    allotment: Allotment | None = None  # its latest
    in_checks: bool = False  # it holds that allotment, and its attempt has yet to begin

    @property
    def phase(self) -> Phase:
        if self.leaf is None or self.in_checks:
            return "Pending"
        return "Stopping" if self.stop else "Running"

    @property
    def open_allotment(self) -> Allotment | None:
        return self.allotment if self.in_checks else None

    @property
    def holds_since_ms(self) -> int | None:
        return self.allotment.since_ms if self.in_checks and self.allotment else self.admitted_ms

    @property
    def has_started(self) -> bool:
        """Whether a pod of the attempt under way is known to have."""
        return bool(self.spent) or any(pod.started_ms is not None for pod in self.pods.values())

    @property
    def is_elastic(self) -> bool:
        return any(pod_set.elastic for pod_set in self.pod_sets)

    @property
    def resources(self) -> Amounts:
        """What all its pods ask for; exclusive ones, once admitted, for their whole nodes."""
        first = self.pod_sets[0]
        if len(self.pod_sets) == 1 and first.count == 1 and not first.exclusive:
            return first.resources  # shared, to keep each ended one small
        asked: Counter[str] = Counter()
        for pod_set in self.pod_sets:
            whole = (pod.resources for pod in self.gang if pod.pod_set == pod_set.name)
            of_one = next(whole, pod_set.resources) if pod_set.exclusive else pod_set.resources
            asked.update({name: each * pod_set.count for name, each in of_one.items()})
        return dict(asked)

    @property
    def limit_in_force_ms(self) -> int | None:
        """That of the attempt under way, which may be its queue's default."""
        if self.ends_ms is not None and self.admitted_ms is not None and not self.in_checks:
            return self.ends_ms - self.admitted_ms
        return self.time_limit_ms

    @property
    def awaits(self) -> tuple[Dependency, ...]:
        """Those of its `after` that may still go either way."""
        return tuple(self.open_waits[key] for key in sorted(self.open_waits))

    @property
    def is_awaiting(self) -> bool:
        """Whether its `after` or its `singleton` keeps it out."""
        return bool(self.open_waits or self.unmet or self.namesake)

    @property
    def too_late_ms(self) -> int | None:
        """From then on, an attempt that began could not end by its deadline."""
        deadline_ms = self.spec.deadline_ms
        return deadline_ms and deadline_ms - (self.time_limit_ms or 0)

    def is_too_late(self, now_ms: int) -> bool:
        return self.phase == "Pending" and (self.too_late_ms or inf) <= now_ms

    def end_after(self, admitted_ms: int, limit_ms: int | None) -> int | None:
        deadline_ms = self.spec.deadline_ms
        if not limit_ms:
            return deadline_ms
        return min(admitted_ms + limit_ms, deadline_ms) if deadline_ms else admitted_ms + limit_ms

    def pod_set(self, name: str) -> PodSetSpec | None:
        for pod_set in self.pod_sets:
            if pod_set.name == name:
                return pod_set
        return None

    def leads(self, pod: Pod) -> bool:
        """Whether it is the first pod of the sets with `once`, which alone runs their command."""
        first = next((pod_set.name for pod_set in self.pod_sets if pod_set.once), None)
        return pod.place.pod_set == first and pod.place.index == 0

    def follows(self, pod: Pod) -> bool:
        """Whether it only holds its room, for as long as the one that leads runs."""
        pod_set = self.pod_set(pod.place.pod_set)
        return pod_set is not None and pod_set.once and not self.leads(pod)

    def staying(self, pod_set: str | None = None) -> list[Pod]:
        """Its pods, or those of one set, that have not been told to stop; oldest first."""
        pods = [
            pod
            for pod in self.pods.values()
            if pod.stop is None and pod_set in (None, pod.place.pod_set)
        ]
        return sorted(pods, key=lambda pod: pod.id)

    def given_up_on(self, node: str) -> list[int]:
        return [each.pod for each in self.given_up if each.node == node]

    def missing(self, pod_set: PodSetSpec) -> int:
        """How many more pods an elastic set wants."""
        holds = sum(pod.place.pod_set == pod_set.name for pod in self.pods.values())
        return pod_set.count - holds - self.spent.count(pod_set.name)

    def unwanted(self) -> list[Pod]:
        """The newest pods of elastic sets whose count was lowered."""
        return [
            pod
            for pod_set in self.pod_sets
            if pod_set.elastic
            for pod in self.staying(pod_set.name)[pod_set.count :]
        ]


@dataclass(slots=True, eq=False)
class Array:
    """Its workloads have the ids that follow its own."""

    id: int
    subject: str
    spec: Queued
    submitted_ms: int
    size: int
    live: int
    started: int = 0
    failed: int = 0
    cancelled: int = 0
    exit_code: int | None = None  # of the first that failed


class EndedWorkload(NamedTuple):
    """What is remembered of a workload or an array after its end."""

    id: int
    subject: str
    owner: str
    queue: str | None
    priority: int
    labels: dict[str, str] | None
    phase: Outcome
    reason: str | None
    message: str | None
    attempt: int
    exit_code: int | None
    preempted: int
    submitted_ms: int
    admitted_ms: int | None
    started_ms: int | None
    ended_ms: int
    run_by_agent: bool
    array_size: int | None = None
    used: Used | None = None
    resources: Amounts | None = None
    time_limit_ms: int | None = None
    nodes: dict[str, int] | None = None  # these two are of the gang of its last attempt
    flavors: dict[str, dict[str, str]] | None = None
    account: str | None = None


def size_of_array(found: Workload | Array | EndedWorkload) -> int:
    """0 for what is none."""
    if isinstance(found, EndedWorkload):
        return found.array_size or 0
    return found.size if isinstance(found, Array) else 0


def count_by_node(places: Iterable[AdmittedPod]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for node in sorted([place.node for place in places if place.node]):
        counts[node] = counts.get(node, 0) + 1
    return counts


def flavors_by_pod_set(places: Sequence[AdmittedPod]) -> dict[str, dict[str, str]]:
    return {place.pod_set: place.flavors for place in reversed(places)}


def run_by_agent(pod_set: PodSetSpec | None) -> bool:
    if pod_set is None:
        return False
    return pod_set.command is not None or pod_set.has_script or pod_set.once
