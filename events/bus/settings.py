"""Where a cluster is and who is asking. Every command loads this, so it imports little."""

import getpass
import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from .. import limits
from ..errors import Invalid, Refused, Unreachable
from ..subjects import ADMIN, ASKING_NAMESPACE, AUDITOR, PRINCIPAL, SUPERUSER, TOKEN, login_token
from .credentials import read_credentials

# What `rota up` leaves in its home, for the commands that run beside it.
OWNER_CREDENTIALS = "credentials/owner.json"
SERVICE_CREDENTIALS = "credentials/service.json"

_PATHS = ("home", "tls_ca", "tls_cert", "tls_key")
_NUMBERS = {"replicas": range(1, 6), "http_port": range(65536)}
_TOKENS = {"prefix": TOKEN, "namespace": ASKING_NAMESPACE, "scope": TOKEN, "principal": PRINCIPAL}


def find_home(flag: str | Path | None = None) -> Path:
    if given := flag or os.environ.get("ROTA_HOME"):
        return Path(given).expanduser().resolve()
    from platformdirs import user_data_path

    return user_data_path("rota")


def login_name() -> str:
    """The Unix account, as a principal."""
    if os.geteuid() == 0:  # `su` leaves the variables that name the account before it
        return SUPERUSER
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container's uid often has no name
        name = f"uid{os.getuid()}"
    return login_token(name)


def without_passwords(urls: str) -> str:
    return ",".join(re.sub(r"[^/]*@", "", url.strip()) for url in urls.split(","))


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """Each field is also a variable: `http_port` is ROTA_HTTP_PORT."""

    url: str  # several, with commas between, for a NATS cluster; none if only `job` is known
    prefix: str = "rota"
    replicas: int = 1
    home: Path = field(default_factory=find_home)

    namespace: str = ADMIN
    principal: str = field(default_factory=login_name)
    scope: str | None = None  # the namespace whose workloads an admin or auditor names
    role: str | None = None  # None where the server alone knows what is allowed

    nats_user: str | None = None
    nats_password: str | None = field(default=None, repr=False)
    nats_jwt: str | None = None  # these two are what a NATS `.creds` file holds
    nats_seed: str | None = field(default=None, repr=False)

    job: str | None = field(default=None, repr=False)  # inside a job, its own credential

    tls_pinned: str | None = field(default=None, repr=False)  # the server's own certificate, PEM
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    http_host: str = "127.0.0.1"
    http_port: int | None = None  # None: api serves no HTTP
    http_url: str | None = None  # where users reach the port, if through a proxy
    http_token: str | None = field(default=None, repr=False)  # None: api asks for none

    @classmethod
    def resolve(
        cls, *, credentials: str | Path | None = None, service: bool = False, **flags: object
    ) -> Self:
        """Flags that are not None, then ROTA_* variables, then credentials, or the home's, or
        the job's.

        `service` picks those of the home's credentials that may write facts.
        """
        given = _variables()
        given.update((name, flag) for name, flag in flags.items() if flag is not None)
        home = given["home"] = find_home(given.get("home"))
        if source := credentials or os.environ.get("ROTA_CREDENTIALS"):
            stored = read_credentials(source)
        else:
            stored = _left_in(home / (SERVICE_CREDENTIALS if service else OWNER_CREDENTIALS), given)
        if stored.get("role") in (ADMIN, AUDITOR) and given.get("namespace") != stored["role"]:
            given["scope"] = given.pop("namespace", given.get("scope"))
        settings = {name: value for name, value in (stored | given).items() if value is not None}
        if "job" in settings and not (stored or service or flags.get("url") or flags.get("home")):
            namespace, slash, _ = os.environ.get("ROTA_WORKLOAD", "").partition("/")
            settings = {"url": "", **({"scope": namespace} if slash else {}), **settings}
        else:
            settings.pop("job", None)
        if "url" not in settings:
            raise Unreachable(
                f"no cluster has been started in {home}: run `rota up`, or give --url"
            )
        _check_identity(stored, given)
        return cls.parse(settings)

    @classmethod
    def parse(cls, settings: dict[str, Any]) -> Self:
        if unknown := settings.keys() - {setting.name for setting in fields(cls)}:
            raise Invalid(f"{min(unknown)!r} is not a connection setting")
        return cls(**{name: _read(name, value) for name, value in settings.items()})

    @property
    def servers(self) -> list[str]:
        return [url.strip() for url in self.url.split(",")]

    @property
    def address(self) -> str:
        """The URL without any password in it, for messages."""
        return without_passwords(self.url)


def _variables() -> dict[str, Any]:
    found = {each.name: os.environ.get(f"ROTA_{each.name.upper()}") for each in fields(Connection)}
    return {name: value for name, value in found.items() if value}


def _left_in(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    if not os.access(path, os.F_OK):
        return {}
    stored = read_credentials(path)
    # The home's password is for the home's server, and is shown to no other.
    return stored if given.get("url") in (None, stored.get("url")) else {}


def _check_identity(stored: dict[str, Any], given: dict[str, Any]) -> None:
    """Say at once what the server would say by silence."""
    if stored.get("role") in (None, "owner", "service"):
        return
    if stored["role"] == "frontend" and (stored | given).get("principal") == SUPERUSER:
        raise Refused("Forbidden", f"a frontend may claim any principal but {SUPERUSER!r}")
    is_anyone = stored["role"] in ("frontend", "check")
    for name in ("namespace",) if is_anyone else ("namespace", "principal"):
        if given.get(name, stored.get(name)) != stored.get(name):
            raise Refused(
                "Forbidden",
                f"these credentials are for the {name} {stored.get(name)!r}, not {given[name]!r}",
            )


def _read(name: str, value: object) -> Any:
    text = str(value)
    if name in _PATHS:
        return Path(text).expanduser()
    if allowed := _NUMBERS.get(name):
        if not re.fullmatch("[0-9]{1,5}", text) or int(text) not in allowed:
            raise Invalid(f"{name} is {text!r}: use a number from {allowed[0]} to {allowed[-1]}")
        return int(text)
    if name == "http_url" and not re.fullmatch(r"https?://[^\s#?]+", text):
        raise Invalid(f"http_url is {text[:80]!r}: use an address such as https://rota.example.org")
    if name in _TOKENS and not _TOKENS[name].fullmatch(text):
        raise Invalid(
            f"{text[:80]!r} is not a {name}: "
            f"use 1 to {limits.TOKEN_LENGTH} letters, digits, '-' and '_'"
        )
    return text
