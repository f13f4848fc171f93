"""The Python client.

    async with connect() as rota:
        job = await rota.submit(name="train", queue="vision", resources={"gpu": 2})
        admission = await job.admitted()
        async for fact in rota.watch(after=admission.position):
            ...

`connect_blocking()` gives the same methods without `await`, and `Executor` runs Python functions
as workloads. Every error is a `RotaError`. docs/frontends.md has the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ..events.errors import Invalid, Refused, RotaError, TimedOut, Unreachable

if TYPE_CHECKING:
    from ..events.bus.settings import Connection
    from .blocking import BlockingClient, BlockingJob, connect_blocking
    from .checks import Allotment
    from .client import Client, connect
    from .executor import Executor
    from .facts import Fact, Outcome
    from .inside import this_job
    from .jobs import Job
    from .tasks import Allocation, Task

__all__ = [
    "Allocation",
    "Allotment",
    "BlockingClient",
    "BlockingJob",
    "Client",
    "Connection",
    "Executor",
    "Fact",
    "Invalid",
    "Job",
    "Outcome",
    "Refused",
    "RotaError",
    "Task",
    "TimedOut",
    "Unreachable",
    "connect",
    "connect_blocking",
    "this_job",
]

# Loaded on first use, so that a command pays only for the parts that it uses.
_MODULES = {
    "..events.bus.settings": ("Connection",),
    ".blocking": ("BlockingClient", "BlockingJob", "connect_blocking"),
    ".checks": ("Allotment",),
    ".client": ("Client", "connect"),
    ".executor": ("Executor",),
    ".facts": ("Fact", "Outcome"),
    ".inside": ("this_job",),
    ".jobs": ("Job",),
    ".tasks": ("Allocation", "Task"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
