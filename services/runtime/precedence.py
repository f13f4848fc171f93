"""Where services that start together must share cores, those that admit catch up first.

They hold a shared lock on the snapshots' folder. Until there is one, a start costs next to nothing.
"""

import asyncio
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ENOUGH_CORES = 4
_HEAD_START_S = 0.25  # in which to take their lock
_PATIENCE_S = 3  # they may be replaying the whole log
_RETRY_S = 0.05


@contextmanager
def go_first(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(_locked(folder, fcntl.LOCK_SH))
        yield


async def give_way(folder: Path) -> None:
    if (os.cpu_count() or 1) >= ENOUGH_CORES or not os.access(folder, os.R_OK):
        return
    await asyncio.sleep(_HEAD_START_S)
    with suppress(OSError):  # a timeout is one too
        async with asyncio.timeout(_PATIENCE_S):
            while True:
                with suppress(BlockingIOError), _locked(folder, fcntl.LOCK_EX):
                    return
                await asyncio.sleep(_RETRY_S)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
