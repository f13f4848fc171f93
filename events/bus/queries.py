"""Queries over NATS request and reply: asking, and serving.

Asking does not load the models, since `rota submit` must start quickly.
"""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from nats import errors
from nats.aio.msg import Msg

from ..errors import Refused, TimedOut, Unreachable
from ..plain_json import from_json, to_json
from ..subjects import principal_name
from .cancels import cancellable
from .connection import Bus

if TYPE_CHECKING:
    from ..models import Model
    from ..queries import Document, Page, Query, Who

Answer = Callable[["Who", str, bytes], Awaitable[bytes]]
"""From who asks, what, and the query's JSON to the reply's. It does not raise."""

_TIMEOUT_S = 60.0
_FIRST_TRY_S = 5.0  # a query dies with the instance that took it, so it is soon asked again
_COSTLY_S = 0.005
_LONGEST_PAUSE_S = 0.1
_RESTART_S = 10.0  # how long no api at all may last before the cluster counts as down


class WireQuery(NamedTuple):
    """A query as it travels, which api will check."""

    what: str
    keys: dict[str, Any]

    def wire(self) -> dict[str, Any]:
        return self.keys


async def ask_raw(
    bus: Bus, what: str, query: Model | WireQuery, timeout_s: float = _TIMEOUT_S, wait_s: float = 0
) -> bytes:
    """The reply as it came. Asking twice does no harm, so it is repeated while api restarts.

    `wait_s` is how long the query lets api hold it.
    """
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout_s
    try_s, pause_s, paused_s = _FIRST_TRY_S + wait_s, 0.01, 0.0
    while (left_s := deadline - clock()) > 0:
        try:
            return await _ask_once(bus, what, query, min(try_s, left_s))
        except errors.TimeoutError:
            if not bus.nats.is_connected:
                raise Unreachable(f"cannot reach the cluster at {bus.connection.address}") from None
            try_s = timeout_s
        except Unreachable:
            if paused_s > _RESTART_S or left_s < 2 * pause_s:
                raise
            await asyncio.sleep(pause_s)
            pause_s, paused_s = min(2 * pause_s, 0.25), paused_s + pause_s
    raise TimedOut(f"api did not answer the {what} query in {timeout_s:g}s")


async def _ask_once(bus: Bus, what: str, query: Model | WireQuery, timeout_s: float) -> bytes:
    subject = bus.subjects.query(bus.connection.namespace, bus.connection.principal, what)
    body = to_json(query.wire())
    try:
        with cancellable():
            reply = await bus.nats.request(subject, body, timeout=timeout_s)
    except errors.NoRespondersError:
        raise Unreachable(f"no api service answers at {bus.connection.address}") from None
    except errors.MaxPayloadError:
        raise Refused("TooLarge", f"a query of {len(body)} bytes fits no message") from None
    except (errors.ConnectionClosedError, errors.OutboundBufferLimitError):
        raise Unreachable(f"cannot reach the cluster at {bus.connection.address}") from None
    if reply.data.startswith(b'{"error"'):
        from ..queries import raise_refusal

        raise_refusal(reply.data)
    return reply.data


async def ask(bus: Bus, what: str, query: Model | WireQuery, timeout_s: float = _TIMEOUT_S) -> Any:
    """One reply, as plain data. Raises `Refused`, `Unreachable` or `TimedOut`."""
    return from_json(await ask_raw(bus, what, query, timeout_s))


async def ask_pages(bus: Bus, query: Query | WireQuery) -> AsyncIterator[Page]:
    """Every page of the answer. None is older than the one before, whichever api gives it."""
    while True:
        page: Page = await ask(bus, query.what, query)
        yield page
        if page["next"] is None:
            return
        keys = query.wire()
        position = max(keys.get("position", 0), page["position"])
        query = WireQuery(query.what, keys | {"after": page["next"], "position": position})


async def ask_all(bus: Bus, query: Query | WireQuery) -> list[Any]:
    return [item async for page in ask_pages(bus, query) for item in page["items"]]


def troubles_of(instances: Iterable[Document]) -> list[str]:
    """What keeps the cluster from storing, each said once, from the `services` query's items."""
    return list(dict.fromkeys(each["trouble"] for each in instances if "trouble" in each))


async def serve_queries(bus: Bus, answer: Answer) -> None:
    """Answer until cancelled, each in its own task. Instances of api share the work."""
    from ..queries import Who, encode_refusal

    waiting: defaultdict[str, deque[Msg]] = defaultdict(deque)

    async def reply(message: Msg) -> None:
        namespace, token, what = message.subject.split(".")[-3:]
        body = await answer(Who(namespace, principal_name(namespace, token)), what, message.data)
        if len(body) > bus.nats.max_payload:
            body = encode_refusal(Refused("TooLarge", f"{len(body)} bytes fit no message"))
        with suppress(errors.OutboundBufferLimitError):  # in an outage; the asker asks again
            await bus.nats.publish(message.reply, body)

    async def take(message: Msg) -> None:
        asker = message.subject.rpartition(".")[0]
        if message.reply:
            if asker not in waiting:
                replies.create_task(start_in_turn(asker))
            waiting[asker].append(message)

    async def start_in_turn(asker: str) -> None:
        """Answering holds up the feed, so a principal with many queries gets half of the time."""
        while waiting[asker]:
            replies.create_task(reply(waiting[asker].popleft()))
            began_s = time.thread_time()
            await asyncio.sleep(0)
            if (took_s := time.thread_time() - began_s) > _COSTLY_S and waiting[asker]:
                await asyncio.sleep(min(took_s, _LONGEST_PAUSE_S))
        del waiting[asker]

    async with asyncio.TaskGroup() as replies:
        subject = bus.subjects.query("*", "*", "*")
        with cancellable():
            subscription = await bus.nats.subscribe(subject, queue="api", cb=take)
        try:
            await asyncio.Future()
        finally:
            with suppress(errors.Error):
                await subscription.unsubscribe()
