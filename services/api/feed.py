"""Relays each commit to the feeds of those who may see its facts."""

from collections import defaultdict

from ...events.bus.connection import Bus
from ...events.bus.feed import publish_feed
from ...events.commits import Commit, Record
from ...events.subjects import ADMIN, AUDITOR
from ...projections.history.audience import Body, audience, checks_told


class Relay:
    """`previous` has each feed's last position. It follows from the log, so instances agree."""

    def __init__(self, bus: Bus, previous: dict[str, int]) -> None:
        self._bus = bus
        self._previous = previous
        self._withheld: dict[str, tuple[int, int, bytes]] | None = {}

    async def relay(self, record: Record, commit: Commit) -> None:
        for namespace, body in _shares(record, commit).items():
            message = (commit.position, self._previous.get(namespace, 0), body)
            self._previous[namespace] = commit.position
            if self._withheld is None:
                await publish_feed(self._bus, namespace, *message)
            else:
                self._withheld[namespace] = message

    async def open(self) -> None:
        """End the replay. Each feed gets its last message, which shows a reader what it missed."""
        withheld, self._withheld = self._withheld or {}, None
        for namespace, message in withheld.items():
            await publish_feed(self._bus, namespace, *message)


def _shares(record: Record, commit: Commit) -> dict[str, bytes]:
    numbers: dict[str | None, list[int]] = defaultdict(list)
    for number, fact in enumerate(commit.facts):
        numbers[audience(fact)].append(number)
        for check in checks_told(fact):
            numbers[check].append(number)
    if len(numbers) > 1:
        body = Body(record.body)
        shares = {namespace: body.pick(some) for namespace, some in numbers.items() if namespace}
    else:
        shares = {namespace: record.body for namespace in numbers if namespace}
    return shares | dict.fromkeys((ADMIN, AUDITOR) if commit.facts else (), record.body)
