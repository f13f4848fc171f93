"""The cluster's metrics: levels are read from the state, and events counted as commits pass."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from ....events import facts
from ....events.commits import Commit
from ....events.queries import Page
from ....events.subjects import WRITERS
from ....projections.cluster.figures import queue_figures
from ....projections.cluster.state import Cluster
from .metrics import Family, Histogram

Labels = tuple[str, ...]

_WAITS_S = (0.01, 0.1, 1, 10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 86_400, 7 * 86_400)
_LATENCIES_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Meter:
    def __init__(self, state: Cluster) -> None:
        self._state = state
        self._waits: dict[Labels, Histogram] = defaultdict(lambda: Histogram(_WAITS_S))
        self._latencies: dict[Labels, Histogram] = {(w,): Histogram(_LATENCIES_S) for w in WRITERS}
        self._evictions: Counter[Labels] = Counter()
        self._endings: Counter[Labels] = Counter({(o,): 0 for o in get_args(facts.Outcome)})

    def count(self, commit: Commit, now_ms: int) -> None:
        """Call just after the fold, and not for a commit that is only replayed."""
        state = self._state
        self._latencies[commit.writer,].record(max(0, now_ms - commit.time_ms) / 1000)
        for fact in commit.facts:
            if type(fact) is facts.Admitted:
                workload = state.workloads.get(fact.id)
                if workload and fact.attempt == 1 and workload.gang is fact.pods:
                    wait_ms = max(0, commit.time_ms - workload.submitted_ms)
                    self._waits[fact.queue,].record(wait_ms / 1000)
            elif type(fact) is facts.Preempted:
                for pod in filter(None, map(state.pods.get, fact.pods)):
                    self._evictions[pod.queue, fact.rule] += 1
            elif type(fact) is facts.Ended:
                ended = state.ended.get(fact.id)
                if ended and ended.array_size is None:
                    self._endings[fact.phase,] += 1

    def families(self, roll_call: Page | None) -> list[Family]:
        """`roll_call` answers the `services` query, unless NATS does not."""
        return [
            *self._events(),
            *_levels(self._state),
            *(_services(roll_call) if roll_call else ()),
        ]

    def _events(self) -> Iterator[Family]:
        help = "From submission to the first admission."
        yield Family("rota.workload.wait", "histogram", help, ("queue",), self._waits)
        help = "Workloads that have ended."
        yield Family("rota.workload.endings", "counter", help, ("phase",), self._endings)
        help = "Pods preempted, by the queue that lost them."
        yield Family("rota.evictions", "counter", help, ("queue", "rule"), self._evictions)
        help = "From the start of a decision until api has its commit."
        yield Family("rota.commit.latency", "histogram", help, ("writer",), self._latencies)


def _levels(state: Cluster) -> Iterator[Family]:
    queues = queue_figures(state)
    for figure in ("pending", "running"):
        counts: dict[Labels, float] = {(q.queue.name,): getattr(q, figure) for q in queues}
        help = f"Workloads {figure} in a queue and those below it."
        yield Family(f"rota.queue.{figure}", "gauge", help, ("queue",), counts)
    for figure in ("used", "guarantee", "max"):
        amounts: dict[Labels, float] = {
            (each.queue.name, share.flavor, share.resource): amount
            for each in queues
            for share in each.shares
            if (amount := getattr(share, figure)) is not None
        }
        help = f"A queue's {figure}, in cores, GPUs or bytes."
        yield Family(
            f"rota.queue.{figure}", "gauge", help, ("queue", "flavor", "resource"), amounts
        )
    nodes: Counter[Labels] = Counter({("open",): 0, ("lost",): len(state.lost_nodes)})
    nodes.update((node.state,) for node in state.nodes.values())
    yield Family("rota.nodes", "gauge", "Nodes in each state.", ("state",), nodes)


def _services(roll_call: Page) -> Iterator[Family]:
    head, present = roll_call["position"], roll_call["items"]
    instances: Counter[Labels] = Counter({(service,): 0 for service in (*WRITERS, "api")})
    lags: dict[Labels, float] = {}
    for each in present:
        key = (each["service"],)
        instances[key] += 1
        lags[key] = max(lags.get(key, 0), head - each["position"])
    yield Family("rota.log.position", "gauge", "The log's latest commit.", (), {(): head})
    help = "Instances that answer, standbys included."
    yield Family("rota.service.instances", "gauge", help, ("service",), instances)
    help = "Commits that a service's slowest instance has yet to read."
    yield Family("rota.service.lag", "gauge", help, ("service",), lags)
    yield from _notices({k: v for each in present for k, v in each.get("notices", {}).items()})


def _notices(by_receiver: dict[str, dict[str, int]]) -> Iterator[Family]:
    """As the notifier reports them, if one runs."""
    counts: dict[Labels, float] = {
        (receiver, outcome): count
        for receiver, outcomes in by_receiver.items()
        for outcome, count in outcomes.items()
    }
    waiting: dict[Labels, float] = {(each,): counts.pop((each, "waiting")) for each in by_receiver}
    if by_receiver:
        help = "Notices in the notifier's outbox."
        yield Family("rota.notices.waiting", "gauge", help, ("receiver",), waiting)
        help = "Notices that the notifier has sent, or given up."
        yield Family("rota.notices", "counter", help, ("receiver", "outcome"), counts)
