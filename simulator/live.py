"""The real services on a real nats-server, in real time, with stand-ins for the nodes."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from ..events import facts, limits
from ..events.bus.connection import Bus, open_bus
from ..events.bus.heartbeats import publish_heartbeat
from ..events.bus.requests import publish_requests
from ..events.bus.settings import Connection
from ..events.bus.streams import ensure_streams
from ..events.clock import wall_clock_ms
from ..events.commits import Commit, Record
from ..events.errors import RotaError, first_cause
from ..events.heartbeats import Heartbeat
from ..events.subjects import ADMIN, WRITERS
from ..services.queues.inbox import Inbox
from ..services.queues.nodes import is_news
from ..services.runtime.deciders import decide
from ..services.runtime.follower import Follower
from ..services.runtime.serve import serve
from .stage import COMMITS_TO_SETTLE, PRINCIPAL, Stage, restless
from .stand_ins import StandIns

SERVICES = (*WRITERS, "api")
_LONGEST_BEAT_S = 15


async def serve_in_a_process(name: str, connection: Connection) -> None:
    flags = ["--url", connection.url, "--prefix", connection.prefix, "--home", str(connection.home)]
    command = [sys.executable, "-P", "-m", "rota.cli", "serve", name, *flags]
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        _, said = await process.communicate()
        raise RotaError(f"{name} stopped: {said.decode(errors='replace')[-300:]}")
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@asynccontextmanager
async def live_cluster(
    connection: Connection, stand_ins: StandIns | None = None, *, processes: bool = False
) -> AsyncIterator["LiveCluster"]:
    """`connection` must be to a cluster of its own. Services are tasks unless `processes`."""
    async with open_bus(connection, name=PRINCIPAL) as bus:
        await ensure_streams(bus)
        try:
            async with asyncio.TaskGroup() as tasks:
                cluster = LiveCluster(bus, tasks, stand_ins, processes)
                try:
                    yield cluster
                finally:
                    cluster.close()
        except BaseExceptionGroup as group:
            raise first_cause(group) from None


class LiveCluster(Stage):
    def __init__(
        self, bus: Bus, tasks: asyncio.TaskGroup, stand_ins: StandIns | None, processes: bool
    ) -> None:
        super().__init__(stand_ins)
        self._bus, self._tasks = bus, tasks
        self._serve = serve_in_a_process if processes else serve
        self._follower = Follower(bus)
        self.state = self._follower.state
        self._nodes: dict[str, Heartbeat] = {}
        self._unanswered: set[str] = set()
        self._moved = asyncio.Event()  # replaced each time that it is set
        self._beat_now = asyncio.Event()
        self._services: dict[str, asyncio.Task[None]] = {}
        loops = (self._follower.run(self._on_commit), self._report(), self._beat())
        self._loops = [tasks.create_task(loop) for loop in loops]
        self._start(SERVICES)

    def close(self) -> None:
        for task in (*self._loops, *self._services.values()):
            task.cancel()

    @property
    def now_ms(self) -> int:
        return wall_clock_ms()

    def _start(self, names: Iterable[str]) -> None:
        for name in names:
            self._services[name] = self._tasks.create_task(self._serve(name, self._bus.connection))

    async def _stop(self, names: Iterable[str]) -> None:
        stopping = [self._services.pop(name) for name in names]
        for task in stopping:
            task.cancel()
        await asyncio.gather(*stopping, return_exceptions=True)

    async def _on_commit(self, record: Record, commit: Commit) -> None:
        for observe in self.observers:
            observe(self.state, commit)
        for fact in commit.facts:
            if fact.asker:
                self._unanswered.discard(fact.asker.request_id or "")
            if isinstance(fact, facts.ConfigApplied):
                self._beat_now.set()  # nodeTimeout may be shorter now
        self._moved.set()
        self._moved = asyncio.Event()

    async def _next_commit(self, until_ms: int | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(until_ms and (until_ms - self.now_ms) / 1000):
                await self._moved.wait()

    async def _until(self, reached: Callable[[], bool]) -> None:
        start = self.state.position
        while not reached():
            if self.state.position - start > COMMITS_TO_SETTLE:
                raise restless()
            await self._next_commit(self.now_ms + 1000)

    async def _report(self) -> None:
        while True:
            events = self.events(self.stand_ins.take_due(self.state, self.now_ms))
            self._unanswered.update(event["id"] for event in events)
            for start in range(0, len(events), limits.REQUESTS_PER_MESSAGE // 5):
                await self.send(events[start : start + limits.REQUESTS_PER_MESSAGE // 5])
            if not events:
                await self._next_commit(self.stand_ins.next_due_ms(self.state))

    async def _beat(self) -> None:
        while True:
            self._beat_now.clear()
            for name, heartbeat in list(self._nodes.items()):
                await publish_heartbeat(self._bus, name, heartbeat)
            pause_s = min(self.state.config.settings.node_timeout_ms / 5000, _LONGEST_BEAT_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s):
                    await self._beat_now.wait()

    async def send(self, events: Sequence[dict[str, Any]]) -> None:
        self._unanswered.update(event["id"] for event in events)
        await publish_requests(self._bus, ADMIN, PRINCIPAL, events)

    async def join(self, nodes: Mapping[str, Heartbeat]) -> None:
        # Heartbeats travel one by one, so nothing is decided for waiting work until all are in.
        paused = WRITERS[1:] if len(nodes) > 1 and self.state.lines.heads else ()
        await self._stop(paused)
        self._nodes |= nodes
        self.stand_ins.hear_again(set(nodes))
        self._beat_now.set()
        await self._until(lambda: not any(is_news(self.state, *node) for node in nodes.items()))
        self._start(paused)

    async def lose(self, nodes: Iterable[str]) -> None:
        for name in nodes:
            self.stand_ins.silent_nodes.add(name)
            if last := self._nodes.pop(name, None):
                await publish_heartbeat(self._bus, name, last)

    def _is_at_rest(self) -> bool:
        """The deciders are pure, so asking them here tells whether the services will act."""
        now_ms, due_ms = self.now_ms, self.stand_ins.next_due_ms(self.state)
        if self._unanswered or (due_ms is not None and due_ms <= now_ms):
            return False
        decisions = (decide(writer, self.state, now_ms, Inbox()) for writer in WRITERS)
        return not any(decision.facts or decision.must_commit for decision in decisions)

    async def settle(self) -> None:
        await self._until(self._is_at_rest)

    async def wait_until(self, time_ms: int) -> None:
        await asyncio.sleep(max(0, time_ms - self.now_ms) / 1000)

    async def run_out(self) -> None:
        while (
            self.stand_ins.next_due_ms(self.state) is not None
            or not self._is_at_rest()
            or self.more_will_start()
        ):
            await self._next_commit(self.now_ms + 1000)

    async def restart(self, down_ms: int) -> None:
        await self._stop(SERVICES)
        await asyncio.sleep(down_ms / 1000)
        self._start(SERVICES)
