"""Loading nats-py without what a short command never uses, which is a quarter of its time."""

import sys
from importlib import import_module
from types import ModuleType

_JETSTREAM = "nats.js"
_METADATA = "importlib.metadata"


def load_core_nats() -> None:
    """For a command's own process, before it imports the client.

    nats-py imports its JetStream classes at once; here they wait until they are first used. It
    also searches the installed packages for its own version, and says 0.0.0 if it cannot.
    """
    if "nats" in sys.modules or _METADATA in sys.modules:
        return
    stand_in = ModuleType(_JETSTREAM)

    def withdraw() -> None:
        for name in (_JETSTREAM, _METADATA):
            if sys.modules.get(name, False) in (stand_in, None):
                del sys.modules[name]

    def from_jetstream(name: str) -> object:
        withdraw()
        return getattr(import_module(_JETSTREAM), name)

    vars(stand_in)["__getattr__"] = from_jetstream
    sys.modules.update({_JETSTREAM: stand_in, _METADATA: None})  # type: ignore[dict-item]
    try:
        vars(import_module("nats")).setdefault("js", stand_in)
    finally:
        withdraw()
