"""What the queue manager has heard of the nodes, and which have been silent for too long.

Silence is timed by a clock of its own. Each probe moves it on, by two steps at most, and one that
does not come back starts every node's time anew. So no outage, pause, backlog or jump of the
machine's clock counts against a node.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from ....events.bus.connection import Bus
from ....events.bus.heartbeats import Listener
from ....events.commits import Commit
from ....events.facts import ConfigApplied, NodeLost, NodeReport
from ....events.heartbeats import Heartbeat, read_heartbeat
from ....events.names import check_name
from ....projections.cluster.state import Cluster
from ..inbox import Silence
from ..nodes import is_news, is_usurper

_PROBES_PER_TIMEOUT = 20
_STEP_MS = range(20, 3_000)

log = logging.getLogger(__name__)


class NodeWatch:
    def __init__(self, bus: Bus, state: Cluster, wake: Callable[[], None]) -> None:
        self.news: dict[str, Heartbeat] = {}
        """Heartbeats that say something that the state does not."""
        self._state = state
        self._wake = wake
        self._listener = Listener(bus)
        self._listened_ms = 0
        self._listened_at = time.monotonic()
        self._silence = Silence(0)
        self._silence.heard(state.nodes, 0)
        self._stirred = asyncio.Event()
        self._complaint = ""

    @property
    def silent(self) -> list[str]:
        # A verdict does not keep: this process may have been stopped since it was reached.
        if time.monotonic() - self._listened_at > 2 * self._step_ms / 1000:
            return []
        return self._silence.overdue(self._state, self._listened_ms)[0]

    def note(self, commit: Commit) -> None:
        """Call after the fold, for a commit of this queue manager or of its rival."""
        for fact in commit.facts:
            if isinstance(fact, NodeReport):
                self._heard(fact.name)  # a lease may rest on it, whichever instance heard it
                self._stirred.set()
            elif isinstance(fact, NodeLost):
                self.news.pop(fact.name, None)  # a standby's would bring it back from the dead
            elif isinstance(fact, ConfigApplied):
                self._stirred.set()  # `nodeTimeout` may have changed
        state = self._state
        self.news = {node: said for node, said in self.news.items() if is_news(state, node, said)}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._listener.run(self._hear))
            tasks.create_task(self._keep_time())

    @property
    def _step_ms(self) -> int:
        step_ms = self._state.config.settings.node_timeout_ms // _PROBES_PER_TIMEOUT
        return min(max(step_ms, _STEP_MS.start), _STEP_MS.stop)

    async def _keep_time(self) -> None:
        while True:
            self._stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._step_ms / 1000 if self._state.nodes else None):
                    await self._stirred.wait()
            listening = await self._listener.probe()
            self._listened_ms, self._listened_at = self._clock_ms(), time.monotonic()
            if not listening:
                # Agents may have been cut off too, and get their whole time to come back.
                self._silence.listen_anew(self._listened_ms)
            if self.silent:
                self._wake()

    def _clock_ms(self) -> int:
        elapsed_ms = round((time.monotonic() - self._listened_at) * 1000)
        return self._listened_ms + min(elapsed_ms, 2 * self._step_ms)

    def _heard(self, node: str) -> None:
        self._silence.heard([node], self._clock_ms())

    def _hear(self, node: str, body: bytes, fresh: bool) -> None:
        if not fresh and node in self._state.lost_nodes:
            return  # it may be older than the loss
        try:
            check_name(node)
            heartbeat = read_heartbeat(body)
            if is_usurper(self._state, node, heartbeat):
                raise ValueError(f"it comes from {heartbeat.address}, and another holds the name")
        except ValueError as error:
            if (complaint := f"{node[:300]!r}: {error}") != self._complaint:
                log.warning("ignoring a heartbeat of %s", complaint)
                self._complaint = complaint
            return
        self._heard(node)
        if is_news(self._state, node, heartbeat):
            self.news[node] = heartbeat
            self._wake()
        else:
            self.news.pop(node, None)
