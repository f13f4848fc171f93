"""Each running service answers a roll call, for `rota status`."""

import logging
import os
import socket
from collections.abc import Callable
from functools import cache

from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from pydantic_core import to_json

from ...events.bus.cancels import cancellable
from ...events.bus.connection import Bus
from ...events.bus.jetstream import Declined, Silence, Unanswered
from ...events.bus.store import unwritable
from ...events.clock import wall_clock_ms

_IGNORED_COMMITS = 3  # in a row; one or two may meet a pause of NATS, or an election

log = logging.getLogger(__name__)


async def answer_pings(
    bus: Bus, service: str, report: Callable[[], dict[str, object]]
) -> Subscription:
    """From now on, answer with who this is and what `report` says."""
    who = {"service": service, "host": socket.gethostname(), "pid": os.getpid()}

    async def answer(ping: Msg) -> None:
        if ping.reply:
            await bus.nats.publish(ping.reply, to_json(who | _present() | report()))

    with cancellable():
        return await bus.nats.subscribe(bus.subjects.ping, cb=answer)


def _present() -> dict[str, object]:
    return {"version": own_version(), "timeMs": wall_clock_ms()}


@cache
def own_version() -> str:
    from importlib.metadata import version  # late, since it would slow every start

    return version("rota")


def trouble_keys(trouble: str | None) -> dict[str, str]:
    return {"trouble": trouble} if trouble else {}


class Trouble:
    """Why a decider's commits do not land. An outage of NATS is not listed: all can see that."""

    def __init__(self, writer: str) -> None:
        self.text: str | None = None
        self._writer = writer
        self._said = ""
        self._ignored = 0

    def note(self, error: Declined | Unanswered) -> None:
        self._ignored = self._ignored + 1 if isinstance(error, Silence) else 0
        if isinstance(error, Declined):
            self.text = unwritable(error.description) if error.cannot_store else str(error)
        elif self._ignored >= _IGNORED_COMMITS:
            self.text = unwritable("it ignores commits; NATS 2.15 must then be restarted")
        if (cause := self.text or str(error)) != self._said:
            log.warning("%s cannot commit: %s", self._writer, cause)
            self._said = cause

    def clear(self) -> None:
        self.text, self._said, self._ignored = None, "", 0
