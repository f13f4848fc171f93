"""Reading workloads' `env` and `script`, for the agents that run them."""

from pydantic_core import from_json

from ...events.assignments import PodSetSecrets
from ...events.bus.connection import Bus
from ...events.bus.secrets import Secrets
from ...events.facts import Queued
from ...events.secrets import Tree, entry_of

_KEPT = 64  # values; the workloads of a bundle or an array tend to start one after another


def name_of_secrets(spec: Queued) -> str | None:
    return f"{spec.secrets}.{spec.secrets_entry}" if spec.secrets_entry else spec.secrets


class SecretReader:
    """A key is the hash of its value, so what has been read stays true."""

    def __init__(self, bus: Bus) -> None:
        self._bucket = Secrets(bus)
        self._values: dict[str, Tree] = {}  # the oldest first

    async def read(self, spec: Queued) -> dict[str, PodSetSecrets] | None:
        """By pod set, or None if they are lost."""
        assert spec.secrets
        if not (value := self._values.get(spec.secrets)):
            if not (stored := await self._bucket.get(spec.secrets)):
                return None
            value = self._values[spec.secrets] = from_json(stored)
            if len(self._values) > _KEPT:
                del self._values[next(iter(self._values))]
        own = entry_of(value, spec.secrets_entry)
        return {name: PodSetSecrets(**secrets) for name, secrets in own.items()}
