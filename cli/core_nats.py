"""Loading nats-py without what a command never uses, which can be most of its time."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_METADATA = "importlib.metadata"


@contextmanager
def without_websockets() -> Iterator[None]:
    """nats-py loads aiohttp wherever that is installed, as it is with `rota[kube]`."""
    with _deferred("aiohttp"), _deferred("multidict"):
        yield


def load_core_nats() -> None:
    """For a short command's own process, before it imports the client.

    nats-py imports its JetStream classes at once; here they wait until they are first used. It
    also searches the installed packages for its own version, and says 0.0.0 if it cannot.
    """
    if "nats" in sys.modules or _METADATA in sys.modules:
        return
    sys.modules[_METADATA] = None  # type: ignore[assignment]
    try:
        with without_websockets(), _deferred("nats.js") as jetstream:
            vars(import_module("nats")).setdefault("js", jetstream)
    finally:
        del sys.modules[_METADATA]


@contextmanager
def _deferred(module: str) -> Iterator[ModuleType]:
    """Imports meanwhile find a stand-in, which loads the module when it is first used."""

    def withdraw() -> None:
        if sys.modules.get(module) is stand_in:
            del sys.modules[module]

    def from_the_module(name: str) -> object:
        withdraw()
        return getattr(import_module(module), name)

    stand_in = ModuleType(module)
    vars(stand_in)["__getattr__"] = from_the_module
    try:
        yield sys.modules.setdefault(module, stand_in)
    finally:
        withdraw()
