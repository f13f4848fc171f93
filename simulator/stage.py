"""What a scenario or a trace is played on: a virtual cluster, or a live one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from math import inf
from typing import Any

from ..events.commits import Commit
from ..events.heartbeats import Heartbeat
from ..projections.cluster.state import Cluster
from ..services.foresight.lookahead import Lookahead
from .invariants import Violation
from .stand_ins import Errand, StandIns

Observer = Callable[[Cluster, Commit], None]
PRINCIPAL = "simulator"
COMMITS_TO_SETTLE = 20_000


class Stage(ABC):
    """All requests come from one admin, who submits for the workloads' owners."""

    state: Cluster

    def __init__(self, stand_ins: StandIns | None = None) -> None:
        self.stand_ins = stand_ins or StandIns()
        self.observers: list[Observer] = [self.stand_ins.observe]
        """Each sees every commit, just after the fold."""
        self._request_ids = count(1)

    def events(self, errands: Iterable[Errand]) -> list[dict[str, Any]]:
        return [self.stand_ins.announce(errand, str(next(self._request_ids))) for errand in errands]

    @property
    @abstractmethod
    def now_ms(self) -> int: ...

    @abstractmethod
    async def send(self, events: Sequence[dict[str, Any]]) -> None:
        """One message."""

    @abstractmethod
    async def join(self, nodes: Mapping[str, Heartbeat]) -> None:
        """These nodes join, change or come back, together."""

    @abstractmethod
    async def lose(self, nodes: Iterable[str]) -> None: ...

    @abstractmethod
    async def settle(self) -> None:
        """Until nothing more happens without time or input."""

    @abstractmethod
    async def wait_until(self, time_ms: int) -> None: ...

    @abstractmethod
    async def run_out(self) -> None:
        """Until nothing runs and nothing more will start, however long that takes."""

    def more_will_start(self) -> bool:
        """On an idle cluster, work may yet wait for a budget's renewal or a window's end."""
        with self.state.trial():
            return Lookahead(self.state, self.now_ms, inf).admits_anything()

    @abstractmethod
    async def restart(self, down_ms: int) -> None:
        """Every service is dead for a while, and then rebuilds its state from the log."""


def restless() -> Violation:
    return Violation(f"with no new input, decisions go on after {COMMITS_TO_SETTLE} commits")
