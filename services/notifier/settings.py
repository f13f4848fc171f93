"""The notifier's own file. It holds passwords, which is why it is no manifest in the log."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StrictInt, model_validator

from ...events.errors import Invalid
from ...events.models import Model
from ...events.notices import check_recipient, is_recipient
from ...events.values import Name, PositiveDuration, Principal
from ...formats.yaml_files import read_documents

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}


def _check_address(text: str) -> str:
    if "@" not in check_recipient(text):
        raise Invalid(f"{text!r} lacks an @ and a domain")
    return text


def _check_ascii(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise Invalid("should be one line of ASCII")
    return text


def _check_url(url: str) -> str:
    """Its errors never repeat it: a webhook's URL is often its password."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in url:
        raise Invalid("should be an http:// or https:// URL")
    if "@" in parts.netloc:
        raise Invalid("cannot hold a user or a password: give an Authorization under `headers`")
    return url


Address = Annotated[str, AfterValidator(_check_address)]
Ascii = Annotated[str, AfterValidator(_check_ascii)]


class Smtp(Model):
    host: Annotated[Ascii, Field(min_length=1)]
    port: Annotated[StrictInt, Field(ge=1, le=65_535)] | None = None
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    user: Ascii | None = None
    password: Ascii | None = Field(default=None, repr=False)
    sender: Address
    domain: Name
    addresses: dict[Principal, Address] = Field(default={})
    allow: list[Ascii] | None = None
    per_hour: Annotated[StrictInt, Field(ge=1)] = 600

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if (self.user is None) != (self.password is None):
            raise Invalid("give both a user and a password, or neither")
        if self.password is not None and self.tls == "none":
            raise Invalid("with `tls: none` the password would travel in clear")
        return self

    @property
    def server(self) -> tuple[str, int]:
        return self.host, self.port or _PORTS[self.tls]

    def address_of(self, recipient: str) -> str:
        if "@" in recipient:
            return recipient
        return self.addresses.get(recipient, f"{recipient}@{self.domain}")

    def allows(self, owner: str, recipient: str) -> bool:
        """An owner may always be told at the address that the admin has given it."""
        address = self.address_of(recipient).lower()
        patterns = [f"*@{self.domain}"] if self.allow is None else self.allow
        return is_recipient(address) and (
            address == self.address_of(owner).lower()
            or any(fnmatchcase(address, pattern.lower()) for pattern in patterns)
        )


class Webhook(Model):
    url: Annotated[Ascii, AfterValidator(_check_url)] = Field(repr=False)
    headers: dict[Name, Ascii] = Field(default={}, repr=False)


class NotifierSettings(Model):
    smtp: Smtp | None = None
    webhook: Webhook | None = None
    give_up_after_ms: PositiveDuration = 7 * 86_400_000

    @model_validator(mode="after")
    def _has_a_receiver(self) -> Self:
        if not (self.smtp or self.webhook):
            raise Invalid("give `smtp`, `webhook` or both")
        return self

    def obstacles(self, owner: str, recipients: list[str]) -> list[str]:
        """Why some of them would get no mail, in words for that owner."""
        if self.smtp is None:
            return ["this cluster sends no mail; notices go to its webhook"] * bool(recipients)
        return [
            f"{recipient} gets no mail: this cluster's admin does not allow that address"
            for recipient in recipients or [owner]
            if not self.smtp.allows(owner, recipient)
        ]


def read_settings(path: Path) -> NotifierSettings:
    documents = read_documents(path)
    if len(documents) != 1:
        raise Invalid(f"{path} should hold one YAML document, with `smtp`, `webhook` or both")
    return documents[0].parse(NotifierSettings.parse)
