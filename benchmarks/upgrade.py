"""As `restart`, on what the released services left. It needs `.ci/install-release`."""

from collections.abc import AsyncIterator

from .figures import Figure
from .peers.release import RELEASED_PYTHON
from .processes import rota_command
from .restart import restart


async def measure(quick: bool) -> AsyncIterator[Figure]:
    ended, live = (1_000, 200) if quick else (1_000_000, 10_000)
    for figure in await restart(ended, live, released=rota_command(RELEASED_PYTHON)):
        yield figure
