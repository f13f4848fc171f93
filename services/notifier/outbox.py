"""Notices that have yet to go out, and how far the log has been read for them, in one SQLite file.

The two change in one transaction, so a crash neither skips a commit nor takes one twice.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ...events.commits import Commit
from ...events.errors import RotaError
from .notices import Notice
from .receivers import Receiver

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS bookmark (position INTEGER, time_ms INTEGER, clock_ms INTEGER);
CREATE TABLE IF NOT EXISTS letters (
    number INTEGER PRIMARY KEY, receiver TEXT, address TEXT, user TEXT, notice TEXT,
    due_ms INTEGER, tries INTEGER
);
CREATE INDEX IF NOT EXISTS letters_by_turn ON letters (receiver, due_ms);
"""


class Bookmark(NamedTuple):
    position: int
    time_ms: int  # the latest of any commit up to there
    clock_ms: int  # until when running workloads have been held against their time limits

    def is_before(self, commit: Commit) -> bool:
        """A restored log uses positions again. Its new commits show by their times."""
        return commit.position > self.position or commit.time_ms > self.time_ms

    def after(self, commit: Commit) -> "Bookmark":
        return Bookmark(commit.position, max(self.time_ms, commit.time_ms), self.clock_ms)


class Letter(NamedTuple):
    """One notice, on its way to one place."""

    receiver: Receiver
    address: str  # empty for the webhook
    notice: Notice
    due_ms: int
    tries: int = 0
    number: int | None = None


class Outbox:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def bookmark(self) -> Bookmark | None:
        row = self._database.execute("SELECT * FROM bookmark").fetchone()
        return Bookmark(*row) if row else None

    def add(self, letters: Iterable[Letter], bookmark: Bookmark) -> None:
        rows = [
            (receiver, address, notice.user, json.dumps(asdict(notice)), due_ms)
            for receiver, address, notice, due_ms, _, _ in letters
        ]
        with self._database as database:
            database.executemany("INSERT INTO letters VALUES (NULL, ?, ?, ?, ?, ?, 0)", rows)
            database.execute("DELETE FROM bookmark")
            database.execute("INSERT INTO bookmark VALUES (?, ?, ?)", bookmark)

    def first(self, receiver: Receiver) -> Letter | None:
        row = self._database.execute(
            "SELECT address, notice, due_ms, tries, number FROM letters"
            " WHERE receiver = ? ORDER BY due_ms, number LIMIT 1",
            [receiver],
        ).fetchone()
        return Letter(receiver, row[0], Notice(**json.loads(row[1])), *row[2:]) if row else None

    def put_off(self, letter: Letter, due_ms: int) -> None:
        with self._database as database:
            sql = "UPDATE letters SET due_ms = ?, tries = tries + 1 WHERE number = ?"
            database.execute(sql, [due_ms, letter.number])

    def remove(self, letter: Letter) -> None:
        with self._database as database:
            database.execute("DELETE FROM letters WHERE number = ?", [letter.number])

    def count(self, receiver: Receiver) -> int:
        sql = "SELECT count(*) FROM letters WHERE receiver = ?"
        return int(self._database.execute(sql, [receiver]).fetchone()[0])

    def last_turns(self) -> dict[str, int]:
        """By user, when the last of its mails is due."""
        sql = "SELECT user, max(due_ms) FROM letters WHERE receiver = 'smtp' AND NOT tries"
        return dict(self._database.execute(f"{sql} GROUP BY user"))


@contextmanager
def open_outbox(path: Path) -> Iterator[Outbox]:
    """It is locked while it is open. A failed write ends the notifier, which then loses nothing."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SCHEMA)
            yield Outbox(database)
    except sqlite3.DatabaseError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise RotaError(f"{path}: {'another notifier is using it' if busy else error}") from None
