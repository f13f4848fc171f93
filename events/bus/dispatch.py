"""How the instances of api share a dispatcher's leases, and how they reach it for output."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats import errors
from nats.aio.msg import Msg
from pydantic_core import from_json, to_json

from ..dispatch import LeaseQuery
from ..errors import Refused, RotaError
from ..output import Chunk, LogsQuery
from ..queries import encode_refusal, raise_refusal
from .cancels import cancellable
from .connection import Bus

_ANSWER_S = 12  # the worker's api waits 10 for its agent


async def share_lease(bus: Bus, lease: LeaseQuery) -> None:
    with cancellable():
        await bus.nats.publish(bus.subjects.lease, to_json(lease.wire()))


async def hear_leases(bus: Bus, take: Callable[[LeaseQuery], Awaitable[None]]) -> None:
    """Each that any instance shares, this one included, from now on."""

    async def receive(message: Msg) -> None:
        await take(LeaseQuery.parse(from_json(message.data)))

    with cancellable():
        await bus.nats.subscribe(bus.subjects.lease, cb=receive)


async def ask_dispatcher(bus: Bus, principal: str, query: LogsQuery) -> bytes:
    """The JSON of a `Chunk`."""
    try:
        with cancellable():
            body = to_json(query.wire())
            reply = await bus.nats.request(bus.subjects.dispatcher(principal), body, _ANSWER_S)
    except (errors.NoRespondersError, TimeoutError):
        message = "the output is on another cluster, and its dispatcher does not answer"
        raise Refused("NodeDown", message) from None
    raise_refusal(reply.data)
    return reply.data


async def answer_api(bus: Bus, read: Callable[[LogsQuery], Awaitable[Chunk | None]]) -> None:
    """The dispatcher's end of that, until cancelled. None is silence, for another to answer."""

    async def reply(message: Msg) -> None:
        try:
            if not (chunk := await read(LogsQuery.parse(from_json(message.data)))):
                return
            body = to_json(chunk.wire())
        except Refused as refusal:
            body = encode_refusal(refusal)
        except RotaError as error:
            body = encode_refusal(Refused("NodeDown", f"the output is on another cluster: {error}"))
        with suppress(errors.Error):  # api will find it unanswered
            await bus.nats.publish(message.reply, body)

    async def receive(message: Msg) -> None:
        replies.create_task(reply(message))

    async with asyncio.TaskGroup() as replies:
        with cancellable():
            await bus.nats.subscribe(bus.subjects.dispatcher(bus.connection.principal), cb=receive)
        await asyncio.Future()
