"""How api reaches an agent: to wake it, for a pod's output, and to call into a pod."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256

from nats import errors
from nats.aio.msg import Msg
from pydantic_core import from_json, to_json

from ..errors import Invalid, Refused
from ..output import Chunk, OutputQuery
from ..queries import encode_refusal, raise_refusal
from ..steps import NodeCall
from .cancels import cancellable
from .connection import Bus
from .jetstream import fetch
from .notes import describe_log

NO_COMMIT = 0  # the position of a wake for something that is not in the log

_ANSWER_S = 10
_CALL_S = 4  # less than a client waits before it asks again


async def fetch_log_identity(bus: Bus) -> str:
    """Nothing while the log is empty. Every replica gives the same, and no other log does.

    Nor does an imported copy, which may hand out again the ids of pods that its original had. A
    restored backup hands out new ones, and keeps its original's identity.
    """
    first = await fetch(bus, bus.subjects.stream("FACTS"), seq=1)
    if noted := (await describe_log(bus)).note("identity"):
        return noted
    return sha256(b"%d %b" % (first.time_ms, first.body)).hexdigest() if first else ""


async def wake_agent(bus: Bus, node: str, position: int) -> None:
    """Its pods have changed by that position. A wake that cannot go now is dropped."""
    if bus.nats.is_connected:
        with cancellable():
            await bus.nats.publish(bus.subjects.agent(node, "wake"), b"%d" % position)


async def ask_output(bus: Bus, node: str, query: OutputQuery) -> bytes:
    """The JSON of a `Chunk`."""
    try:
        subject = bus.subjects.agent(node, "logs")
        with cancellable():
            reply = await bus.nats.request(subject, to_json(query.wire()), _ANSWER_S)
    except (errors.NoRespondersError, TimeoutError):
        message = f"the output is on node {node}, whose agent does not answer"
        raise Refused("NodeDown", message) from None
    raise_refusal(reply.data)
    return reply.data


async def call_agent(bus: Bus, call: NodeCall) -> bytes:
    """The JSON of its keeper's reply."""
    node, body = call.query.node, to_json(call.wire())
    try:
        with cancellable():
            subject = bus.subjects.agent(node, "call")
            reply = await bus.nats.request(subject, body, call.query.wait_s + _CALL_S)
    except errors.MaxPayloadError:
        message = "the task's and the job's variables and script fit no message together"
        raise Refused("TooLarge", message) from None
    except (errors.NoRespondersError, TimeoutError):
        message = f"the agent of node {node} does not answer: it is down, or of an earlier release"
        raise Refused("NodeDown", message) from None
    raise_refusal(reply.data)
    return reply.data


async def listen(
    bus: Bus,
    node: str,
    on_wake: Callable[[int], None],
    read: Callable[[OutputQuery], Awaitable[Chunk]],
    call: Callable[[NodeCall], Awaitable[bytes]],
    listening: asyncio.Event,
) -> None:
    """The agent's end of these, until cancelled."""

    async def reply(message: Msg) -> None:
        try:
            if message.subject.endswith(".call"):
                body = await call(NodeCall.parse(from_json(message.data)))
            else:
                body = to_json((await read(OutputQuery.parse(from_json(message.data)))).wire())
        except Refused as refusal:
            body = encode_refusal(refusal)
        except (Invalid, ValueError) as error:
            body = encode_refusal(Refused("Malformed", str(error)))
        with suppress(errors.Error):  # api will find it unanswered
            await bus.nats.publish(message.reply, body)

    async def receive(message: Msg) -> None:
        if message.subject.endswith(".wake") and message.data.isdigit():
            on_wake(int(message.data))
        elif message.subject.endswith((".logs", ".call")) and message.reply:
            replies.create_task(reply(message))

    async with asyncio.TaskGroup() as replies:
        with cancellable():
            await bus.nats.subscribe(bus.subjects.agent(node, "*"), cb=receive)
        listening.set()
        await asyncio.Future()
