import asyncio
from contextlib import aclosing
from dataclasses import replace

import pytest

from rota.client import Invalid, Refused, TimedOut, Unreachable, connect, outbox, session
from rota.events import limits
from rota.events.bus.connection import open_bus
from rota.events.bus.streams import ensure_streams
from rota.services.api import feed
from rota.services.runtime.serve import serve
from tests.frontends import CLOUD, cloud_queue, eventually


@pytest.fixture
async def rota(cluster):
    async with connect(cluster) as rota:
        await rota.apply([CLOUD, cloud_queue(cpu=2)])
        yield rota


@pytest.fixture
def messages(monkeypatch):
    """The ids in each message that is published."""
    sent, publish = [], outbox.publish_requests

    async def spy(bus, namespace, principal, events):
        sent.append([event["id"] for event in events])
        await publish(bus, namespace, principal, events)

    monkeypatch.setattr(outbox, "publish_requests", spy)
    return sent


async def test_a_job_is_admitted_started_and_finished(rota):
    job = await rota.submit(name="train", resources={"cpu": 2}, time_limit="1h")
    admission = await job.admitted()
    [pod] = admission.data["pods"]
    assert (admission.subject, admission.data["timeLimit"]) == ("default/train", "1h")
    assert (pod["node"], pod["resources"]) == (None, {"cpu": "2"})
    assert await rota.start("train", pods=[pod["id"]])
    assert await rota.finish("train", exit_code=7)
    outcome = await job.wait()
    assert (outcome.phase, outcome.exit_code) == ("Failed", 7)
    assert (await job.status())["exitCode"] == 7
    assert await job.admitted() == admission


async def test_concurrent_submits_share_messages_and_keep_their_order(rota, messages):
    count = limits.REQUESTS_PER_MESSAGE + 5
    jobs = await asyncio.gather(*(rota.submit(name=f"j{n}", held=True) for n in range(count)))
    assert list(map(len, messages)) == [limits.REQUESTS_PER_MESSAGE, 5]
    assert [(job.name, job.id) for job in jobs] == [(f"j{n}", n + 1) for n in range(count)]


async def test_large_submits_are_parted_by_size_and_one_too_large_harms_no_other(rota, messages):
    sizes = [200_000, 200_000, limits.MESSAGE_BYTES, 200_000]
    answers = await rota.submit_all({"script": "#" * size, "held": True} for size in sizes)
    assert [getattr(answer, "reason", None) for answer in answers] == [None, None, "TooLarge", None]
    assert list(map(len, messages)) == [2, 1]


async def test_submits_that_take_too_many_steps_together_are_sent_again(rota, monkeypatch):
    monkeypatch.setattr(limits, "STEPS_PER_MESSAGE", 4)
    arrays = [{"name": f"a{n}", "array": {"indexes": "1-4"}, "held": True} for n in range(5)]
    assert [job.id for job in await rota.submit_all(arrays)] == [1, 6, 11, 16, 21]


async def test_a_chain_whose_answers_fit_no_commit_is_queued_in_order(rota, monkeypatch, messages):
    await rota.submit(name="j0", held=True)
    monkeypatch.setattr(limits, "COMMIT_BYTES", 8_000)
    monkeypatch.setattr(limits, "REQUESTS_PER_MESSAGE", 8)
    chain = [{"name": f"j{n + 1}", "after": [f"j{n}"] * 30} for n in range(12)]
    assert [job.id for job in await rota.submit_all(chain)] == list(range(2, 14))
    assert list(map(len, messages)) == [1, 8, 4, 4, 4]


async def test_a_request_that_is_too_large_by_itself_is_refused(rota, monkeypatch, messages):
    await rota.submit(name="a", held=True)
    monkeypatch.setattr(limits, "COMMIT_BYTES", 8_000)
    gang = {"count": 2048, "resources": dict.fromkeys("abcde", 1)}
    answers = await rota.submit_all([{"after": ["a"] * 1000}, {"held": True}, gang])
    assert [getattr(answer, "reason", None) for answer in answers] == ["TooLarge", None, "TooLarge"]
    assert list(map(len, messages)) == [1, 3, 1, 1, 1]


async def test_requests_that_were_given_up_on_are_not_sent(rota, messages):
    box = outbox.Outbox(rota.bus, lambda ids, failure: None)
    for id in "abc":
        box.put({"id": id, "data": {"after": []}})
    box.forget("a")
    box.forget("b")
    sending = asyncio.create_task(box.run())
    await asyncio.sleep(0)
    sending.cancel()
    assert messages == [["c"]]


async def test_what_cannot_be_sent_is_refused_before_anything_is(rota, cluster, messages):
    with pytest.raises(Invalid, match="surrogates"):
        await rota.submit_all([{}, {"command": ["\udcff"]}])
    async with connect(replace(cluster, role="auditor", namespace="auditor")) as auditor:
        with pytest.raises(Refused, match="only read"):
            await auditor.submit()
    assert messages == []


async def test_a_submit_whose_ack_is_lost_is_sent_again_and_queued_once(rota, monkeypatch):
    request, lost = rota.bus.nats.request, []

    async def lose_the_first_ack(subject, body, *args, **keys):
        reply = await request(subject, body, *args, **keys)
        if ".request." in subject and not lost:
            lost.append(body)
            raise TimeoutError
        return reply

    monkeypatch.setattr(rota.bus.nats, "request", lose_the_first_ack)
    job = await rota.submit(held=True)
    [repeat] = await eventually(lambda: rota.history(types=["ignored"]))
    assert repeat.data["reason"] == "Duplicate"
    assert [workload["id"] for workload in await rota.get("workloads")] == [job.id]


async def test_a_request_id_finds_its_first_job_even_after_the_name_is_taken_again(rota, cluster):
    first = await rota.submit(name="once", held=True, request_id="order-17")
    await first.cancel()
    namesake = await rota.submit(name="once", held=True)
    async with connect(cluster) as restarted:
        again = await restarted.submit(name="once", held=True, request_id="order-17")
        assert again.id == first.id != namesake.id
        assert (await again.wait()).phase == "Cancelled"
        assert not await again.cancel()
    assert (await namesake.status())["phase"] == "Pending"


async def test_a_request_id_is_spent_by_any_answer_but_malformed(rota):
    with pytest.raises(Refused, match="did you mean 'queue'"):
        await rota.submit(quue="x", request_id="typo")
    assert (await rota.submit(queue="x", request_id="typo")).id == 1
    for cause in ("takes no workloads", "queued nothing"):
        with pytest.raises(Refused, match=cause):
            await rota.submit(queue="root", request_id="root")


async def test_each_read_sees_the_write_before_it(rota):
    await rota.submit(name="job", held=True)
    for priority in range(1, 10):
        assert await rota.update("job", priority=priority)
        assert (await rota.get("workloads", "job"))[0]["priority"] == priority
    assert not await rota.update("job", priority=9)


async def test_a_gap_in_the_feed_is_filled_unseen(rota, monkeypatch):
    publish, dropped = feed.publish_feed, []

    async def drop_one(bus, namespace, position, previous, body):
        if b'"default/unheard"' in body:
            dropped.append(position)
        else:
            await publish(bus, namespace, position, previous, body)

    monkeypatch.setattr(feed, "publish_feed", drop_one)
    unheard = asyncio.create_task(rota.submit(name="unheard", held=True))
    await eventually(lambda: dropped)
    await rota.submit(name="heard", held=True)
    assert (await unheard).name == "unheard"


async def test_watch_resumes_after_a_position_and_marks_the_end_of_each_commit(rota):
    await rota.submit(name="before", held=True)
    position = await rota.head()
    await rota.submit_all({"name": name, "held": True} for name in "ab")
    async with aclosing(rota.watch(after=position)) as facts:
        seen = [await anext(facts), await anext(facts)]
        await rota.submit(name="c", held=True)
        seen.append(await anext(facts))
    assert [(fact.subject[-1], fact.last) for fact in seen] == [("a", 0), ("b", 1), ("c", 1)]
    assert position < seen[0].position == seen[1].position < seen[2].position


async def test_another_client_finds_a_job_and_the_attempt_that_runs(rota, cluster):
    job = await rota.submit(name="train")
    await job.admitted()
    await rota.requeue("train")
    await rota.finish("train", exit_code=143)
    assert (await job.admitted()).data["attempt"] == 2
    async with connect(cluster) as other:
        found = await other.job("train")
        assert (await found.admitted()).data["attempt"] == 2
        await rota.finish("train")
        assert (await found.wait()).succeeded
        with pytest.raises(Refused, match="no workload nothing"):
            await other.job("nothing")


async def test_an_array_ends_after_the_last_of_its_workloads(rota):
    array = await rota.submit(name="sweep", array={"indexes": "0-2"})
    members = await rota.jobs("sweep")
    assert [member.name for member in members] == ["sweep.0", "sweep.1", "sweep.2"]
    with pytest.raises(Invalid, match="is an array"):
        await array.admitted()
    with pytest.raises(Invalid, match="is an array"):
        await rota.job("sweep")
    assert (await rota.job(f"{array.id}_1")).name == "sweep.1"
    for member in members:
        await member.admitted()
        await rota.finish(member.name)
    assert (await array.wait()).succeeded


async def test_waiting_for_an_admission_ends_with_a_timeout_or_with_the_job(rota):
    job = await rota.submit(held=True)
    with pytest.raises(TimedOut, match=r"not admitted in 0\.01s"):
        await job.admitted(timeout=0.01)
    await job.cancel()
    with pytest.raises(Refused, match="ended before it was admitted"):
        await job.admitted()


async def test_a_user_hears_only_the_answer_to_their_own_request(rota, cluster):
    ann, bob = (replace(cluster, namespace="lab", principal=name) for name in ("ann", "bob"))
    async with connect(ann) as anns, connect(bob) as bobs:
        jobs = await asyncio.gather(
            anns.submit(name="a", request_id="1"), bobs.submit(name="b", request_id="1")
        )
        assert list(map(str, jobs)) == ["lab/a", "lab/b"]
        with pytest.raises(Refused, match="belongs to ann"):
            await bobs.cancel("a")


async def test_closing_the_client_ends_the_waits_of_its_jobs(rota, cluster):
    async with connect(cluster) as other:
        waiting = asyncio.create_task((await other.submit(held=True)).wait())
    with pytest.raises(Unreachable, match="closed"):
        await waiting
    with pytest.raises(Unreachable, match="closed"):
        await other.submit()


async def test_with_no_queue_manager_a_submit_times_out_and_takes_effect_later(
    connection, monkeypatch
):
    monkeypatch.setattr(session, "ANSWER_PATIENCE_S", 0.05)
    async with open_bus(connection, name="test") as bus:
        await ensure_streams(bus)
    async with asyncio.TaskGroup() as services, connect(connection) as rota:
        api = services.create_task(serve("api", connection))
        with pytest.raises(TimedOut, match="the request is stored"):
            await rota.submit(name="late")
        queues = services.create_task(serve("queues", connection))
        await eventually(lambda: rota.get("workloads", "late"))
        api.cancel()
        queues.cancel()
