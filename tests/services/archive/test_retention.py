import asyncio
import shutil
from functools import cache
from types import SimpleNamespace

import pytest

from rota.client import connect
from rota.events import segments
from rota.events.backups import Backup
from rota.events.bus.agents import fetch_log_identity
from rota.events.bus.archive import archive_at, read_archive
from rota.events.bus.jetstream import Unanswered, call
from rota.events.bus.log import Fenced, Log
from rota.events.bus.notes import amend_log, describe_log
from rota.events.bus.shelves import Folder
from rota.events.commits import Commit, encode_commit
from rota.events.errors import BrokenLog, Trimmed
from rota.events.manifests import Retention, parse_manifest
from rota.projections.cluster.fold import fold
from rota.projections.cluster.state import Cluster
from rota.services.api.roll_call import call_the_roll
from rota.services.archive import retention as module
from rota.services.archive.backup import take_backup
from rota.services.archive.restore import restore_backup
from rota.services.archive.retention import Archiver
from rota.services.runtime.chain import Chain
from rota.services.runtime.serve import serve
from rota.services.runtime.snapshots import Snapshots
from rota.simulator.virtual import START_MS
from tests.busy_log import bus_with, busy_log, extend, running_api, write_export
from tests.formats.samples import log_of
from tests.frontends import CLOUD, cloud_queue, command_line, eventually, run_command
from tests.services.runtime.rig import open_rig, submit


@pytest.fixture(autouse=True)
def _small_and_late(monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 20_000)
    monkeypatch.setattr(module, "ROUND_S", 0.02)
    monkeypatch.setattr(module, "AFTER_TROUBLE_S", 0.02)
    monkeypatch.setattr(module, "wall_clock_ms", lambda: START_MS + 10**9)


@pytest.fixture(params=["in NATS", "in a folder"])
def where(request, tmp_path):
    return {"folder": str(tmp_path / "archive")} if "folder" in request.param else {}


@cache
def quiet_log():
    """A commit a second. The preemptor's only one is the first."""
    return log_of(("preemptor", []), *[("queues", [])] * 299)


async def retain(bus, **keys):
    """One round of a new archiver, that has caught up."""
    state, chain = Cluster(), Chain()
    for record in await whole(bus):
        fold(state, chain.extend(record))
    archiver = Archiver(bus, SimpleNamespace(state=state, chain=chain), lambda: False)
    await archiver.catch_up(Retention.parse({"keep": "1s", "keepCommits": 100, **keys}))
    return await describe_log(bus)


async def whole(bus, after=0):
    return [record async for batch in Log(bus).read(after) for record in batch]


async def test_old_commits_leave_a_stream_that_denies_purging_and_are_read_still(connection, where):
    async with bus_with(connection, quiet_log()[:200]) as bus:
        before, identity = await describe_log(bus), await fetch_log_identity(bus)
        assert (await retain(bus, **where)).first == 101
        await extend(bus, quiet_log())
        stream = await retain(bus, **where)
        assert (stream.first, stream.head) == (201, 300)
        assert stream.config["deny_purge"] and stream.config["deny_delete"]
        assert stream.config | {"metadata": 0} == before.config | {"metadata": 0}
        assert await fetch_log_identity(bus) == identity
        assert await whole(bus) == quiet_log()
        assert await whole(bus, after=150) == quiet_log()[150:]
        assert await Log(bus).get(7) == quiet_log()[6]
        names = await archive_at(bus, stream.note("archive")).names()
        assert [name for name in names if "checkpoint" in name] == ["checkpoint-300.gz"]


async def test_a_commit_stays_until_it_is_old_enough(connection, monkeypatch):
    async with bus_with(connection, quiet_log()) as bus:
        monkeypatch.setattr(module, "wall_clock_ms", lambda: START_MS + 3_600_000 + 41_500)
        assert (await retain(bus, keep="2h")).first == 1
        assert (await retain(bus, keep="1h")).first == 43


async def test_the_past_reads_the_same_across_the_seam(connection, where, tmp_path):
    records, rota = busy_log().records, command_line(connection)
    export = write_export(tmp_path / "original.jsonl", records)
    async with bus_with(connection, records) as bus:
        assert (await retain(bus, **where)).first == len(records) - 99
        async with running_api(connection):  # a new one, which has no history yet
            await eventually(lambda: call_the_roll(bus))
            for command, *words in (
                ("history", "-o", "json"),
                ("get", "workloads", "--all", "--at", 30, "-o", "json"),
                ("usage", "--until", "2030-01-01T00:03Z", "-o", "csv"),
            ):
                expected = await asyncio.to_thread(run_command, command, *words, "--from", export)
                assert (await rota(command, *words)).out == expected.out != ""
        flags = ("--url", connection.url, "--prefix", connection.prefix)
        for words in (("export", tmp_path / "again.jsonl"), ("verify", "--decisions")):
            assert (await asyncio.to_thread(run_command, "audit", *words, *flags)).code == 0
        await rota("backup", tmp_path / "backup")
    assert (tmp_path / "again.jsonl").read_bytes() == export.read_bytes()
    assert list(Backup(tmp_path / "backup").records()) == records


async def test_a_new_decider_starts_from_the_checkpoint(connection, tmp_path):
    records = busy_log().records
    async with bus_with(connection, records) as bus:
        await retain(bus, folder=str(tmp_path / "archive"))
        state, chain = await Snapshots(bus).load()
        assert (state.position, chain.ends_with(records[-1])) == (len(records), True)
        [checkpoint] = tmp_path.glob("archive/*/checkpoint-*")
        checkpoint.write_bytes(checkpoint.read_bytes()[:100])
        assert (await Snapshots(bus).load())[0].position == 0


async def test_nothing_is_trimmed_unless_its_archive_reads_back(connection, tmp_path, monkeypatch):
    folder, put = tmp_path / "archive", Folder.put
    async with bus_with(connection, quiet_log()) as bus:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="did not read back"):
            patch.setattr(Folder, "put", lambda self, name, data: put(self, name, data[:-1]))
            await retain(bus, folder=str(folder))

        await retain(bus, folder=str(folder), keep="100d")  # it archives, and trims nothing
        rotten = sorted(folder.glob("*/0*"))[1]
        rotten.write_bytes(rotten.read_bytes()[:-9])
        with pytest.raises(BrokenLog, match=f"{rotten}: it is damaged"):
            await retain(bus, folder=str(folder))
        assert (await describe_log(bus)).first == 1

        rotten.unlink()
        assert (await retain(bus, folder=str(folder))).first == 201
        assert await whole(bus) == quiet_log()


async def test_a_reader_that_cannot_reach_the_archive_is_told_where_it_is(connection, tmp_path):
    async with bus_with(connection, quiet_log()) as bus:
        await retain(bus, folder=str(tmp_path / "archive"))
        shutil.rmtree(tmp_path / "archive")
        told = f"position 6 has left the stream for {tmp_path}/archive/"
        for read in (whole(bus, after=5), Log(bus).get(6), anext(Log(bus).follow(5))):
            with pytest.raises(Trimmed, match=told):
                await read
        assert await whole(bus, after=200) == quiet_log()[200:]


async def test_the_archive_follows_the_setting_to_another_place(connection, tmp_path):
    async with bus_with(connection, quiet_log()) as bus:
        await retain(bus)
        assert str(tmp_path) in (await retain(bus, folder=str(tmp_path / "a"))).note("archive")
        (tmp_path / "a").rename(tmp_path / "b")  # and now the admin moves the files
        state = SimpleNamespace(position=300)
        moved = Retention.parse({"keep": "1s", "keepCommits": 100, "folder": str(tmp_path / "b")})
        await Archiver(bus, SimpleNamespace(state=state), lambda: False).catch_up(moved)
        assert await whole(bus) == quiet_log()


async def test_a_restored_log_leaves_its_originals_archive_alone(connection, where, tmp_path):
    async with bus_with(connection, quiet_log()[:200]) as bus:
        await take_backup(bus, tmp_path / "backup", {})
        await extend(bus, quiet_log())
        original = archive_at(bus, (await retain(bus, **where)).note("archive"))
        await call(bus, f"STREAM.DELETE.{bus.subjects.stream('FACTS')}")
        await restore_backup(bus, Backup(tmp_path / "backup"), lambda: None)
        assert (await retain(bus, **where)).first == 102
        assert (await whole(bus))[:-1] == quiet_log()[:200]
        assert [r async for batch in read_archive(original, 0) for r in batch] == quiet_log()


async def test_a_writer_whose_last_commit_has_left_the_stream_is_fenced_as_ever(connection):
    def decided_at(basis):
        return encode_commit(Commit(0, "preemptor", START_MS, basis, []))

    async with bus_with(connection, quiet_log()) as bus:
        await retain(bus)
        log = Log(bus)
        for sleeper, after in ((decided_at(0), 0), (decided_at(150), 1)):
            with pytest.raises(Fenced):  # a rival's commit may have come and gone unseen
                await log.append(sleeper, after=after)
        rivals = [log.append(decided_at(300), after=1) for _ in range(4)]
        outcomes = await asyncio.gather(*rivals, return_exceptions=True)
        assert sorted(type(each).__name__ for each in outcomes) == ["Fenced"] * 3 + ["int"]
        assert await log.append(decided_at(301), after=301) == 302


async def test_no_request_is_answered_until_the_limit_of_a_trim_has_been_lifted(
    connection, monkeypatch
):
    tries = []

    async def amend_in_the_end(*arguments, **keys):
        tries.append(await Log(rig.bus).head())
        if len(tries) < 5:
            raise Unanswered("NATS is electing a leader")
        await amend_log(*arguments, **keys)

    monkeypatch.setattr(module, "amend_log", amend_in_the_end)
    async with open_rig(connection) as rig:
        await amend_log(rig.bus, await describe_log(rig.bus), {"trimming": "yes"}, max_msgs=200)
        await rig.send(submit("waiting"))
        rig.start("queues")
        await rig.until(rig.facts)
        assert (await describe_log(rig.bus)).config["max_msgs"] == -1
    assert tries == [0] * 5


async def test_a_live_cluster_trims_as_it_works_and_says_when_it_cannot(cluster, tmp_path):
    blocked = tmp_path / "archive"
    blocked.touch()
    keep = {"keep": "1s", "keepCommits": 100, "folder": str(blocked)}
    standby = asyncio.create_task(serve("queues", cluster))
    async with connect(cluster) as rota:

        async def work(jobs):
            for _ in range(jobs):
                job = await rota.submit()
                await job.admitted()
                await rota.finish(job.name)

        async def status():
            flags = ("--url", cluster.url, "--prefix", cluster.prefix)
            return await asyncio.to_thread(run_command, "status", *flags)

        async def complains():
            return "retention is held up" in (await status()).err

        async def trimmed():
            await work(1)
            return (await describe_log(rota.bus)).first > 30

        await rota.apply([CLOUD, cloud_queue()])
        await work(10)
        assert not (await describe_log(rota.bus)).note("archive")
        await rota.apply([{"kind": "Settings", "retention": keep}])
        await eventually(complains)
        blocked.unlink()
        await eventually(trimmed)
        records = await whole(rota.bus)
    standby.cancel()
    await asyncio.wait([standby])
    chain = Chain()
    for record in records:
        chain.extend(record)
    assert chain.position > 130


@pytest.mark.parametrize(
    ("keys", "words"),
    [({}, "'keep' is missing"), ({"keep": "1d", "folder": "here"}, "absolute path")],
)
def test_a_setting_that_cannot_be_kept_is_refused(keys, words):
    with pytest.raises(ValueError, match=words):
        parse_manifest({"kind": "Settings", "retention": keys})
