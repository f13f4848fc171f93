"""The `sign-in` query. Any api may get it, but only one that serves HTTP can make the link."""

from collections.abc import Callable

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from pydantic_core import from_json, to_json

from ...events.bus.connection import Bus
from ...events.errors import Refused
from ...events.queries import Document, PageWriter, Who
from ...events.sign_in import SignInQuery, check_takes_links
from .view import View

_PATIENCE_S = 4


def _subject(bus: Bus) -> str:
    return f"{bus.subjects.prefix}.service.sign-in"


async def answer_sign_in(bus: Bus, view: View, who: Who, query: SignInQuery) -> bytes:
    check_takes_links(bus.connection)
    body = to_json([who.namespace, who.principal, query.wire()])
    try:
        reply = await bus.nats.request(_subject(bus), body, timeout=_PATIENCE_S)
    except NoRespondersError:
        raise Refused("NoDashboard", "no api serves the dashboard: give one --http-port") from None
    except TimeoutError:
        raise Refused("Unavailable", "the api that serves the dashboard does not answer") from None
    return PageWriter(view.state.position).fill([(0, from_json(reply.data))])


async def offer_links(bus: Bus, link_for: Callable[[Who, SignInQuery], Document]) -> None:
    async def answer(message: Msg) -> None:
        namespace, principal, keys = from_json(message.data)
        await message.respond(to_json(link_for(Who(namespace, principal), SignInQuery.parse(keys))))

    await bus.nats.subscribe(_subject(bus), queue="dashboard", cb=answer)
