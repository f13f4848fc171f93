"""How api asks the notifier, for a user, whether a workload's notices would arrive."""

from collections.abc import Callable

from nats import errors
from nats.aio.msg import Msg
from pydantic_core import from_json, to_json

from ..queries import RecipientsQuery
from .cancels import cancellable
from .connection import Bus

_ANSWER_S = 3  # within the asker's first try
_NONE_RUNS = "no notifier runs on this cluster, so nobody is told until an admin starts one"
_SILENT = "the notifier does not answer, so notices may be late"


async def ask_notifier(bus: Bus, query: RecipientsQuery) -> list[str]:
    """What stands in the way, if anything."""
    try:
        with cancellable():
            reply = await bus.nats.request(bus.subjects.notifier, to_json(query.wire()), _ANSWER_S)
    except errors.NoRespondersError:
        return [_NONE_RUNS]
    except TimeoutError:
        return [_SILENT]
    return list(from_json(reply.data))


async def answer_api(bus: Bus, obstacles: Callable[[RecipientsQuery], list[str]]) -> None:
    """The notifier's end of that, from now on."""

    async def answer(message: Msg) -> None:
        query = RecipientsQuery.parse(from_json(message.data))
        await bus.nats.publish(message.reply, to_json(obstacles(query)))

    with cancellable():
        await bus.nats.subscribe(bus.subjects.notifier, cb=answer)
