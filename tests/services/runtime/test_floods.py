"""One principal's flood, on a real server."""

import asyncio

from rota.events import limits
from rota.events.bus.requests import publish_requests
from rota.events.bus.tail import Tail
from rota.events.facts import Ignored, Queued, Rejected
from rota.events.requests import request_event
from rota.services.queues.live import intake, proposer
from rota.services.queues.live.rates import Rates
from tests.services.runtime.rig import submit


async def as_bob(rig, name):
    event = submit(name)
    await publish_requests(rig.bus, "lab", "bob", [event], patience_s=60)
    return await rig.answer(event["id"])


async def test_a_message_of_junk_is_refused_with_one_fact(rig):
    rig.start("queues")
    await rig.send(*[{}, 7, {"id": "x"}] * 333, submit("sound"))
    await rig.send(*[{"id": "y"}] * 5_000)
    await rig.ask("workload.submit", {"name": "last"})
    assert [type(fact) for fact in rig.facts()] == [Rejected, Queued, Rejected, Queued]
    assert "998 more in its message are no CloudEvents" in rig.facts()[0].message


async def test_each_cloud_event_with_bad_data_still_has_its_own_answer(rig):
    rig.start("queues")
    events = [submit("no/such/name") for _ in range(3)]
    await rig.send(*events)
    assert [(await rig.answer(event["id"])).reason for event in events] == ["Malformed"] * 3


async def test_a_flood_of_costly_requests_does_not_hold_up_its_own_namespace(rig, monkeypatch):
    monkeypatch.setattr(limits, "STEPS_PER_MESSAGE", 10)
    for number in range(40):
        await rig.send(submit(f"w{number}", array={"indexes": "0-9"}))
    bob = rig.spawn(as_bob(rig, "urgent"))

    async def all_are_stored():
        return await rig.unread_requests() == 41

    await rig.until(all_are_stored)
    rig.start("queues")
    await bob
    await rig.until(lambda: len(rig.facts(Queued)) == 41)
    subjects = [fact.subject for fact in rig.facts(Queued)]
    assert subjects.index("lab/urgent") < 35  # in order of arrival it would be 40
    subjects.remove("lab/urgent")
    assert subjects == [f"lab/w{number}" for number in range(40)]


def on_first_turn(monkeypatch, action):
    """While the first message is being served, so that it cannot have been read before."""
    prepare, done = proposer.QueuesProposer.prepare, []

    async def prepare_after_it(self, proposal):
        if not done:
            done.append(await action())
        await prepare(self, proposal)

    monkeypatch.setattr(proposer.QueuesProposer, "prepare", prepare_after_it)


async def test_after_a_long_turn_another_goes_first_however_much_is_unread(rig, monkeypatch):
    monkeypatch.setattr(proposer, "LONG_TURN_S", 0)
    monkeypatch.setattr(intake, "_LONGEST_LOOK_S", 60)
    next_batch = Tail.next_batch

    async def slowly(self):
        await asyncio.sleep(0.2 * self._stream.endswith("REQUESTS"))
        return await next_batch(self)

    async def flood_and_then_bob():
        for number in range(20):
            await rig.send(submit(f"w{number}"))
        await publish_requests(rig.bus, "lab", "bob", [submit("urgent")], patience_s=60)

    monkeypatch.setattr(Tail, "next_batch", slowly)
    on_first_turn(monkeypatch, flood_and_then_bob)
    await rig.send(submit("long"))
    rig.start("queues")
    await rig.until(lambda: len(rig.facts(Queued)) == 22)
    names = ["long", "urgent", *(f"w{number}" for number in range(20))]
    assert [fact.subject for fact in rig.facts(Queued)] == [f"lab/{name}" for name in names]


async def test_only_the_sender_of_a_costly_message_rests_after_it(rig, monkeypatch):
    monkeypatch.setattr(proposer, "COSTLY_STEPS", 10)
    rest, rested = Rates.rest, []

    def for_good(self, who, until_s):
        rested.append(who)
        rest(self, who, until_s + 3_600)

    monkeypatch.setattr(Rates, "rest", for_good)
    rig.start("queues")
    await rig.ask("workload.submit", {"name": "small", "array": {"indexes": "1-9"}})
    await rig.ask("workload.submit", {"name": "large", "array": {"indexes": "0-9"}})
    await rig.send(submit("later"))
    await as_bob(rig, "urgent")
    assert rested == ["lab/ann"]
    assert [fact.subject for fact in rig.facts()] == ["lab/small", "lab/large", "lab/urgent"]


async def test_a_principal_past_its_rate_waits_and_loses_nothing(rig, monkeypatch):
    monkeypatch.setattr(limits, "VAIN_REQUESTS_PER_S", 0.001)
    first = rig.start("queues")
    await rig.ask("workload.cancel", {"name": "none"})
    await rig.send(patient := submit("patient"))
    await as_bob(rig, "urgent")

    async def only_its_own_is_kept():
        return await rig.unread_requests() == 1

    await rig.until(only_its_own_is_kept)
    assert [fact.subject for fact in rig.facts(Queued)] == ["lab/urgent"]
    await rig.stop(first)
    rig.start("queues")
    assert isinstance(await rig.answer(patient["id"]), Queued)


async def test_it_is_served_again_when_its_rest_is_over(rig, monkeypatch):
    monkeypatch.setattr(limits, "RATE_BURST_S", 0)
    rig.start("queues")
    await rig.send(*(request_event("workload.cancel", {"name": "a"}, "1", "t") for _ in range(40)))
    await rig.until(lambda: rig.facts(Ignored))
    assert isinstance(await rig.ask("workload.submit", {"name": "later"}), Queued)


async def test_heavy_honest_use_never_rests_and_a_stream_of_refusals_does(rig):
    rig.start("queues")
    queued = await rig.ask("workload.submit", {"name": "a"})
    rejected = await rig.ask("workload.submit", {"name": "a"})
    rates = Rates()
    for now_s in range(0, 200, 10):  # 9,000 requests a second are 3,000 lifecycles
        rates.charge([queued] * 90_000 + [rejected] * 1_000, now_s)
        assert not rates.resting(now_s)
    rates.charge([rejected] * 21_000, 1_000)
    assert rates.resting(1_000) == {"lab/ann": 1_005}


async def test_a_flood_is_not_read_whole_and_plain_reading_returns_after_it(rig, monkeypatch):
    monkeypatch.setattr(intake, "KEPT_BYTES", 300_000)
    fetched, fetch_body = [], intake.Intake._fetch_body

    async def counting(self, message):
        fetched.append(message.sequence)
        await fetch_body(self, message)

    monkeypatch.setattr(intake.Intake, "_fetch_body", counting)
    for number in range(30):
        await rig.send(submit(f"w{number}", command=["x" * 1_000] * 100))
    rig.start("queues")
    # It is calm only once a message comes after the queue manager has heard its own last answer.
    for sequence in range(31, 100):
        await rig.ask("workload.submit", {"name": f"w{sequence - 1}"})
        if sequence not in fetched:
            break
        await asyncio.sleep(0.05)
    assert [fact.subject for fact in rig.facts()] == [f"lab/w{n}" for n in range(sequence)]
    assert 30 in fetched and sequence not in fetched
