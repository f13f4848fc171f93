"""States kept in the history every so often, for api's own start and for reading the past.

One leaves out the ended workloads, which the history has anyway, so it costs only live work.
"""

import asyncio
import copy
import logging
import zlib
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic_core import from_json, to_json

from ...events.commits import Commit
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import EndedWorkload
from ...projections.history.database import Database
from ...projections.history.history import History
from ..runtime.chain import Chain
from ..runtime.forking import in_child
from ..runtime.snapshots import dump_state, load_state

FACTS_BETWEEN = 30_000  # the most that reading the past replays, while little is live
_FACTS_PER_LIVE = 2  # a large state takes longer to save, so it is saved less often
_FACTS_PER_COMMIT = 3  # what reading a commit costs, beside its facts

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Checkpoint:
    state: Cluster = field(default_factory=Cluster)
    chain: Chain = field(default_factory=Chain)
    feeds: dict[str, int] = field(default_factory=dict)  # the last position of each


async def load_checkpoint(database: Database, position: int) -> Checkpoint:
    """The last one up to a position. The start of the log is one too."""
    for feeds, dump in await database.select(
        "SELECT feeds, state FROM checkpoints WHERE position <= ? ORDER BY position DESC LIMIT 1",
        [position],
    ):
        try:
            return Checkpoint(*load_state(database.inflate(dump)), from_json(feeds))
        except ValueError as error:
            database.damaged(f"a checkpoint cannot be used: {error}")
    return Checkpoint()


def remind(state: Cluster, endings: Iterable[EndedWorkload]) -> None:
    """Give a checkpoint's state back some of the ended workloads that it left out."""
    for ended in endings:
        state.ended[ended.id] = ended
        state.names[ended.subject] = max(ended.id, state.names.get(ended.subject, 0))


class Checkpoints:
    """`now` holds the very objects that api keeps up to date."""

    def __init__(self, now: Checkpoint, history: History, scratch: Path) -> None:
        self._now = now
        self._history = history
        self._scratch = scratch
        self._facts_since = 0
        self._taking: asyncio.Task[None] | None = None

    async def count(self, commit: Commit, tasks: asyncio.TaskGroup, *, replaying: bool) -> None:
        """Call between commits. It starts a checkpoint when one is due."""
        state = self._now.state
        self._facts_since += len(commit.facts) + _FACTS_PER_COMMIT
        live = len(state.workloads) + len(state.pods)
        if self._facts_since < max(FACTS_BETWEEN, _FACTS_PER_LIVE * live):
            return
        if self._taking and replaying:  # live, it is put off: the feed must not wait
            await self._taking
        if self._taking is None or self._taking.done():
            self._facts_since = 0
            self._taking = tasks.create_task(self._take(replaying))
            await asyncio.sleep(0)  # it forks now, while the state stands still

    async def _take(self, replaying: bool) -> None:
        position, feeds = self._now.state.position, to_json(self._now.feeds)
        try:
            await in_child(self._dump, gives_way=not replaying)  # a replay waits for it
            self._history.add_checkpoint((position, feeds, self._scratch.read_bytes()))
        except OSError as error:
            log.warning("no checkpoint at position %d: %s", position, error)
        finally:
            self._scratch.unlink(missing_ok=True)

    def _dump(self) -> None:
        state = copy.copy(self._now.state)
        state.names = {name: id for name, id in state.names.items() if id not in state.ended}
        state.ended, state.answered = OrderedDict(), OrderedDict()
        self._scratch.touch(mode=0o600)
        self._scratch.write_bytes(zlib.compress(dump_state(state, self._now.chain), level=1))
