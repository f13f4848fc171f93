"""The dispatcher's own file. It leads to credentials, which is why it is no manifest in the log."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from ...events import limits
from ...events.bus.credentials import read_credentials
from ...events.bus.settings import Connection
from ...events.errors import Invalid
from ...events.manifests import DEFAULT
from ...events.models import Model
from ...events.subjects import ADMIN
from ...events.times import format_duration
from ...events.values import Duration, Name, PositiveDuration, Token
from ...formats.yaml_files import read_documents
from .books import Timing

_SHORTEST_LEASE_MS = 2_000


class WorkerSettings(Model):
    name: Token
    url: str | None = Field(default=None, repr=False)
    prefix: Token | None = None
    credentials: str | None = Field(default=None, repr=False)
    queue: Name = DEFAULT

    def connection(self) -> Connection:
        """No ROTA_* variable counts here: those are for the hub, and so is their password."""
        keys = read_credentials(self.credentials) if self.credentials else {}
        keys |= {"url": self.url} if self.url else {}
        keys |= {"prefix": self.prefix} if self.prefix else {}
        if "url" not in keys:
            raise Invalid("give a url, or credentials that have one")
        return check_admin(Connection.parse(keys))

    @model_validator(mode="after")
    def _can_connect(self) -> Self:
        self.connection()
        return self


class DispatchSettings(Model):
    check: Token
    clusters: Annotated[list[WorkerSettings], Field(min_length=1, max_length=limits.WORKERS)]
    lease_ms: PositiveDuration = 120_000
    lost_after_ms: PositiveDuration = 300_000
    head_start_ms: Duration = 2_000

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.lease_ms < _SHORTEST_LEASE_MS:
            raise Invalid(f"a lease is at least {format_duration(_SHORTEST_LEASE_MS)}")
        if self.lost_after_ms < self.lease_ms:
            raise Invalid(f"lostAfter is at least the lease, {format_duration(self.lease_ms)}")
        [(name, count)] = Counter(each.name for each in self.clusters).most_common(1)
        if count > 1:
            raise Invalid(f"two clusters have the name {name}")
        names: dict[tuple[str, str], str] = {}
        for each in self.clusters:
            connection = each.connection()
            if (
                first := names.setdefault((connection.url, connection.prefix), each.name)
            ) != each.name:
                raise Invalid(f"{first} and {each.name} are the same cluster")
        return self

    @property
    def timing(self) -> Timing:
        return Timing(self.lease_ms, self.lost_after_ms, self.head_start_ms)


def check_admin(connection: Connection) -> Connection:
    """Only an admin can submit as the owner, and read or report another's workload."""
    if connection.role not in (None, "admin", "owner") or connection.namespace != ADMIN:
        raise Invalid("a dispatcher needs an admin's credentials")
    return connection


def read_settings(path: Path) -> DispatchSettings:
    documents = read_documents(path)
    if len(documents) != 1:
        raise Invalid(f"{path} should hold one YAML document, with `check` and `clusters`")
    return documents[0].parse(DispatchSettings.parse)
