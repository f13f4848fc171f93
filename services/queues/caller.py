"""Who asks, and what they may touch."""

from typing import NamedTuple

from ...events.errors import Refused
from ...events.manifests import DEFAULT
from ...events.requests import Target
from ...events.subjects import ADMIN, AGENT, CHECK_MARK, RESERVED_NAMESPACES
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, EndedWorkload, Workload


class Unchanged(Refused):
    """The request is in order, and there is nothing to do."""


class Caller(NamedTuple):
    namespace: str
    principal: str

    @property
    def is_admin(self) -> bool:
        return self.namespace == ADMIN

    @property
    def is_agent(self) -> bool:
        return self.namespace == AGENT

    @property
    def is_check(self) -> bool:
        return self.namespace.startswith(CHECK_MARK)

    def as_admin(self) -> "Caller":
        return Caller(ADMIN, self.principal)

    def acts_in(self, asked: str | None) -> str:
        """The namespace that a request is about."""
        namespace = asked or (DEFAULT if self.is_admin or self.is_agent else self.namespace)
        if namespace in RESERVED_NAMESPACES:
            raise Refused("Forbidden", f"no workload can be in the namespace {namespace!r}")
        if namespace != self.namespace and not (self.is_admin or self.is_agent):
            raise Refused(
                "Forbidden", f"{self.namespace}/{self.principal} cannot act in {namespace!r}"
            )
        return namespace

    def subject_of(self, target: Target) -> str:
        namespace, _, name = target.name.rpartition("/")
        return f"{self.acts_in(namespace or target.namespace)}/{name}"

    def check_owns(self, subject: str, owner: str) -> None:
        if self.is_agent or not (self.is_admin or self.principal == owner):
            raise Refused("Forbidden", f"{subject} belongs to {owner}, not to {self.principal}")

    def find(self, state: Cluster, target: Target) -> Workload | Array | EndedWorkload:
        """What the caller names, if it is theirs."""
        subject = self.subject_of(target)
        found = state.find(subject) if target.id is None else state.by_id(target.id)
        if found is None or (target.id is not None and found.subject != subject):
            raise Refused("NotFound", f"there is no workload {subject}")
        self.check_owns(subject, found.owner if isinstance(found, tuple) else found.spec.owner)
        return found
