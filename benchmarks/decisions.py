"""The CPU time of one decision in a large, full cluster, with no NATS."""

import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import median

from rota.events import facts
from rota.events.commits import EMPTY_LOG_HASH, Commit, decode_commit
from rota.events.requests import RequestMessage, encode_requests, read_requests, request_event
from rota.events.subjects import ADMIN, WRITERS, Writer
from rota.projections.cluster.fold import fold
from rota.services.queues.inbox import Inbox
from rota.services.runtime.deciders import next_commit

from .figures import Figure, WrongResult, require
from .full_cluster import LARGE, LENDER, SMALL, TINY, Size, build_state
from .logs import START_MS

HOUR_MS = 3_600_000
_ROUNDS_TO_REST = 100
_IDLE_NODES = 10
_ENOUGH_MS = 2_000  # of samples, so that a slow decision does not make a long run


class Deciders:
    """The three take turns on one state. The backlog is old enough for rooms to be reserved."""

    def __init__(self, size: Size, waited_ms: int = HOUR_MS) -> None:
        self.state = build_state(size, START_MS)
        self._now_ms = START_MS + waited_ms
        self._draw = random.Random(1)
        self._inbox = Inbox()
        self._facts: list[facts.Fact] = []  # since the last request
        self._spent_ms: Counter[Writer] = Counter()
        self._rest()
        require("running at the start", len(self.state.pods), size.running)

    def finish_to_admission_ms(self) -> float:
        """A pod ends where no room is reserved, and a waiting workload takes its place."""
        reserved = {p.node for each in self.state.reservations.values() for p in each.fact.pods}
        pod = self._draw.choice(
            [pod for pod in self.state.pods.values() if pod.place.node not in reserved]
        )
        self._ask("finish", {"name": pod.subject})
        self._run("queues")
        self._run("scheduler")
        took_ms = self._spent_ms.total()
        nodes = [p.node for fact in self._seen(facts.Admitted) for p in fact.pods]
        require("the nodes of the admissions", nodes, [pod.place.node])
        self._rest()
        return took_ms

    def preemption_ms(self) -> float:
        """The lender wants half a node back. It counts the preemptor, up to the evictions."""
        self._ask("submit", {"queue": LENDER, "resources": {"cpu": 20}})
        for writer in (*WRITERS, "scheduler", "preemptor"):
            self._run(writer)
        took_ms = self._spent_ms["preemptor"]
        [claimant], victims = self._seen(facts.Queued), self._seen(facts.Preempted)
        require("the victims' claimants", [v.claimant_id for v in victims], [claimant.id] * 5)
        self._ask("finish", *({"name": victim.subject, "exitCode": 143} for victim in victims))
        self._rest()
        require("admitted", [fact.id for fact in self._seen(facts.Admitted)], [claimant.id])
        return took_ms

    def change_ms(self, manifest: dict[str, object]) -> float:
        """The config changes, and all three catch up with it."""
        self._ask("apply", {"manifests": [manifest]}, about="config")
        self._rest()
        require("changes of the config", len(self._seen(facts.ConfigApplied)), 1)
        return self._spent_ms.total()

    @contextmanager
    def idle_nodes(self) -> Iterator[None]:
        """Their taint keeps all the waiting work off."""
        names = [f"idle{n}" for n in range(_IDLE_NODES)]
        node = {"flavor": "default", "resources": SMALL, "taints": ("spare",)}
        self._happen([facts.NodeJoined(name=name, **node) for name in names])
        yield
        self._happen([facts.NodeLost(name=name) for name in names])

    def _happen(self, batch: list[facts.Fact]) -> None:
        state = self.state
        commit = Commit(state.position + 1, "queues", self._now_ms, state.position, batch)
        fold(state, replace(commit, last_request=state.last_request))
        self._rest()

    def _ask(self, verb: str, *requests: object, about: str = "workload") -> None:
        sequence = self.state.last_request + 1
        body = encode_requests(
            request_event(f"{about}.{verb}", data, f"{sequence}.{n}", "benchmark")
            for n, data in enumerate(requests)
        )
        self._inbox = Inbox([RequestMessage(sequence, ADMIN, "benchmark", read_requests(body))])
        self._now_ms += 1
        self._facts.clear()
        self._spent_ms.clear()

    def _run(self, writer: Writer) -> bool:
        """Decide and encode, as the writer does, then decode and fold, as the others do."""
        began_s = time.process_time()
        record = next_commit(writer, self.state, self._now_ms, EMPTY_LOG_HASH, self._inbox).record
        if record:
            record.position = self.state.position + 1
            commit = decode_commit(record)
            fold(self.state, commit)
            self._facts += commit.facts
        self._spent_ms[writer] += 1000 * (time.process_time() - began_s)
        return record is not None

    def _rest(self) -> None:
        for _ in range(_ROUNDS_TO_REST):
            if not sum(map(self._run, WRITERS)):
                return
        raise WrongResult("the deciders do not come to rest")

    def _seen(self, kind: type[facts.Fact]) -> list:
        return [fact for fact in self._facts if isinstance(fact, kind)]


def costs_ms(size: Size, samples: int) -> tuple[float, float]:
    """The medians of a finish to the next admission, and of a preemption."""
    deciders = Deciders(size)
    return (
        _median_of(deciders.finish_to_admission_ms, samples),
        _median_of(deciders.preemption_ms, samples // 3),
    )


def _median_of(sample: Callable[[], float], most: int) -> float:
    samples = [sample()]
    while len(samples) < most and sum(samples) < _ENOUGH_MS:
        samples.append(sample())
    return median(samples)


async def measure(quick: bool) -> AsyncIterator[Figure]:
    deciders, samples = (Deciders(TINY), 3) if quick else (Deciders(LARGE), 21)
    finish = deciders.finish_to_admission_ms
    took_ms = _median_of(finish, samples)
    yield Figure("a finish to the next admission, median", took_ms, "ms CPU", at_most=10)
    with deciders.idle_nodes():
        took_ms = _median_of(finish, samples)
    yield Figure("the same beside idle nodes that are tainted", took_ms, "ms CPU")
    took_ms = _median_of(deciders.preemption_ms, samples // 3)
    yield Figure("a preemption planned and checked, median", took_ms, "ms CPU", at_most=50)
    took_ms = max(finish() for _ in range(samples))
    note = "freed room is then often reserved, and many queues are asked to backfill"
    yield Figure("a finish to the next admission after those, worst", took_ms, "ms CPU", note=note)
    changes = {
        "node": [{"kind": "Node", "name": f"n{n}", "labels": {"rack": "a"}} for n in range(3)],
        "queue": [{"kind": "Queue", "name": f"new{n}", "parent": "d0"} for n in range(3)],
    }
    for what, manifests in changes.items():
        took_ms = median(map(deciders.change_ms, manifests))
        yield Figure(f"a change of one {what}, median", took_ms, "ms CPU")
