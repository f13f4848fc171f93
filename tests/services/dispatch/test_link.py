"""A dispatcher's line to one cluster."""

import asyncio

from rota.events.errors import Unreachable
from rota.services.dispatch.link import Link
from tests.services.dispatch.test_service import stop


class Brittle(Link):
    """One of its tasks fails after each first read, as when the cluster goes away."""

    breaks = 0

    async def begin(self, client, position):
        return []

    def concerns(self, fact):
        return False

    def take(self, read, began_s):
        self._tasks.create_task(self._break())
        return set()

    async def _break(self):
        self.breaks += 1
        raise Unreachable("gone")


async def test_a_step_may_be_sent_at_any_moment_of_a_break(cluster):
    link, sent = Brittle("east", cluster, 1), []

    async def step(client):
        sent.append(link.breaks)

    running = asyncio.create_task(link.run())
    try:
        async with asyncio.timeout(60):
            while link.breaks < 2 or link.client:
                link.send(step)
                await asyncio.sleep(0)
        assert {0, 1} <= set(sent) and not running.done()
    finally:
        await stop(running)


async def test_it_stops_when_told_to_in_the_middle_of_a_break(cluster):
    link = Brittle("east", cluster, 1)
    running = asyncio.create_task(link.run())
    while not link.breaks:
        await asyncio.sleep(0)
    running.cancel()
    while not running.done() and link.breaks < 2:
        await asyncio.sleep(0.01)
    assert running.cancelled()
