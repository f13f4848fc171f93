"""The list of who may connect, kept in a home, and the files that are made from it."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..events.bus.credentials import credentials_json, write_secret
from ..events.bus.settings import OWNER_CREDENTIALS, SERVICE_CREDENTIALS
from ..events.errors import Invalid, Refused
from ..events.subjects import Subjects, principal_name
from .accounts import account_options, render_options
from .grants import Grant

ACCOUNTS = "access/accounts.conf"  # for a NATS server's configuration to include
LIST = "access/grants.json"
_HTTP_TOKEN = "access/http-token"
_BUILT_IN = {"owner": OWNER_CREDENTIALS, "service": SERVICE_CREDENTIALS}


def _built_in_grants() -> list[Grant]:
    return [Grant("owner", "owner"), Grant("service", "service")]


@dataclass(slots=True)
class Access:
    url: str = ""  # as other machines reach the server
    local_url: str = ""  # as this machine does
    embedded: bool = True  # whether the server is `rota up`'s
    prefix: str = "rota"
    replicas: int = 1
    certificate: str | None = None
    grants: list[Grant] = field(default_factory=_built_in_grants)

    def add(self, grant: Grant) -> Grant:
        """Adding the same again changes nothing, and gives the grant that is there."""
        if grant.login in _BUILT_IN:
            raise Refused("Exists", f"the name {grant.login} is rota's own")
        for other in self.grants:
            if other.login == grant.login:
                if other.role != grant.role:
                    raise Refused(
                        "Exists", f"{other.label} has the role {other.role}: revoke it first"
                    )
                return other
            if other.role == grant.role == "notifier":
                raise Refused("Exists", f"a cluster has one notifier, and {other.label} is it")
        self.grants.append(grant)
        return grant

    def revoke(self, label: str) -> Grant:
        if label in _BUILT_IN:
            raise Refused("Forbidden", f"{label} is rota's own, and cannot be revoked")
        found = [grant for grant in self.grants if grant.label == label] or [
            grant for grant in self.grants if grant.label.endswith((f"/{label}", f"@{label}"))
        ]
        if not found:
            raise Refused("NotFound", f"nobody called {label!r} has access")
        if len(found) > 1:
            raise Refused("Ambiguous", f"say which: {', '.join(grant.label for grant in found)}")
        self.grants.remove(found[0])
        return found[0]

    def credentials(self, grant: Grant, home: Path) -> dict[str, object]:
        """The fields of `Connection` that its holder needs."""
        return {
            "url": self.local_url if grant.login in _BUILT_IN else self.url,
            "prefix": self.prefix,
            "role": grant.role,
            "namespace": grant.namespace,
            # Whoever answers a check does so under their own login.
            "principal": principal_name(grant.namespace, grant.name)
            if grant.namespace and grant.role != "check"
            else None,
            "nats_user": grant.login,
            "nats_password": grant.password,
            "tls_pinned": self.certificate,
        } | (
            {"replicas": self.replicas, "http_token": _http_token(home)}
            if grant.role in _BUILT_IN
            else {}
        )


_STORED = TypeAdapter(Access)


def read_access(home: Path) -> Access:
    try:
        return parse_access((home / LIST).read_bytes(), str(home / LIST))
    except FileNotFoundError:
        raise Invalid(f"{home} holds no cluster: run `rota up` or `rota access init`") from None


def parse_access(text: bytes, place: str) -> Access:
    try:
        return _STORED.validate_json(text)
    except ValidationError as error:
        raise Invalid(
            f"{place} is damaged ({error.errors()[0]['msg']}): "
            "restore it, or delete it to revoke everyone"
        ) from None


@contextmanager
def changing_access(home: Path, *, fresh: Access | None = None) -> Iterator[Access]:
    """One change at a time. It is saved unless the block raises; the server must then reload.

    A home with no list yet starts from `fresh`, and is an error without it.
    """
    folder = (home / LIST).parent
    if fresh:
        home.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    else:
        read_access(home)
    (folder / "lock").touch(0o600)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        access = fresh if fresh and not (home / LIST).exists() else read_access(home)
        yield access
        write_secret(home / LIST, _STORED.dump_json(access, indent=2).decode())
        options = account_options(access.grants, Subjects(access.prefix))
        write_secret(home / ACCOUNTS, render_options(options))
        for grant in access.grants:
            if path := _BUILT_IN.get(grant.login):
                write_secret(home / path, credentials_json(access.credentials(grant, home)))


def _http_token(home: Path) -> str:
    """In a file of its own, which Prometheus can be pointed at."""
    if not (path := home / _HTTP_TOKEN).exists():
        write_secret(path, secrets.token_hex(24))
    return path.read_text(encoding="utf-8-sig").strip()
