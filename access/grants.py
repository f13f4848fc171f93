"""One holder of credentials: its role, and whom it may speak for."""

import secrets
from dataclasses import dataclass, field
from typing import Literal, Self

from ..events.errors import Invalid
from ..events.names import check_check, check_name, check_principal, check_token
from ..events.subjects import RESERVED_NAMESPACES, check_namespace, node_name, principal_token

Role = Literal[
    "user", "frontend", "agent", "auditor", "admin", "notifier", "check", "service", "owner"
]
"""`service` is for `rota serve`. `owner` is whoever can read ROTA_HOME, and may ask as anyone."""


def _new_password() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True, slots=True)
class Grant:
    role: Role
    name: str  # as a subject's token: a principal, a node, or a frontend's or service's name
    namespace: str | None = None
    password: str = field(default_factory=_new_password, repr=False)

    @classmethod
    def new(cls, role: Role, name: str, namespace: str | None = None) -> Self:
        name = principal_token(check_name(name) if role == "agent" else check_principal(name))
        if role in ("user", "frontend"):
            if namespace in RESERVED_NAMESPACES:
                raise Invalid(f"the namespace {namespace!r} is kept for the role of that name")
            return cls(role, name, check_token("default" if namespace is None else namespace))
        if namespace is not None:
            raise Invalid(f"the role {role} has no namespace; only user and frontend do")
        if role == "check":
            return cls(role, name, check_namespace(check_check(node_name(name))))
        return cls(role, name, role if role in RESERVED_NAMESPACES else None)

    @property
    def login(self) -> str:
        """Its NATS user. No two grants share one."""
        if self.role == "check":
            return check_namespace(self.name)
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def label(self) -> str:
        """The login as people write it, with its dots."""
        return node_name(self.login)
