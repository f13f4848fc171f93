"""Cohorts and ClusterQueues as one tree of Queues, and the LocalQueues that point into it."""

from typing import Any

from ...events import limits
from ...events.manifests import ROOT, AnyManifest, parse_manifest
from .config_objects import ClusterQueue, Cohort, LocalQueue, Preemption
from .namespaces import named_namespaces, selects_all
from .objects import Found
from .quotas import flavor_list, own_quota

Member = Found[ClusterQueue | Cohort]

_STATES = {"None": None, "Hold": "held", "HoldAndDrain": "evicting"}
_POLICIES = {
    "Never": "never",
    "LowerPriority": "lower",
    "LowerOrNewerEqualPriority": "lowerOrNewer",
    "Any": "any",
}


class Tree:
    def __init__(
        self, cohorts: list[Found[Cohort]], queues: list[Found[ClusterQueue]], fair: bool | None
    ) -> None:
        """`fair` is what Kueue's Configuration says of fair sharing, if it was given."""
        self._cohorts = {cohort.name: cohort for cohort in cohorts}
        self._queues = {queue.name: queue for queue in queues}
        self._below: dict[str, list[Member]] = {}
        members: list[Member] = [*cohorts, *queues]
        for member in members:
            for cohort in self._ancestors(member):
                self._below.setdefault(cohort.name, []).append(member)
        self._fair = _looks_fair(members) if fair is None else fair

        self._names = {*self._cohorts, *self._queues, ROOT}
        self._queue_names = {
            queue.name: self._rename(queue, "queue") for queue in queues if queue.name == ROOT
        }
        self._cohort_names = {
            name: self._rename(cohort, "cohort")
            for name, cohort in self._cohorts.items()
            if name == ROOT or name in self._queues
        }

    def manifests(self) -> list[AnyManifest]:
        """Parents come before their children."""
        cohorts = sorted(self._cohorts.values(), key=lambda cohort: len(self._ancestors(cohort)))
        return [*map(self._parent, cohorts), *map(self._leaf, self._queues.values())]

    def local_queue(self, found: Found[LocalQueue]) -> AnyManifest:
        spec = found.body.spec
        state = _STATES[spec.stop_policy]
        queue = self._queues.get(spec.cluster_queue)
        selector = queue.body.spec.namespace_selector if queue else None
        allowed = named_namespaces(selector) if selector else None
        if allowed is not None and found.namespace not in allowed:
            found.note((), f"held, since {spec.cluster_queue} does not select {found.namespace}")
            state = state or "held"
        data = {
            "kind": "LocalQueue",
            "namespace": found.namespace,
            "name": found.name,
            "queue": self._queue_names.get(spec.cluster_queue, spec.cluster_queue),
            "state": state,
        }
        return found.become(parse_manifest, data)

    def _ancestors(self, member: Member) -> list[Found[Cohort]]:
        ancestors: list[Found[Cohort]] = []
        child = member
        while name := _cohort_of(child):
            if name not in self._cohorts:
                child.note((), f"no file defines its cohort {name}: an empty one is written")
                self._cohorts[name] = _implied_cohort(name, child)
            if any(ancestor.name == name for ancestor in ancestors):
                raise child.document.error(("spec",), f"the cohort {name} is its own ancestor")
            if len(ancestors) == limits.TREE_DEPTH:
                raise member.document.error((), f"lies deeper than {limits.TREE_DEPTH} cohorts")
            child = self._cohorts[name]
            ancestors.append(child)
        return ancestors

    def _rename(self, member: Member, suffix: str) -> str:
        name = f"{member.name}-{suffix}"
        while name in self._names:
            name += f"-{suffix}"
        self._names.add(name)
        member.note((), f"renamed to {name}, since each queue needs a name of its own")
        return name

    def _place(self, member: Member, name: str, figure: str, below: list[Member]) -> dict[str, Any]:
        cohort = _cohort_of(member)
        subtree = [own_quota(descendant, figure) for descendant in below]
        fair_sharing = member.body.spec.fair_sharing
        return {
            "kind": "Queue",
            "name": name,
            "parent": cohort and self._cohort_names.get(cohort, cohort),
            "flavors": flavor_list(own_quota(member, figure), subtree, top=not cohort),
            "weight": fair_sharing and fair_sharing.weight,
        }

    def _parent(self, found: Found[Cohort]) -> AnyManifest:
        below = self._below.get(found.name, [])
        data = self._place(found, self._cohort_names.get(found.name, found.name), "extra", below)
        data["order"] = "fair" if self._fair else "fifo"
        if not below:
            data["submitters"] = []  # with no children it would be a leaf, open to all
        return found.become(parse_manifest, data)

    def _leaf(self, found: Found[ClusterQueue]) -> AnyManifest:
        spec = found.body.spec
        fungibility = spec.flavor_fungibility
        data = self._place(found, self._queue_names.get(found.name, found.name), "guarantee", [])
        data |= {
            "whenCanBorrow": "next" if fungibility.when_can_borrow == "TryNextFlavor" else None,
            "whenCanPreempt": None if fungibility.when_can_preempt == "TryNextFlavor" else "stop",
            "order": None if _cohort_of(found) else "fifo",
            "strategy": spec.queueing_strategy,
            "state": _STATES[spec.stop_policy],
            "reserveAfter": "never",
            "preemption": _preemption(spec.preemption),
            "checks": _checks(found) or None,
        }
        path = ("spec", "namespaceSelector")
        if spec.namespace_selector is None:
            found.note(path, "absent, so that Kueue admits nothing here: the queue is held")
            data["state"] = data["state"] or "held"
        elif not selects_all(spec.namespace_selector):
            namespaces = named_namespaces(spec.namespace_selector)
            if namespaces is None:
                found.leave_out(path, "; any namespace with a LocalQueue for it may use it")
            data["submitters"] = [f"{namespace}/*" for namespace in namespaces or ()]
        return found.become(parse_manifest, data)


def _cohort_of(member: Member) -> str | None:
    if isinstance(member.body, Cohort):
        return member.body.spec.parent_name or member.body.spec.parent
    return member.body.spec.cohort_name or member.body.spec.cohort


def _looks_fair(members: list[Member]) -> bool:
    for member in members:
        status = member.body.status if isinstance(member.body.status, dict) else {}
        if member.body.spec.fair_sharing or "fairSharing" in status:
            note = "taken to mean that fair sharing is on; add Kueue's Configuration to be sure"
            member.note(("spec", "fairSharing"), note)
            return True
    return False


def _implied_cohort(name: str, child: Member) -> Found[Cohort]:
    """In Kueue, to name a cohort is to make it."""
    data = {"apiVersion": child.body.api_version, "kind": "Cohort", "metadata": {"name": name}}
    return Found(Cohort.parse(data), child.document, child.notes)


def _checks(found: Found[ClusterQueue]) -> list[dict[str, Any]]:
    spec = found.body.spec
    rules = {name: list[str]() for name in spec.admission_checks}
    rules |= {
        each.name: each.on_flavors for each in spec.admission_checks_strategy.admission_checks
    }
    checks: list[dict[str, Any]] = []
    for name, flavors in rules.items():
        name = name.replace(".", "-")  # it is one token of a NATS subject
        found.note((), f"its workloads wait until something answers `rota check {name}`")
        checks.append({"name": name} | ({"flavors": flavors} if flavors else {}))
    return checks


def _preemption(preemption: Preemption) -> dict[str, Any]:
    borrowing = preemption.borrow_within_cohort
    has_threshold = borrowing.policy != "Never" and borrowing.max_priority_threshold is not None
    return {
        "reclaim": _POLICIES[preemption.reclaim_within_cohort],
        "withinQueue": _POLICIES[preemption.within_cluster_queue],
        "whileBorrowing": (
            borrowing.max_priority_threshold if has_threshold else _POLICIES[borrowing.policy]
        ),
    }
