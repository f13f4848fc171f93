"""The names of one cluster's subjects and streams."""

import re
from typing import Literal, NamedTuple

from . import limits

Writer = Literal["queues", "scheduler", "preemptor"]
WRITERS: tuple[Writer, ...] = ("queues", "scheduler", "preemptor")

# Roles that belong to no namespace ask under these; no workload can be in one.
ADMIN = "admin"
AGENT = "agent"
AUDITOR = "auditor"
RESERVED_NAMESPACES = (ADMIN, AGENT, AUDITOR)
CHECK_MARK = "@"  # no namespace can hold it, so `@NAME` is free for the check of that name

# What may stand in a subject: a prefix or a namespace, and the two halves of who asks.
TOKEN = re.compile(rf"[A-Za-z0-9_-]{{1,{limits.TOKEN_LENGTH}}}")
ASKING_NAMESPACE = re.compile(f"{CHECK_MARK}?{TOKEN.pattern}")
PRINCIPAL = re.compile(rf"[A-Za-z0-9_.~-]{{1,{limits.NAME_LENGTH}}}")

AGENT_QUERIES = ("assignments", "job", "tails")  # all that an agent may ask of api

SUPERUSER = "root"  # the one principal whose pods may run as root, so no frontend may claim it


def check_namespace(check: str) -> str:
    """What a check's holder asks under, and the feed that it hears."""
    return CHECK_MARK + check


def login_token(login: str) -> str:
    """The principal that a login of this name asks as."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", login)[: limits.TOKEN_LENGTH]


def principal_token(principal: str) -> str:
    """A dot would split a subject's token, so it travels as `~`, which no name holds."""
    return principal.replace(".", "~")


def principal_name(namespace: str | None, token: str) -> str:
    """Who asks under this token of a subject. An agent goes by the token itself."""
    return token if namespace == AGENT else node_name(token)


def node_token(node: str) -> str:
    """A node's name as one subject token, which is also its agent's principal."""
    return principal_token(node)


def node_name(token: str) -> str:
    return token.replace("~", ".")


class Subjects(NamedTuple):
    prefix: str = "rota"

    def stream(self, name: Literal["REQUESTS", "HEARTBEATS", "FACTS", "SECRETS", "PROBES"]) -> str:
        return f"{self.prefix.upper()}_{name}"

    def request(self, namespace: str, principal: str) -> str:
        return f"{self.prefix}.request.{namespace}.{principal_token(principal)}"

    def heartbeat(self, node: str) -> str:
        return f"{self.prefix}.heartbeat.{node_token(node)}"

    def facts(self, writer: str) -> str:
        return f"{self.prefix}.facts.{writer}"

    def feed(self, namespace: str) -> str:
        return f"{self.prefix}.feed.{namespace}"

    def query(self, namespace: str, principal: str, what: str) -> str:
        return f"{self.prefix}.query.{namespace}.{principal_token(principal)}.{what}"

    def agent(self, node: str, what: str) -> str:
        """Where api reaches a node's agent: to `wake` it, for `logs`, or to `call` into a pod."""
        return f"{self.prefix}.agent.{node_token(node)}.{what}"

    @property
    def ping(self) -> str:
        """Where every service answers the roll call."""
        return f"{self.prefix}.service.ping"

    @property
    def notifier(self) -> str:
        """Where api reaches it."""
        return f"{self.prefix}.service.notifier"

    @property
    def lease(self) -> str:
        """Where each instance of api tells the others what a dispatcher has granted."""
        return f"{self.prefix}.service.lease"

    def dispatcher(self, principal: str) -> str:
        """Where api asks the dispatchers that have this admin's credentials for output."""
        return f"{self.prefix}.service.dispatcher.{principal_token(principal)}"
