"""What is known of one workload, for those who wait on it."""

import asyncio
from collections.abc import Callable

from ..events.errors import RotaError
from .facts import Fact, Outcome


class Progress:
    """Facts may be observed twice and in any order, since the feed and a query both bring them."""

    def __init__(self) -> None:
        self.outcome: Outcome | None = None
        self._admission: Fact | None = None
        self._requeued_at = 0
        self._failure: RotaError | None = None
        self._changed = asyncio.Event()

    @property
    def admission(self) -> Fact | None:
        """The one that began the attempt that runs, or once it has ended, its last attempt."""
        if self._admission and (self.outcome or self._admission.position > self._requeued_at):
            return self._admission
        return None

    def observe(self, fact: Fact) -> None:
        match fact.type:
            case "rota.workload.admitted":
                if not self._admission or _recency(fact) > _recency(self._admission):
                    self._admission = fact
            case "rota.workload.requeued" | "rota.workload.unallotted":
                self._requeued_at = max(self._requeued_at, fact.position)
            case "rota.workload.ended":
                self.outcome = Outcome.read(fact.data)
            case _:
                return
        self._changed.set()

    def fail(self, error: RotaError) -> None:
        self._failure = error
        self._changed.set()

    async def until(self, done: Callable[[], object]) -> None:
        while not done():
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()


def _recency(admission: Fact) -> tuple[int, int]:
    """Within an attempt the gang comes first; the admissions after it only add elastic pods."""
    return admission.data["attempt"], -admission.data["pods"][0]["id"]
