"""Keeps the bucket of secrets in step with the log."""

import asyncio
import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from secrets import token_bytes, token_hex

from ....events.bus.connection import Bus
from ....events.bus.retry import persist
from ....events.bus.secrets import Secrets
from ....events.repeats import Digester
from ...runtime.follower import Follower

SWEEP_EVERY_S = 300
DIGEST_KEY = "digests"  # the one entry of the bucket that belongs to no workload
_PUTS_AT_ONCE = 64


class SecretStore:
    """A secret is stored before the commit that names it, and deleted after its workloads end.

    A crash or a lost race in between leaves an orphan, for the sweep.
    """

    def __init__(self, bus: Bus, follower: Follower, wake: Callable[[], None]) -> None:
        self._bucket = Secrets(bus)
        self._follower = follower
        self._wake = wake
        self._seed = token_bytes(16)
        self._digester: Digester | None = None
        self._spent: asyncio.Queue[str] = asyncio.Queue()
        self._suspects: set[str] = set()

    @property
    def salt(self) -> bytes:
        """It changes with each commit, so a key that has missed its commit never comes up again."""
        fence = self._follower.state.last_commit["queues"]
        return hashlib.sha256(b"%b%d" % (self._seed, fence)).digest()[:16]

    @property
    def needs_commit(self) -> bool:
        """A key that no workload holds may be a rival's, whose commit is still on its way.

        The next commit settles it: either it is that one, or it has fenced that one out.
        """
        return bool(self._suspects)

    async def digester(self) -> Digester:
        if not self._digester:
            self._digester = Digester(await persist("reading a key", self._digest_key))
        return self._digester

    async def _digest_key(self) -> bytes:
        while not (key := await self._bucket.get(DIGEST_KEY)):
            await self._bucket.put(DIGEST_KEY, token_hex(32).encode())
        return key

    async def store(self, secrets: dict[str, bytes]) -> None:
        async def put(keys: list[str]) -> None:
            await asyncio.gather(*(self._bucket.put(key, secrets[key]) for key in keys))

        keys = list(secrets)
        for start in range(0, len(keys), _PUTS_AT_ONCE):
            await persist("storing secrets", partial(put, keys[start : start + _PUTS_AT_ONCE]))

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._spent.put_nowait(key)

    def note_commit(self) -> None:
        """Call after the fold, for a commit of this queue manager or of its rival."""
        if self._suspects:
            self.discard(self._suspects.difference(self._follower.state.secret_holders))
            self._suspects = set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._delete())
            tasks.create_task(self._sweep())

    async def _delete(self) -> None:
        while True:
            await persist(
                "deleting a secret", partial(self._bucket.delete, await self._spent.get())
            )

    async def _sweep(self) -> None:
        while True:
            keys = await persist("listing secrets", self._bucket.keys)
            await self._follower.catch_up()
            self._suspects = keys.difference(self._follower.state.secret_holders, [DIGEST_KEY])
            if self._suspects:
                self._wake()
            await asyncio.sleep(SWEEP_EVERY_S)
