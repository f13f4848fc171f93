"""A seeded log in which much happens, what was live along the way, and an api to serve it."""

import asyncio
import json
import random
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache

from rota.events.bus.connection import open_bus
from rota.events.bus.log import Log
from rota.events.bus.restore import restore
from rota.events.bus.streams import ensure_streams
from rota.events.exports import ExportWriter
from rota.events.heartbeats import Heartbeat
from rota.services.api import service
from rota.simulator.stand_ins import Behaviour, Errand
from rota.simulator.virtual import VirtualCluster
from tests.statuses import status_documents

NODES = {f"n{n}": Heartbeat.parse({"resources": {"cpu": 4, "memory": "8Gi"}}) for n in range(3)}
CONFIG = [
    {"kind": "Queue", "name": "lab", "guarantee": "60%"},
    {"kind": "Queue", "name": "vision", "parent": "lab", "guarantee": "50%"},
    {"kind": "Queue", "name": "speech", "parent": "lab", "guarantee": "50%"},
    {"kind": "Queue", "name": "ops", "guarantee": "40%"},
    {"kind": "LocalQueue", "namespace": "earth", "name": "main", "queue": "vision"},
    {"kind": "LocalQueue", "namespace": "mars", "name": "main", "queue": "ops"},
]


@dataclass
class BusyLog:
    records: list
    live: dict  # by position: the status documents then, by query

    @property
    def facts(self):
        """Every CloudEvent, with its position."""
        return [(r.position, event) for r in self.records for event in json.loads(r.body)]


@cache
def busy_log():
    draw, cluster, live = random.Random(5), VirtualCluster(), {}

    def remember(state, commit):
        if draw.random() < 0.12:
            live[commit.position] = status(state)

    cluster.observers.append(remember)
    cluster.hear(NODES)
    cluster.ask(Errand("config.apply", {"manifests": CONFIG}))
    for step in range(120):
        cluster.advance_to(cluster.now_ms + draw.randint(1, 6_000))
        if step == 50:
            cluster.silence(["n1"])
        if step == 90:
            cluster.hear(NODES)
            changed = {"kind": "Queue", "name": "ops", "guarantee": "30%", "max": {"cpu": 9}}
            cluster.ask(Errand("config.apply", {"manifests": [changed]}))
        cluster.ask(*(_errand(draw) for _ in range(draw.randint(1, 3))))
    live[cluster.state.position] = status(cluster.state)
    log = BusyLog(cluster.log, live)
    kinds = Counter(event["type"].rpartition(".")[2] for _, event in log.facts)
    assert all(kinds[kind] for kind in ("preempted", "requeued", "lost", "updated", "rejected"))
    return log


def _errand(draw):
    namespace, name = draw.choice(["earth", "mars"]), f"job{draw.randrange(30)}"
    if draw.random() < 0.3:
        verb, more = draw.choice([("cancel", {}), ("requeue", {}), ("update", {"priority": 3})])
        return Errand(f"workload.{verb}", {"name": f"{namespace}/{name}", **more})
    workload = {
        "namespace": namespace,
        "name": name,
        "owner": draw.choice(["ada", "bo"]),
        "queue": draw.choice(["main", "speech", "ops"]),
        "labels": {"tier": draw.choice(["dev", "prod"])},
        "count": draw.randint(1, 2),
        "resources": {"cpu": draw.choice(["500m", 1, 2]), "memory": "1Gi"},
    }
    if draw.random() < 0.1:
        workload["array"] = {"indexes": "0-2"}
    if draw.random() < 0.35:
        after = draw.choice(["succeeded", "ended"])
        workload["after"] = [{"name": f"job{draw.randrange(30)}", "state": after}]
    behaviour = Behaviour(draw.randint(1_000, 40_000), int(draw.random() < 0.2), 2_000)
    return Errand("workload.submit", workload, behaviour)


def status(state):
    found = status_documents(state)
    found["workloads"] = [each for each in found["workloads"] if each["arraySize"] is None]
    found["queues"].sort(key=lambda queue: queue["name"])
    return json.loads(json.dumps(found))


def export_lines(records):
    writer = ExportWriter()
    return [*map(writer.line, records), writer.last_line()]


def write_export(path, records):
    path.write_bytes(b"".join(export_lines(records)))
    return path


@asynccontextmanager
async def bus_with(connection, records):
    """A bus whose log has these records."""
    async with open_bus(connection, name="test") as bus:
        await ensure_streams(bus)
        await extend(bus, records)
        yield bus


async def extend(bus, records):
    """`records` start at position 1. Those that the log lacks are added."""
    await restore(Log(bus), iter(records))


@asynccontextmanager
async def running_api(connection):
    async with open_bus(connection, name="api") as bus, asyncio.TaskGroup() as tasks:
        api = tasks.create_task(service.run(bus, connection.home / "history"))
        yield
        api.cancel()
