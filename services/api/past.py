"""The state at an earlier position: the checkpoint before it, and the commits since."""

import asyncio

from ...events import facts
from ...events.commits import Commit, decode_commit
from ...projections.cluster.fold import fold
from ...projections.cluster.state import Cluster
from ...projections.history.database import Database
from ...projections.history.facts import read_records
from ...projections.history.workloads import ended_among
from .checkpoints import load_checkpoint, remind

_KEPT_S = 30.0  # for the next pages of the same answer


class Past:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: Cluster | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    async def state_at(self, position: int) -> Cluster:
        async with self._one_at_a_time:
            state = self._kept
            if state is None or state.position != position:
                state = await self._replay(position)
            if self._expiry:
                self._expiry.cancel()
            self._kept = state
            self._expiry = asyncio.get_running_loop().call_later(_KEPT_S, self._forget)
            return state

    def _forget(self) -> None:
        self._kept = None

    async def _replay(self, position: int) -> Cluster:
        database = self._database
        state = (await load_checkpoint(database, position)).state
        async for record in read_records(database, state.position, position):
            commit = decode_commit(record)
            if ids := _left_out(state, commit):
                remind(state, await ended_among(database, ids, state.position))
            fold(state, commit)
            await asyncio.sleep(0)  # the feed goes on meanwhile
        if state.position != position:
            database.damaged(f"it lacks position {position}")
        return state


def _left_out(state: Cluster, commit: Commit) -> set[int]:
    """The workloads that a commit names and that had ended before the checkpoint."""
    named = set()
    for fact in commit.facts:
        if isinstance(fact, facts.Admitted):
            named.add(fact.id)
        elif isinstance(fact, facts.Queued):
            for each in fact.after:
                named.update(range(each.id, each.id + each.members + 1))
    known = (state.workloads, state.arrays, state.ended)
    return {id for id in named if not any(id in each for each in known)}
