"""Good requests and heartbeats, each with a part or two replaced by something odd.

The bench checks the invariants, that each commit reads back as written, and that all comes to rest.
"""

import json
import os
from contextlib import suppress
from copy import deepcopy
from random import Random

import pytest

from rota.events.errors import Invalid
from rota.events.heartbeats import read_heartbeat
from rota.services.queues.inbox import Inbox
from tests.services.queues.bench import ADA, ADMIN, Bench, queue
from tests.statuses import status_documents

SEEDS = int(os.environ.get("FUZZ_SEEDS", "12"))
# fmt: off
ODD = [
    None, True, False, 0, 1, 2, -1, 0.5, 1e-9, 5e-324, 1e18, 2**31, 10**18, 10**30, [], {}, [[]],
    "", "a", "b", "root", "pool", "1_0", "a.0", "\0", "ü\n", "x" * 253, "0", "1n", "1e18", "0-3",
    "0%", "100%", "0w", f"{'9' * 19}.{'9' * 18}w", "1ms", "36500d", "never", "evicting", "held",
    "fifo", "StrictFIFO", "FairUsers", {"cpu": 0}, {"gpu": "1w"}, {"memory": "1e18"},
]
HEARTBEAT = {"flavor": "t4", "resources": {"cpu": 4, "gpu": 2}, "labels": {"rack": "a"},
             "failedGpus": [], "address": "here", "pods": [1]}
MANIFESTS = [
    queue("root", order="fair", halfLife="1h"),
    queue("a", guarantee="50%", max="90%", weight=2, strategy="BestEffortFIFO", reserveAfter="1s",
          perUser={"max": "200%", "minShare": "25%", "maxRunning": 3}, minRuntime="0s",
          preemption={"withinQueue": "lower", "whileBorrowing": 1, "after": "0s"}),
    queue("b", parent="root", guarantee={"cpu": 2}, lendingLimit={"cpu": 1}, state="open",
          flavors=["t4", {"name": "pool", "guarantee": {"cpu": 2}}], timeLimit={"max": "1h"}),
    {"kind": "Flavor", "name": "pool", "placement": "external", "labels": {"rack": "a"}},
    {"kind": "LocalQueue", "name": "a", "queue": "b", "state": "open"},
    {"kind": "Node", "name": "n", "state": "open", "resources": {"gpu": 1}, "flavor": "t4"},
    {"kind": "Settings", "gracePeriod": "1s", "preemptionRate": {"limit": "50%", "per": "1s"}},
]
WORKLOAD_REQUESTS = [
    ("submit", {"queue": "a", "priority": 1, "count": 2, "retries": 1, "timeLimit": "1m",
                "resources": {"cpu": 1, "gpu": 0.5}, "together": "rack", "env": {"A": "b"}}),
    ("submit", {"queue": "b", "array": {"indexes": "0-2", "maxRunning": 2}, "requeue": False}),
    ("submit", {"queue": "default", "after": [{"name": "a", "state": "ended"}], "held": False}),
    ("submit", {"podSets": [{"name": "main", "count": 4, "minCount": 1, "elastic": True},
                            {"name": "b", "count": 1, "minCount": 0, "maxPerNode": 1}]}),
    ("update", {"queue": "a", "priority": 2, "timeLimit": "1s", "held": False}),
    ("update", {"counts": {"main": 2}}),
    ("requeue", {"attempt": 1}),
    ("cancel", {}),
    ("start", {}),
    ("finish", {"exitCode": 0, "lost": False, "message": "bye"}),
    ("finish", {"pods": [1, 2, 5], "exitCode": 1}),
]
# fmt: on


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mangled(random, good):
    data = deepcopy(good)
    for _ in range(random.choice([0, 1, 1, 2])):
        holder, key = random.choice(list(slots(data)))
        holder[key] = deepcopy(random.choice(ODD))
    return data


def any_request(random):
    if random.random() < 0.3:
        verb = random.choice(["apply"] * 5 + ["delete"])
        return f"config.{verb}", mangled(random, {"manifests": [random.choice(MANIFESTS)]})
    verb, data = random.choice(WORKLOAD_REQUESTS)
    return f"workload.{verb}", mangled(random, {"name": random.choice("abcd"), **data})


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_request_is_answered_and_no_queue_gets_stuck(seed):
    random, bench = Random(seed), Bench(*MANIFESTS[:4])
    bench.hear("n", **HEARTBEAT)
    for _ in range(30):
        with suppress(Invalid):
            heartbeat = read_heartbeat(json.dumps({"data": mangled(random, HEARTBEAT)}).encode())
            bench.run("queues", Inbox(heartbeats={random.choice("nm"): heartbeat}))
        asks = [any_request(random) for _ in range(8)]
        assert len(bench.send(random.choice([ADMIN, ADMIN, ADA]), asks)) == len(asks)
        bench.wait(random.choice(["1ms", "10s", "1h"]))
        json.dumps(status_documents(bench.state))

    bench.hear("fresh", flavor="fresh", resources={"fresh": 1})
    bench.apply(queue("root"), queue("fresh"))
    bench.submit("fresh", queue="fresh", resources={"fresh": 1})
    assert bench.status("fresh") == "Running"
