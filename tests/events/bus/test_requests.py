import asyncio

import pytest

from rota.events import limits
from rota.events.bus import requests
from rota.events.bus.connection import open_bus
from rota.events.bus.jetstream import Silence, exchange, last_sequence
from rota.events.bus.requests import publish_requests
from rota.events.bus.streams import ensure_streams
from rota.events.errors import Refused, TimedOut, Unreachable


@pytest.fixture
async def bus(connection):
    async with open_bus(connection, name="test") as bus:
        yield bus


async def test_a_message_past_the_limit_is_refused_before_it_is_sent(bus):
    with pytest.raises(Refused, match=f"the limit is {limits.MESSAGE_BYTES}"):
        await publish_requests(bus, "lab", "ann", [{"data": "x" * limits.MESSAGE_BYTES}])


async def test_a_nats_without_the_streams_is_unreachable(bus):
    with pytest.raises(Unreachable, match="have not run there under this prefix"):
        await publish_requests(bus, "lab", "ann", [{}], patience_s=0)


async def test_a_message_is_sent_again_until_it_is_stored(bus):
    sending = asyncio.create_task(publish_requests(bus, "lab", "ann", [{}]))
    await ensure_streams(bus)
    await sending
    assert await last_sequence(bus, bus.subjects.stream("REQUESTS")) == 1


async def test_a_principal_with_too_many_unread_is_refused_and_nobody_else(bus, monkeypatch):
    monkeypatch.setattr(limits, "UNREAD_MESSAGES_PER_PRINCIPAL", 2)
    await ensure_streams(bus)
    for _ in range(2):
        await publish_requests(bus, "lab", "ann", [{}])
    with pytest.raises(Refused, match="lab/ann has 2 messages") as refusal:
        await publish_requests(bus, "lab", "ann", [{}])
    assert refusal.value.reason == "Busy"
    await publish_requests(bus, "lab", "bob", [{}])


async def test_a_refusal_after_a_lost_answer_does_not_say_that_nothing_was_stored(bus, monkeypatch):
    async def lose_the_answer(*message, timeout_s):
        monkeypatch.setattr(requests, "exchange", exchange)
        await exchange(*message, timeout_s=60)
        raise Silence("lost")

    monkeypatch.setattr(limits, "UNREAD_MESSAGES_PER_PRINCIPAL", 1)
    monkeypatch.setattr(requests, "exchange", lose_the_answer)
    await ensure_streams(bus)
    with pytest.raises(TimedOut, match=r"may yet take effect.*maximum messages per subject"):
        await publish_requests(bus, "lab", "ann", [{}])
    assert await last_sequence(bus, bus.subjects.stream("REQUESTS")) == 1
