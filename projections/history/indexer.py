"""Turns each commit into rows. A fact costs one small row; its topics are kept by the commit."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import assert_never

from pydantic_core import to_json

from ...events import facts
from ...events.commits import Commit, Record
from ...events.stored import stored_indexes
from ...events.used import Used, combined
from ..cluster.state import Cluster
from ..cluster.workloads import Pod
from .audience import audience, checks_told
from .database import Row

_PASSED_OVER = facts.Updated | facts.Requeued | facts.Unreserved | facts.Checked | facts.Unallotted
Tables = defaultdict[str, list[Row]]

_NAMING_PODS = (facts.Started, facts.Stopping, facts.Preempted)


def topic(kind: str, name: str) -> str:
    """`kind` is namespace, user, queue, node or type."""
    return f"{kind}:{name}"


@dataclass(slots=True)
class _Released:
    pods: int = 0
    used: Used | None = None

    def use(self) -> Row:
        if not (used := self.used):
            return None, None, None
        return used["cpuSeconds"], used.get("gpuSeconds"), used["peakMemory"]


class Indexer:
    """Give it each commit just after the state has folded it."""

    def __init__(self, state: Cluster) -> None:
        self._state = state
        # The state lets go of a pod before its release gets here.
        self._pods = {id: pod for id, pod in state.pods.items() if not pod.allotted}
        self._config = state.config
        self._topics_of = lru_cache(maxsize=16_384)(self._work_out_topics)

    def index(self, record: Record, commit: Commit, tables: Tables) -> None:
        if self._config is not self._state.config:
            self._config = self._state.config
            self._topics_of.cache_clear()
        position = commit.position
        topics: dict[str, list[int]] = defaultdict(list)
        released: dict[Row, _Released] = defaultdict(_Released)
        mentions = tables["mentions"]
        for number, fact in enumerate(commit.facts):
            if isinstance(fact, facts.WorkloadFact):
                mentions.append((fact.id, position, number))
                owner, queue = self._owner_and_queue(fact.id)
                for check in checks_told(fact):
                    topics[topic("namespace", check)].append(number)
                for place in self._follow(fact, position, tables, released):
                    if place.node:
                        numbers = topics[topic("node", place.node)]
                        if number not in numbers[-1:]:
                            numbers.append(number)
            else:
                owner = queue = None
                if id := self._state.names.get(fact.subject):  # a request that came to nothing
                    mentions.append((id, position, number))
                for name in _other_topics(fact):
                    topics[name].append(number)
            asker = fact.asker and fact.asker.who
            for name in self._topics_of(fact.type, audience(fact), owner, asker, queue):
                topics[name].append(number)

        tables["commits"].append((position, commit.time_ms, to_json(topics).decode()))
        body = zlib.compress(record.body, level=1)
        tables["records"].append((position, record.writer, to_json(record.headers), body))
        for (*holding, account), each in released.items():
            row = (position, each.pods, *holding, commit.time_ms, *each.use(), account)
            tables["holdings"].append(row)

    def live_holdings(self) -> list[Row]:
        return list(map(self._holding, self._pods.values()))

    def _holding(self, pod: Pod) -> Row:
        workload = self._state.workloads.get(pod.workload_id)
        whose = workload.spec if workload else self._state.ended.get(pod.workload_id)
        owner, account = (whose.owner, whose.account) if whose else ("", None)
        resources = _as_text(tuple(pod.place.resources.items()))
        return pod.subject.partition("/")[0], owner, pod.queue, resources, pod.admitted_ms, account

    def _owner_and_queue(self, id: int) -> tuple[str | None, str | None]:
        state = self._state
        if workload := state.workloads.get(id):
            if workload.leaf:
                return workload.spec.owner, workload.leaf
            local = state.config.local_queue(workload.namespace, workload.queue)
            return workload.spec.owner, local.queue if local else workload.queue
        if ended := state.ended.get(id):
            return ended.owner, ended.queue
        if array := state.arrays.get(id):
            ids = range(id + 1, id + array.size + 1)
            member = next((member for member in ids if member in state.workloads), ids[0])
            return array.spec.owner, self._owner_and_queue(member)[1]
        return None, None

    def _follow(
        self,
        fact: facts.OfAWorkload,
        position: int,
        tables: Tables,
        released: dict[Row, _Released],
    ) -> Sequence[facts.Placement]:
        """Note what begins or ends with this fact, and give the places that it touches."""
        state, pods = self._state, self._pods
        if isinstance(fact, facts.Queued):
            tables["workloads"] += _new_workloads(fact, position)
        elif isinstance(fact, facts.Admitted):
            for place in fact.pods:
                if pod := state.pods.get(place.id):
                    pods[pod.id] = pod
            return fact.pods
        elif isinstance(fact, facts.Released):
            places: list[facts.Placement] = []
            for id in fact.pods:
                if id not in state.pods and (pod := pods.pop(id, None)):
                    group = released[self._holding(pod)]
                    group.pods += 1
                    if fact.used and not places:  # it is that of all the fact's pods
                        group.used = combined(group.used, fact.used)
                    places.append(pod.place)
            return places
        elif isinstance(fact, facts.Ended):
            if ended := state.ended.get(fact.id):
                tables["endings"].append((fact.id, position, to_json(tuple(ended)).decode()))
        elif isinstance(fact, _NAMING_PODS):
            return [pods[id].place for id in fact.pods if id in pods]
        elif isinstance(fact, facts.Reserved | facts.Allotted):
            return fact.pods
        elif not isinstance(fact, _PASSED_OVER):
            assert_never(fact)
        return ()

    def _work_out_topics(
        self,
        type: str,
        namespace: str | None,
        owner: str | None,
        asker: str | None,
        leaf: str | None,
    ) -> tuple[str, ...]:
        named = [("type", type), ("namespace", namespace), ("user", owner), ("queue", leaf)]
        if asker:
            named.append(("user", asker.partition("/")[2]))
        if leaf and (queue := self._config.queues.get(leaf)):
            named += [("queue", above.name) for above in queue.path]
        return tuple({topic(kind, name) for kind, name in named if name})


def _other_topics(fact: facts.OfTheCluster | facts.Refusal) -> Iterator[str]:
    if isinstance(fact, facts.NodeReport | facts.NodeLost):
        yield topic("node", fact.name)
    elif isinstance(fact, facts.ConfigApplied | facts.ConfigDeleted):
        for manifest in fact.manifests:
            if manifest.kind == "Node":
                yield topic("node", manifest.name)
            elif manifest.kind == "Queue":
                yield topic("queue", manifest.name)
    elif isinstance(fact, facts.BudgetMarked):
        yield topic("queue", fact.queue)
    elif not isinstance(fact, facts.OfTheLog | facts.Refusal):
        assert_never(fact)


def _new_workloads(fact: facts.Queued, position: int) -> list[Row]:
    indexes = [] if fact.indexes is None else stored_indexes(fact.indexes)
    rows: list[Row] = [(fact.id, position, fact.subject, fact.id + len(indexes), None)]
    for id, index in enumerate(indexes, fact.id + 1):
        rows.append((id, position, f"{fact.subject}.{index}", id, fact.id))
    return rows


@lru_cache(maxsize=4096)
def _as_text(resources: tuple[tuple[str, int], ...]) -> str:
    return to_json(dict(resources)).decode()
