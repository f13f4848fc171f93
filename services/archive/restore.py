"""Bringing a backup back, into a NATS that has no log yet."""

import asyncio
from collections.abc import Callable
from itertools import chain

from ...events.backups import OUTPUT, Backup
from ...events.bus.connection import Bus
from ...events.bus.log import Log
from ...events.bus.notes import amend_log, describe_log
from ...events.bus.restore import restore
from ...events.bus.secrets import Secrets
from ...events.bus.streams import ensure_streams
from ...events.clock import wall_clock_ms
from ...events.commits import Commit, Record, encode_commit
from ...events.errors import Invalid, Refused
from ...events.facts import Restored
from ...events.restores import leap
from ...events.times import parse_instant
from ..api.roll_call import require_no_services
from ..runtime.chain import Chain
from .output import unpack_output

_AT_ONCE = 64


def check_backup(backup: Backup) -> None:
    """All of it, so that none is written unless all can be."""
    if not backup.index.head:
        raise Invalid(f"{backup.folder} holds no commits: no backup to it has got as far as that")
    backup.check_files()
    hashes = Chain()
    for record in backup.records():
        hashes.extend(record)


async def restore_backup(bus: Bus, backup: Backup, also: Callable[[], None]) -> None:
    """If it is cut short, services refuse the log until another call has finished it.

    `also` restores what is not in NATS, and counts as a part of that.
    """
    await require_no_services(bus)
    await ensure_streams(bus)
    stream = await describe_log(bus)
    if stream.head and not stream.note("restoring"):
        raise Refused(
            "NotEmpty", "this cluster has a log of its own: restore into a new home or a new NATS"
        )
    began_ms = int(stream.note("restoring") or wall_clock_ms())
    await amend_log(bus, stream, {"restoring": str(began_ms)})

    await restore(Log(bus), chain(backup.records(), [_seam(backup, began_ms)]))
    bucket = Secrets(bus)
    values = {each.key: each.value for each in backup.secrets().values()}
    secrets = [(key, value.encode()) for key, value in values.items() if value]
    for start in range(0, len(secrets), _AT_ONCE):
        await asyncio.gather(*(bucket.put(*each) for each in secrets[start : start + _AT_ONCE]))

    await unpack_output(bus, map(backup.read, backup.index.within(OUTPUT)))
    also()
    identity = backup.index.identity
    await amend_log(bus, stream, {"restoring": "", "restored": str(began_ms), "identity": identity})


def _seam(backup: Backup, now_ms: int) -> Record:
    """It also sets the cursor back, since the stream of requests is a new one."""
    index = backup.index
    fact = Restored(backup_ms=parse_instant(index.time), last_pod=leap(now_ms))
    return encode_commit(Commit(index.head + 1, "queues", now_ms, index.head, [fact], index.hash))
