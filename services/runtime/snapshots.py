"""Snapshots: a state in a local file, so that a start costs live work and not history.

The services of one machine fold the same state, so they share one file, and take turns to write it.
"""

import asyncio
import fcntl
import gc
import logging
import os
import time
from contextlib import suppress
from math import inf
from pathlib import Path

from ...events.bus.archive import archive_at
from ...events.bus.connection import Bus
from ...events.bus.log import Log
from ...events.bus.notes import describe_log
from ...events.bus.retry import persist
from ...events.commits import Commit
from ...projections.cluster.state import Cluster
from ..archive.checkpoints import fetch_checkpoint
from .chain import Chain
from .dumps.format import HEAD_BYTES, dump_state, load_state, position_of
from .forking import in_child

__all__ = ["Snapshots", "dump_state", "load_state", "snapshots_folder"]

FACTS_BETWEEN = 10_000  # about a fifth of a second of replay
REST_S = 10.0
_FACTS_PER_COMMIT = 3  # reading a commit costs about as much as folding this many facts

log = logging.getLogger(__name__)


def snapshots_folder(bus: Bus) -> Path:
    return bus.connection.home / "snapshots"


class Snapshots:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._log = Log(bus)
        self._path = snapshots_folder(bus) / f"{bus.subjects.prefix}.snapshot"
        self._position = 0  # of the latest snapshot known
        self._facts_since = 0
        self._due = asyncio.Event()

    async def load(self, checkpoint_by: float = inf) -> tuple[Cluster, Chain]:
        """The snapshot if it is sound and of this log, else the start of the log.

        The archive's checkpoint comes first if the stream no longer reaches back to the snapshot.
        A reader that must see every commit after some position gives it as `checkpoint_by`.
        """
        stream = await persist("looking at the log", lambda: describe_log(self._bus))
        if (place := stream.note("archive")) and self._stored_position() < stream.first:
            shelf = archive_at(self._bus, place)
            try:
                dump = await persist("fetching the checkpoint", lambda: fetch_checkpoint(shelf))
                state, chain = await self._checked(dump)
                if state.position <= checkpoint_by:
                    return state, chain
            except (OSError, ValueError) as error:
                log.warning("not using the checkpoint in %s: %s", shelf.place(), error)
        try:
            state, chain = await self._checked(self._path.read_bytes())
            self._position = state.position
            return state, chain
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            log.warning("not using %s: %s; replaying the whole log", self._path, error)
            with suppress(OSError):
                self._path.unlink()  # or its position would put off the next one
        return Cluster(), Chain()

    def _stored_position(self) -> int:
        with suppress(OSError), self._path.open("rb") as file:
            return position_of(file.read(HEAD_BYTES)) or 0
        return 0

    async def _checked(self, dump: bytes) -> tuple[Cluster, Chain]:
        state, chain = load_state(dump)
        gc.freeze()  # it lasts, and one look at all of it would cost a quarter of its load
        record = await persist("checking the snapshot", lambda: self._log.get(state.position))
        if record is None or not chain.ends_with(record):
            raise ValueError("it is of another log")
        return state, chain

    def count(self, commit: Commit) -> None:
        self._facts_since += len(commit.facts) + _FACTS_PER_COMMIT
        if self._facts_since >= FACTS_BETWEEN:
            self._due.set()

    async def keep_up(self, state: Cluster, chain: Chain) -> None:
        """Write one whenever enough has happened, unless another service just has."""
        while True:
            await self._due.wait()
            try:
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with self._path.with_suffix(".lock").open("w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    age_s = self._note_the_latest(state.position)
                    if self._facts_since < FACTS_BETWEEN:
                        self._due.clear()
                        continue
                    if not 0 <= age_s < REST_S:
                        await in_child(lambda: self._write(state, chain))
            except BlockingIOError:
                pass  # another service is at it
            except OSError as error:
                log.warning("cannot write %s: %s", self._path, error)
                await asyncio.sleep(6 * REST_S)
            await asyncio.sleep(REST_S / 10)

    def _note_the_latest(self, position: int) -> float:
        """Discount the facts that the file already holds, and give its age."""
        try:
            with self._path.open("rb") as file:
                head, written = file.read(HEAD_BYTES), os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:
            return REST_S
        if (stored := position_of(head)) is None:
            return REST_S
        if (theirs := min(stored, position)) > self._position:
            self._facts_since = (
                self._facts_since * (position - theirs) // (position - self._position)
            )
            self._position = theirs
        return time.time() - written

    def _write(self, state: Cluster, chain: Chain) -> None:
        draft = self._path.with_suffix(".draft")
        try:
            with draft.open("wb") as file:
                file.write(dump_state(state, chain))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
