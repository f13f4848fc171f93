"""What came from outside the deciders, and how it is put to them again."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, assert_never

from ...events import facts, requests
from ...events.errors import Refused
from ...events.manifests import AnyManifest, Queue, identity
from ...events.stored import stored_indexes
from ...events.subjects import AGENT
from ...events.times import format_duration
from ...projections.cluster.config import Config
from ...projections.cluster.fold import reconfigure
from ...projections.cluster.state import Cluster
from ...services.foresight.rehearsal import AS_ADMIN, ask
from ...services.policy.draft import Draft
from ...services.queues.caller import Caller, Unchanged
from ...services.queues.config_checks import check_quota, check_tree
from ...services.queues.configure import apply
from ...services.queues.priorities import Priority
from ...services.queues.submit import check_queue


def is_input(fact: facts.Fact) -> bool:
    """Starts and finishes are not: they follow from admissions."""
    if fact.asker and fact.asker.who.startswith(f"{AGENT}/"):
        return False
    match fact:
        case facts.Queued() | facts.NodeReport() | facts.NodeLost():
            return True
        case facts.ConfigApplied() | facts.ConfigDeleted():
            return True
        case facts.Updated() | facts.Ended():
            return bool(fact.asker)
        case facts.Stopping():
            return bool(fact.asker) and fact.cause in ("Cancelled", "Requeued")
        case facts.Admitted() | facts.Started() | facts.Released() | facts.Requeued():
            return False
        case facts.Reserved() | facts.Unreserved() | facts.Preempted():
            return False
        case facts.Allotted() | facts.Checked() | facts.Unallotted():
            return False
        case (
            facts.Rejected()
            | facts.Ignored()
            | facts.Restored()
            | facts.Signed()
            | facts.BudgetMarked()
        ):
            return False
        case _:
            assert_never(fact)


class Amendment(NamedTuple):
    """What a file changes in the cluster's latest config, and the config that then results."""

    changed: list[AnyManifest]
    result: Config

    @staticmethod
    def of(state: Cluster, manifests: Sequence[AnyManifest]) -> "Amendment":
        """Raises what `apply` would be refused with."""
        try:
            fact = apply(state, AS_ADMIN, requests.Apply.model_construct(manifests=[*manifests]))
        except Unchanged:
            return Amendment([], state.config)
        return Amendment(fact.manifests, state.config.applied(fact.manifests))

    def over(self, config: Config) -> Config:
        """Where the config of the time cannot bear the change, the latest takes its place."""
        if not self.changed:
            return config
        merged = {**config.manifests, **{identity(m): m for m in self.changed}}
        try:
            check_tree({m.name: m for m in merged.values() if isinstance(m, Queue)})
            amended = config.applied(self.changed)
            check_quota(amended)
        except Refused:
            kept = {key: m for key, m in self.result.manifests.items() if key[0] != "Node"}
            nodes = {key: m for key, m in merged.items() if key[0] == "Node"}
            return Config(kept | nodes, self.result.last_parents)
        return amended


class Inputs:
    """Workloads keep their ids, so a name that is still in use this time is no obstacle."""

    def __init__(self, state: Cluster, amend: Callable[[Config], Config]) -> None:
        self.refused: list[tuple[str, str]] = []
        """Each workload that could not have been submitted, and why."""
        self._amend = amend
        self._config_then = state.config
        reconfigure(state, amend(state.config), state.time_ms)

    def put(self, draft: Draft, inputs: Sequence[facts.Fact]) -> None:
        for fact in inputs:
            match fact:
                case facts.Queued():
                    self._submit(draft, fact)
                case facts.ConfigApplied():
                    self._configure(draft, fact, self._config_then.applied(fact.manifests))
                case facts.ConfigDeleted():
                    self._configure(draft, fact, self._config_then.deleted(fact.manifests))
                case facts.WorkloadFact():
                    ask(draft, _asker(fact), _request(fact))
                case _:
                    draft.add(fact)

    def _configure(self, draft: Draft, fact: facts.Fact, config: Config) -> None:
        self._config_then = config
        draft.facts.append(fact)  # for observers
        reconfigure(draft.state, self._amend(config), draft.now_ms)

    def _submit(self, draft: Draft, fact: facts.Queued) -> None:
        state, namespace, caller = draft.state, fact.subject.partition("/")[0], _asker(fact)
        if caller.principal != fact.owner:
            caller = Caller(namespace, fact.owner)
        count = len(stored_indexes(fact.indexes)) if fact.indexes else 1
        try:
            check_queue(state, caller, namespace, fact.queue, count, fact.time_limit_ms)
            priority = Priority(fact.priority, fact.beyond_cap or caller.is_admin)
            priority.exceeds([state.config.resolve(namespace, fact.queue)])
        except Refused as refusal:
            self.refused.append((fact.subject, refusal.message))
            return
        if gone := [each.name for each in fact.after if state.by_id(each.id) is None]:
            self.refused.append((fact.subject, f"it comes after {gone[0]}, which was refused"))
        else:
            draft.add(fact)


def _asker(fact: facts.Fact) -> Caller:
    return Caller(*fact.asker.who.split("/")) if fact.asker else AS_ADMIN


def _request(fact: facts.WorkloadFact) -> requests.Ask:
    target = {"name": fact.subject, "id": fact.id}
    if isinstance(fact, facts.Updated):
        limit = fact.time_limit_ms and format_duration(fact.time_limit_ms)
        changes = {"queue": fact.queue, "priority": fact.priority, "held": fact.held}
        return requests.Update.parse(target | changes | {"timeLimit": limit, "counts": fact.counts})
    if isinstance(fact, facts.Stopping) and fact.cause == "Requeued":
        return requests.Requeue.parse(target)
    return requests.Cancel.parse(target)
