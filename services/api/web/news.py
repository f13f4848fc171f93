"""The question that a page always has open, so that it learns of a change or of a silence."""

import asyncio
from contextlib import suppress

from pydantic import Field
from pydantic_core import to_json

from ....events.bus.connection import Bus
from ....events.bus.log import Log
from ....events.errors import Refused
from ....events.queries import Query, Who
from ....events.subjects import AUDITOR
from ....events.values import Count
from ...runtime.follower import Follower
from ..view import View
from .access import Viewer

_QUIET_MS = 20_000  # before a wait for news is answered anyway, so that no proxy drops it
_IN_STEP_S = 3  # for api to learn where the log ends, and to read that far


class NewsQuery(Query):
    """Answered once the log has gone beyond `after`, or has been quiet for a while.

    An answer shows that api has just heard from NATS, and is not behind.
    """

    what = "news"
    after: Count = 0
    quiet_ms: Count = Field(default=_QUIET_MS, le=_QUIET_MS)


async def await_news(
    bus: Bus, follower: Follower, viewer: Viewer, view: View, who: Who, query: NewsQuery
) -> bytes:
    with suppress(TimeoutError):
        async with asyncio.timeout(query.quiet_ms / 1000):
            await follower.reach(query.after + 1)
    if not bus.nats.is_connected:
        raise Refused("Unavailable", "api is not connected to NATS")
    try:
        async with asyncio.timeout(_IN_STEP_S):
            await follower.reach(await Log(bus).head())
    except TimeoutError:
        raise Refused("Behind", "api is not keeping up with the log") from None
    you = viewer.ticket and {
        "namespace": who.namespace,
        "principal": who.principal,
        "submits": who.namespace != AUDITOR and not viewer.caller.is_check,
        "isAdmin": viewer.caller.is_admin,
        "untilMs": viewer.ticket.expires_ms,
    }
    return to_json({"position": view.state.position, "you": you})
