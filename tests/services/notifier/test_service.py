import asyncio
import json
import os
import signal
from contextlib import asynccontextmanager, suppress
from urllib.request import Request, urlopen

import nats
import pytest

from rota.client import connect
from rota.events.bus.queries import WireQuery, ask_all
from rota.events.commits import Commit
from rota.events.errors import RotaError
from rota.services.notifier.outbox import Bookmark, open_outbox
from rota.services.notifier.service import run
from rota.services.notifier.settings import NotifierSettings
from tests.up import PATIENCE_S, eventually


async def until(condition):
    await asyncio.to_thread(eventually, condition)


async def obstacles(rota, *to):
    return [
        each["message"] for each in await ask_all(rota.bus, WireQuery("recipients", {"to": to}))
    ]


@asynccontextmanager
async def notifying(rota, **settings):
    task = asyncio.create_task(run(rota.bus.connection, NotifierSettings.parse(settings)))
    async with asyncio.timeout(PATIENCE_S):
        while not task.done() and await obstacles(rota):
            await asyncio.sleep(0.02)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def come_and_go(rota, name, owner="ann", **notify):
    job = await rota.submit(name=name, owner=owner, held=True, notify=notify)
    await job.cancel()
    await job.wait()


def names(mail):
    return [subject.split()[0].removeprefix("default/") for _, subject in mail.subjects()]


async def test_it_tells_nothing_of_the_past_and_misses_nothing_while_it_is_away(cluster, mail):
    smtp = mail.start().settings()
    async with connect(cluster) as rota:
        assert "no notifier runs" in (await obstacles(rota))[0]
        await come_and_go(rota, "past")
        older = await rota.submit(name="older", owner="ann", held=True, notify="ended")
        async with notifying(rota, smtp=smtp):
            assert "bob@far.test gets no mail" in (await obstacles(rota, "bob@far.test"))[0]
        await older.cancel()
        await come_and_go(rota, "meanwhile", to=["bob@far.test", "bob", "bob@lab.test"])
        async with notifying(rota, smtp=smtp):
            await come_and_go(rota, "last")
            await until(lambda: "last" in names(mail))
    assert names(mail) == ["older", "meanwhile", "last"]
    assert [to for to, _ in mail.subjects()] == ["ann@lab.test", "bob@lab.test", "ann@lab.test"]


async def test_no_mail_waits_behind_a_bad_address_a_full_mailbox_or_a_flood(cluster, mail):
    mail.replies = {"gone@lab.test": ["550 unknown"], "full@lab.test": ["452 full"] * 10**4}
    async with connect(cluster) as rota, notifying(rota, smtp=mail.start().settings(perHour=2)):
        await come_and_go(rota, "a", owner="gone")
        await come_and_go(rota, "b", owner="full")
        for number in range(4):
            await come_and_go(rota, f"flood{number}")
        await come_and_go(rota, "c", owner="bob")
        await until(lambda: "c" in names(mail))
        mail.replies.clear()
        await until(lambda: "b" in names(mail))
    assert names(mail) == ["flood0", "flood1", "c", "b"]


async def test_a_notice_is_given_up_once_it_is_too_late(cluster, mail, caplog):
    async with connect(cluster) as rota, notifying(rota, smtp=mail.settings(), giveUpAfter="1s"):
        await come_and_go(rota, "a")
        await until(lambda: "not telling ann@lab.test that default/a (id 1) was" in caplog.text)
    with open_outbox(cluster.home / "notifier" / f"{cluster.prefix}.sqlite") as outbox:
        assert outbox.count("smtp") == 0


async def test_mail_that_waits_keeps_no_copy_of_the_labels(cluster, mail, caplog):
    async with connect(cluster) as rota, notifying(rota, smtp=mail.settings()):
        job = await rota.submit(held=True, notify="ended", labels={"note": "x" * 1_000})
        await job.cancel()
        await until(lambda: "notices wait for smtp" in caplog.text)
    with open_outbox(cluster.home / "notifier" / f"{cluster.prefix}.sqlite") as outbox:
        assert outbox.first("smtp").notice.labels == {}


def test_the_new_commits_of_a_restored_log_are_news_and_its_old_ones_are_not():
    bookmark = Bookmark(position=900, time_ms=5_000, clock_ms=0)
    assert not bookmark.is_before(Commit(700, "queues", 4_000, 699, []))
    assert bookmark.is_before(Commit(701, "queues", 6_000, 700, []))


def test_two_notifiers_cannot_share_an_outbox(tmp_path):
    path = tmp_path / "outbox.sqlite"
    for _ in ("new", "opened again"):
        with open_outbox(path), pytest.raises(RotaError, match="another notifier"):  # noqa: SIM117
            with open_outbox(path):
                pass


def test_dead_receivers_and_a_kill_delay_no_job_and_lose_no_notice(up, mail, web, tmp_path):
    settings = tmp_path / "notifier.json"
    settings.write_text(json.dumps({"smtp": mail.settings(), "webhook": {"url": web.url}}))
    web.may_answer.clear()
    up.start("--notifier", settings)
    flags = ("--notify", "started,failed", "--notify-to", "ann", "--notify-to", "bob@far.test")
    done = up.rota("submit", "--name", "a", *flags, "--wait", "--", "false", check=False)
    assert done.returncode == 1
    assert "warning: bob@far.test gets no mail" in done.stderr

    eventually(lambda: web.posts)
    os.kill(up.pids["notifier"], signal.SIGKILL)
    web.may_answer.set()
    eventually(lambda: len(web.posts) == 3)
    assert [post["occasion"] for post in web.posts] == ["started", "started", "failed"]
    assert web.posts[0] == web.posts[1]  # the one that the kill met

    eventually(lambda: "notices wait for smtp" in up.rota("status", check=False).stderr)
    mail.start()
    eventually(lambda: len(mail.mails) == 2)
    assert mail.subjects() == [
        ("ann@lab.test", "default/a (id 1) started"),
        ("ann@lab.test", "default/a (id 1) failed with exit code 1"),
    ]
    page, _, token = up.ready.split()[2].partition("?token=")
    scrape = Request(f"{page}metrics", headers={"Authorization": f"Bearer {token}"})

    def metrics():
        with urlopen(scrape) as reply:
            return reply.read().decode()

    eventually(lambda: 'rota_notices_total{outcome="forbidden",receiver="smtp"} 2' in metrics())
    assert "s3cret" not in up.stderr

    own = json.loads((up.home / "credentials/notifier.json").read_text())
    barred = [
        "rota.facts.queues",
        "rota.request.admin.root",
        "rota.query.admin.root.workloads",
        "$JS.API.STREAM.MSG.GET.KV_ROTA_SECRETS",
    ]
    assert asyncio.run(violations(own, barred)) == len(barred)


async def violations(credentials, subjects):
    errors = []

    async def note(error):
        errors.append(str(error))

    login = {"user": credentials["natsUser"], "password": credentials["natsPassword"]}
    async with await nats.connect(credentials["url"], error_cb=note, **login) as client:
        for subject in subjects:
            await client.publish(subject, b"{}")
        await until(lambda: len(errors) >= len(subjects))
    return sum("permissions violation" in error for error in errors)
