"""The SQLite file. Rows are only ever added, in batches, and all can be made again from the log."""

import asyncio
import logging
import sqlite3
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import aiosqlite
from pydantic_core import from_json

from ...events.errors import RotaError

Row = tuple[Any, ...]
Parameters = Sequence[Any] | Mapping[str, Any]

_APPLICATION_ID = int.from_bytes(b"rota")
_READERS = 3  # so that a long report holds up no short query
_ROWS_PER_INSERT = 500
_CACHED = 8  # statements; each keeps the rows that it last had, and an insert's text is often new
_MENDING_S = 1
_SCHEMA = """
-- `topics` maps each namespace, user, queue, node and type to the numbers of its facts.
CREATE TABLE commits (position INTEGER PRIMARY KEY, time_ms INTEGER, topics TEXT);
CREATE INDEX commits_by_time ON commits (time_ms);
CREATE TABLE records (position INTEGER PRIMARY KEY, writer TEXT, headers BLOB, body BLOB);
CREATE TABLE mentions (
    workload INTEGER, position INTEGER, number INTEGER, PRIMARY KEY (workload, position, number)
) WITHOUT ROWID;

-- An array spans the ids up to `last_id`, and each of its members names it as `array`.
CREATE TABLE workloads (
    id INTEGER PRIMARY KEY, position INTEGER, subject TEXT, last_id INTEGER, array INTEGER
);
CREATE INDEX workloads_by_subject ON workloads (subject);
CREATE TABLE endings (id INTEGER PRIMARY KEY, position INTEGER, ended TEXT);
CREATE INDEX endings_by_position ON endings (position);

-- Pods of one size that were admitted together and released together.
CREATE TABLE holdings (
    position INTEGER, pods INTEGER, namespace TEXT, owner TEXT, queue TEXT, resources TEXT,
    from_ms INTEGER, to_ms INTEGER
);
CREATE TABLE checkpoints (position INTEGER PRIMARY KEY, feeds BLOB, state BLOB);
"""
# Each file goes through those that it lacks, so that an upgrade rebuilds nothing. To change the
# schema, add one here. A field at the end of EndedWorkload needs none.
_CHANGES = (
    _SCHEMA,
    """
    -- What the pods used.
    ALTER TABLE holdings ADD cpu_seconds REAL;
    ALTER TABLE holdings ADD gpu_seconds REAL;
    ALTER TABLE holdings ADD peak_memory INTEGER;
    """,
    "ALTER TABLE holdings ADD account TEXT;",
)
_FIRST_VERSION = 1_538_035_318  # that of _SCHEMA alone; each later change adds 1

log = logging.getLogger(__name__)


class Damaged(RotaError):
    """The file is not this log's history. Deleting it loses nothing."""


class Database:
    def __init__(
        self, path: Path, writer: aiosqlite.Connection, readers: Sequence[aiosqlite.Connection]
    ) -> None:
        self.trouble: str | None = None
        """Why a write is waiting for the disk."""
        self._path = path
        self._writer = writer
        self._readers: asyncio.Queue[aiosqlite.Connection] = asyncio.Queue()
        for reader in readers:
            self._readers.put_nowait(reader)
        self._fault: RotaError | None = None
        self._failed = asyncio.Event()

    async def select(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        reader = await self._readers.get()
        try:
            return await reader.execute_fetchall(sql, parameters)  # type: ignore[return-value]
        except sqlite3.DatabaseError as error:
            self._fail(_explain(self._path, error))
        finally:
            self._readers.put_nowait(reader)

    async def select_json(self, value: str, source: str, parameters: Parameters) -> list[Any]:
        """Many rows in one piece, as `insert` explains. `value` is an expression in JSON text."""
        sql = f"SELECT group_concat(value) FROM (SELECT {value} AS value FROM {source})"
        [(values,)] = await self.select(sql, parameters)
        try:
            return list(from_json(f"[{values or ''}]"))
        except ValueError as error:
            self.damaged(error)

    async def insert(self, tables: Mapping[str, Sequence[Row]]) -> None:
        """All or nothing. It waits out a full disk; after any other failure it refuses for good.

        A row whose key is taken is skipped, as the fold skips a fact that it has seen.
        """
        if self._fault:
            raise self._fault
        try:
            while fault := await self._try_insert(tables):
                if isinstance(fault, Damaged):
                    self._fail(fault)
                # api stays up on a full disk, since it is the one who can tell users so.
                if not self.trouble:
                    self.trouble = f"api cannot write its history, so check its disk ({fault})"
                    log.warning(self.trouble)
                await asyncio.sleep(_MENDING_S)
            self.trouble = None
        except asyncio.CancelledError:
            self._fault = RotaError(f"{self._path}: a write was cut short")
            raise

    async def _try_insert(self, tables: Mapping[str, Sequence[Row]]) -> RotaError | None:
        try:
            await self._writer.rollback()  # of an earlier try
            await self._writer.execute("BEGIN")
            for table, rows in tables.items():
                # Not executemany: it takes the interpreter's lock again for each row, and would
                # wait 5 ms each time for a busy event loop to let go of it.
                for start in range(0, len(rows), _ROWS_PER_INSERT):
                    some = rows[start : start + _ROWS_PER_INSERT]
                    values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
                    await self._writer.execute(
                        f"INSERT OR IGNORE INTO {table} VALUES {values}",
                        list(chain.from_iterable(some)),
                    )
            await self._writer.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            return _explain(self._path, error)
        return None

    def inflate(self, blob: bytes) -> bytes:
        try:
            return zlib.decompress(blob)
        except zlib.error as error:
            self.damaged(error)

    def damaged(self, cause: object) -> NoReturn:
        self._fail(Damaged(f"{self._path}: {cause}"))

    def _fail(self, fault: RotaError) -> NoReturn:
        self._fault = self._fault or fault
        self._failed.set()
        raise fault

    async def watch(self) -> NoReturn:
        """Raise the first fault here too, in whichever task it was met."""
        await self._failed.wait()
        assert self._fault
        raise self._fault


def _explain(path: Path, error: sqlite3.DatabaseError) -> RotaError:
    """A new file would cure anything but trouble with the disk."""
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    disk = name.startswith(("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "NOMEM", "BUSY"))
    return (RotaError if disk else Damaged)(f"{path}: {error}")


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    """Make the file if there is none. Raises `Damaged` for one that this rota cannot use."""
    async with AsyncExitStack() as stack:

        async def connect() -> aiosqlite.Connection:
            connection = aiosqlite.connect(path, isolation_level=None, cached_statements=_CACHED)
            opening = asyncio.create_task(stack.enter_async_context(connection))
            try:
                return await asyncio.shield(opening)
            finally:
                await asyncio.wait([opening])  # left half open, its thread would outlive the loop

        path.touch(mode=0o600)
        try:
            writer = await connect()
            await _prepare(writer, path)
            readers = [await connect() for _ in range(_READERS)]
        except sqlite3.DatabaseError as error:
            raise _explain(path, error) from None
        yield Database(path, writer, readers)


async def _prepare(writer: aiosqlite.Connection, path: Path) -> None:
    [marks] = await writer.execute_fetchall(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    )
    made = marks[1] - _FIRST_VERSION + 1 if any(marks) else 0
    if any(marks) and (marks[0] != _APPLICATION_ID or not 0 < made <= len(_CHANGES)):
        raise Damaged(f"{path}: it is not a history of this version of rota")
    # A power cut may lose the last transactions, which the log then gives again.
    await writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    for number in range(made, len(_CHANGES)):
        await writer.executescript(
            f"BEGIN; {_CHANGES[number]} PRAGMA application_id = {_APPLICATION_ID};"
            f" PRAGMA user_version = {_FIRST_VERSION + number}; COMMIT"
        )


def delete_database(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
