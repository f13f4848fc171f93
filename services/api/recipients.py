"""The `recipients` query, which api passes on to the notifier."""

from ...events.bus.connection import Bus
from ...events.bus.notifier import ask_notifier
from ...events.queries import PageWriter, RecipientsQuery, Who
from .view import View


async def answer_recipients(bus: Bus, view: View, who: Who, query: RecipientsQuery) -> bytes:
    owner = query.owner if query.owner and who.sees_all else who.principal
    obstacles = await ask_notifier(bus, RecipientsQuery(owner=owner, to=query.to))
    return PageWriter(view.state.position).fill(enumerate({"message": each} for each in obstacles))
