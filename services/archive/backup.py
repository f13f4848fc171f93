"""Taking a backup of a live cluster, or bringing an earlier one up to date."""

import asyncio
import fcntl
import os
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...events.backups import (
    ACCESS,
    FOLDERS,
    FORMAT,
    INDEX,
    LOG,
    OUTPUT,
    SECRETS,
    Backup,
    Index,
    Secret,
    checksum,
    dump_access,
    dump_index,
    dump_secrets,
)
from ...events.bus.agents import fetch_log_identity
from ...events.bus.connection import Bus
from ...events.bus.credentials import write_secret
from ...events.bus.log import Log
from ...events.bus.secrets import Secrets
from ...events.clock import wall_clock_ms
from ...events.commits import Commit, Record, decode_commit
from ...events.errors import Invalid, Refused
from ...events.facts import Ended, Queued
from ...events.times import format_instant
from ..runtime.chain import Chain
from .output import find_extent, pack_output
from .segmenting import cut_segments

_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Taken:
    index: Index
    new_commits: int
    secrets: dict[int, Secret]


async def take_backup(bus: Bus, folder: Path, access: dict[str, str]) -> Taken:
    """The cluster as of one position, no earlier than its head at this call."""
    with _sole_use(folder):
        copier = _Copier(bus, folder)
        await copier.go_on_from(Backup(folder))
        return await copier.finish(access)


class _Copier:
    def __init__(self, bus: Bus, folder: Path) -> None:
        self._bus = bus
        self._log = Log(bus)
        self._folder = folder
        self._index = Index()
        self._chain = Chain()
        self._secrets: dict[int, Secret] = {}

    async def go_on_from(self, earlier: Backup) -> None:
        earlier.check_files()
        index = self._index = earlier.index
        if index.head:
            [last] = earlier.records(after=index.head - 1)
            if last != await self._log.get(index.head):
                raise Refused(
                    "Conflict",
                    f"the cluster's position {index.head} is not that of the backup in "
                    f"{self._folder}: it is another cluster, or NATS has lost commits. "
                    "Keep that backup, and give a new folder",
                )
        self._chain = Chain(index.head, index.hash)
        self._secrets = earlier.secrets()

    async def finish(self, access: dict[str, str]) -> Taken:
        earlier = self._index
        files = {path: earlier.files[path] for path in earlier.within(LOG)}
        self._index = replace(earlier, format=FORMAT, prefix=self._bus.subjects.prefix, files=files)
        await self._copy_log_and_secrets()
        await self._copy_output(earlier)
        index = self._index
        index.head, index.hash = self._chain.position, self._chain.hash
        index.time = format_instant(wall_clock_ms())
        index.identity = await fetch_log_identity(self._bus)
        await self._keep_by_checksum(SECRETS, dump_secrets(self._secrets))
        # A backup taken on another machine must not drop what one on the head took.
        if access:
            await self._keep_by_checksum(ACCESS, dump_access(access))
        else:
            files.update((path, earlier.files[path]) for path in earlier.within(ACCESS))
        write_secret(self._folder / INDEX, dump_index(index))
        self._sweep()
        return Taken(index, index.head - earlier.head, self._secrets)

    async def _copy_log_and_secrets(self) -> None:
        """A secret is deleted once its workload ends, which may be after the position just read.

        So whenever one is gone, the log is read on to that end. Rounds get shorter and shorter.
        """
        gone: set[str] = set()
        while True:
            async with aclosing(cut_segments(self._log, self._chain, decode=self._note)) as cut:
                async for span, data in cut:
                    await self._keep(f"{LOG}/{span.name}", data)
            # One that is gone though its workload lives on was lost before, as by an import.
            lacking = {each.key: each for each in self._secrets.values() if each.value is None}
            wanted = [secret for key, secret in lacking.items() if key not in gone]
            for start in range(0, len(wanted), _AT_ONCE):
                await asyncio.gather(*map(self._fetch, wanted[start : start + _AT_ONCE]))
            if not (missed := {secret.key for secret in wanted if secret.value is None}):
                return
            gone |= missed

    async def _copy_output(self, earlier: Index) -> None:
        """A file is kept for as long as the store keeps any of its messages."""
        extent = await find_extent(self._bus)
        after = 0
        for path in earlier.within(OUTPUT):
            last = int(Path(path).name.partition("-")[0])
            if extent is None or (extent.created == earlier.output_store and last >= extent.first):
                self._index.files[path], after = earlier.files[path], last
        if extent:
            self._index.output_store = extent.created
            async with aclosing(pack_output(self._bus, after)) as packed:
                async for last, data in packed:
                    await self._keep(f"{OUTPUT}/{last:012}-{checksum(data)[:16]}.json.gz", data)

    def _note(self, record: Record) -> Commit:
        commit = decode_commit(record)
        shared: dict[str, Secret] = {}  # a bundle's workloads are queued in one commit
        for fact in commit.facts:
            if isinstance(fact, Queued) and fact.secrets:
                self._secrets[fact.id] = shared.setdefault(fact.secrets, Secret(fact.secrets))
            elif isinstance(fact, Ended):
                self._secrets.pop(fact.id, None)
        return commit

    async def _fetch(self, secret: Secret) -> None:
        if (value := await Secrets(self._bus).get(secret.key)) is not None:
            secret.value = value.decode()

    async def _keep_by_checksum(self, folder: str, data: bytes) -> None:
        await self._keep(f"{folder}/{checksum(data)[:16]}.json.gz", data)

    async def _keep(self, path: str, data: bytes) -> None:
        await asyncio.to_thread(write_secret, self._folder / path, data)
        self._index.files[path] = checksum(data)

    def _sweep(self) -> None:
        """What the index no longer names: above all, the secrets of workloads that have ended."""
        for folder in FOLDERS:
            for file in self._folder.glob(f"{folder}/*"):
                if f"{folder}/{file.name}" not in self._index.files:
                    file.unlink()


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused("InUse", f"another backup is being written to {folder}") from None
        if not (folder / INDEX).exists():
            if any(folder.iterdir()):
                raise Invalid(f"{folder} holds other files: give an empty folder, or a backup's")
            # From here on the folder is known for a backup's, even if this one is cut short.
            write_secret(folder / INDEX, dump_index(Index()))
        os.fchmod(handle, 0o700)
        yield
    finally:
        os.close(handle)
