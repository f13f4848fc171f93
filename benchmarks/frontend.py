"""A frontend that runs nothing. It shares the machine with the cluster, so it is kept lean."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from rota.client.outbox import Outbox
from rota.events.bus.connection import open_bus
from rota.events.bus.feed import Feed, open_feed
from rota.events.bus.settings import Connection
from rota.events.errors import RotaError
from rota.events.requests import request_event

from .figures import WrongResult, require

Event = dict[str, Any]
NAMESPACE = "bench"
POOL = {"kind": "Flavor", "name": "pool", "placement": "external"}  # CPUs on no node


class Frontend:
    def __init__(self, outbox: Outbox, feed: Feed) -> None:
        self._outbox = outbox
        self._feed = feed
        self._ids = count(1)
        self._names = count()
        self._submitted: list[str] = []  # since the last check
        self._seen: Counter[tuple[str, str]] = Counter()

    def ask(self, verb: str, data: dict[str, Any]) -> None:
        event = request_event(f"workload.{verb}", data, str(next(self._ids)), "benchmark")
        self._outbox.put(event)

    def submit(self, **keys: Any) -> str:
        """Gives its subject."""
        name = f"w{next(self._names)}"
        self.ask("submit", {"namespace": NAMESPACE, "name": name, **keys})
        self._submitted.append(f"{NAMESPACE}/{name}")
        return self._submitted[-1]

    def finish(self, admission: Event, exit_code: int = 0) -> None:
        report = {"attempt": admission["data"]["attempt"], "exitCode": exit_code}
        self.ask("finish", {"name": admission["subject"], **report})

    async def facts(self) -> AsyncIterator[tuple[str, Event]]:
        """Each with the last word of its type. A refusal or a failed workload is wrong."""
        async for batch in self._feed:
            for event in batch["facts"]:
                kind = event["type"].rpartition(".")[2]
                if kind == "rejected" or (
                    kind == "ended" and event["data"]["phase"] != "Succeeded"
                ):
                    raise WrongResult(f"{event.get('subject')} was {kind}: {event['data']}")
                self._seen[event.get("subject", ""), kind] += 1
                yield kind, event

    async def facts_until_ended(self, workloads: int) -> AsyncIterator[tuple[str, Event]]:
        """Until that many have ended. Then it checks that each ran to its end once."""
        ended = 0
        async for kind, event in self.facts():
            yield kind, event
            ended += kind == "ended"
            if ended == workloads:
                break
        require("submitted", len(self._submitted), workloads)
        seen = self._seen
        for subject in self._submitted:
            attempts = 1 + seen[subject, "requeued"]
            found = [seen[subject, kind] for kind in ("queued", "admitted", "released", "ended")]
            require(f"the facts of {subject}", found, [1, attempts, attempts, 1])
        self._submitted.clear()
        seen.clear()


@asynccontextmanager
async def open_frontend(connection: Connection) -> AsyncIterator[Frontend]:
    def on_sent(ids: list[str], failure: RotaError | None) -> None:
        if failure:
            raise failure

    async with (
        open_bus(connection, name="benchmark") as bus,
        open_feed(bus) as feed,
        asyncio.TaskGroup() as tasks,
    ):
        outbox = Outbox(bus, on_sent)
        sending = tasks.create_task(outbox.run())
        yield Frontend(outbox, feed)
        while sending.cancel():  # on Python 3.11 a cancel is lost if it meets a reply from NATS
            await asyncio.wait([sending], timeout=0.1)
