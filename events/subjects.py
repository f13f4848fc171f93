"""The names of one cluster's subjects and streams."""

import re
from dataclasses import dataclass
from typing import Literal

from . import limits

Writer = Literal["queues", "scheduler", "preemptor"]
WRITERS: tuple[Writer, ...] = ("queues", "scheduler", "preemptor")

# Roles that belong to no namespace ask under these; no workload can be in one.
ADMIN = "admin"
AGENT = "agent"
AUDITOR = "auditor"
RESERVED_NAMESPACES = (ADMIN, AGENT, AUDITOR)

SUPERUSER = "root"  # the one principal whose pods may run as root, so no frontend may claim it


def login_token(login: str) -> str:
    """The principal that a login of this name asks as."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", login)[: limits.TOKEN_LENGTH]


def node_token(node: str) -> str:
    """A node's name as one subject token, which is also its agent's principal."""
    return node.replace(".", "~")


def node_name(token: str) -> str:
    return token.replace("~", ".")


@dataclass(frozen=True, slots=True)
class Subjects:
    prefix: str = "rota"

    def stream(self, name: Literal["REQUESTS", "HEARTBEATS", "FACTS", "SECRETS"]) -> str:
        return f"{self.prefix.upper()}_{name}"

    def request(self, namespace: str, principal: str) -> str:
        return f"{self.prefix}.request.{namespace}.{principal}"

    def heartbeat(self, node: str) -> str:
        return f"{self.prefix}.heartbeat.{node_token(node)}"

    def facts(self, writer: str) -> str:
        return f"{self.prefix}.facts.{writer}"

    def feed(self, namespace: str) -> str:
        return f"{self.prefix}.feed.{namespace}"

    def query(self, namespace: str, principal: str, what: str) -> str:
        return f"{self.prefix}.query.{namespace}.{principal}.{what}"

    def agent(self, node: str, what: str) -> str:
        """Where api reaches a node's agent: to `wake` it, or for `logs`."""
        return f"{self.prefix}.agent.{node_token(node)}.{what}"
