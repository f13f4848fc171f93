"""What an agent and its keeper say to each other, as lines of JSON on a Unix socket.

The keeper's first line has the status of every pod that it knows, and each later one of those that
changed. The agent's lines are `Orders`.
"""

import hashlib
import json
import socket
import struct
from asyncio import StreamWriter
from typing import Literal, NamedTuple, NotRequired, TypedDict

SCOPE_VARIABLE = "ROTA_KEEPER_SCOPE"
VERSION = "5"  # an agent replaces a keeper of any other, so raise it whenever orders change
LINE_BYTES = 2**30

CANNOT_RUN, NOT_FOUND = 126, 127  # exit codes, as a shell has them
OUT_OF_MEMORY = "killed for using more memory than it asked for"
VANISHED = "it vanished, and its exit code with it"

Cause = Literal["order", "limit", "node"]
"""Why a pod's end is not its own doing: it was stopped, or its node could not start it."""


class Identity(TypedDict):
    uid: int
    gid: int
    groups: list[int]


class Container(TypedDict):
    engine: str
    program: str
    env: dict[str, str]  # the engine's own
    image: str
    gpus: list[str]  # UUIDs
    cpus: float | None  # None: the node limits no pod's


class Launch(TypedDict):
    """All that it takes to start one pod."""

    pod: int
    workload: NotRequired[str]  # its subject, for a report of a pod that the cluster has given up
    command: list[str]
    script: str | None  # written to a file, whose path is added to `command`
    env: dict[str, str]
    workdir: str
    input: NotRequired[str]
    output: str | None
    error: str | None
    truncate: bool
    identity: Identity | None  # None: the keeper's own
    log_bytes: int
    cgroup: str | None
    cgroup_settings: dict[str, str]
    container: NotRequired[Container]
    joins: NotRequired[int]  # for a task: the first process in its pod's container
    memory_limit: NotRequired[int]  # in bytes, where no cgroup holds it to that


class Terms(TypedDict):
    """On which pods run, in place of all earlier ones. Times are on the lease's clock."""

    until_s: float | None  # when the lease runs out; None if this agent has yet to get one
    pods: list[int]  # that the cluster has
    pausing: list[int]  # those of them that must not outrun the lease
    leased_s: NotRequired[list[tuple[int, float]]]  # pods with a lease of their own, and its end
    limits_s: list[tuple[int, float]]
    grace_ms: int


class Leases(TypedDict):
    """Of the clients outside the cluster's jobs, whose tasks end if they fall silent."""

    attached: list[int]  # pods that end then too
    length_s: float
    in_touch_s: float  # for how long api has answered this node without a break


class Warn(TypedDict):
    pod: int
    signal: int
    to: str | None  # None: nobody in this pod, though its TERM waits as the others' does
    in_ms: int | None  # None: when it is told to stop


class Orders(TypedDict):
    stop: list[tuple[int, int]]  # a pod, and the milliseconds from TERM to KILL
    start: list[Launch]
    forget: list[int]
    terms: NotRequired[Terms]
    leases: NotRequired[Leases]
    warnings: NotRequired[list[Warn]]


class Used(TypedDict):
    cpuSeconds: float
    peakMemory: int
    outOfMemory: NotRequired[bool]


class Status(NamedTuple):
    pod: int
    ran: bool = False
    ended: bool = False
    exit_code: int | None = None  # of one that ended, unless it vanished
    message: str | None = None
    used: Used | None = None
    cause: Cause | None = None
    workload: str = ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def address(scope: str) -> str:
    """In Linux's abstract namespace, so that no deleted file parts an agent from its keeper."""
    return f"\0rota-keeper-{digest(scope)}"


def calls_address(scope: str) -> str:
    return f"\0rota-calls-{digest(f'{scope}/calls')}"


def peer_uid(writer: StreamWriter) -> int:
    """An abstract socket has no permissions, so each end checks who the other is."""
    connection: socket.socket = writer.get_extra_info("socket")
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])


def send(writer: StreamWriter, message: object) -> None:
    writer.write(json.dumps(message).encode() + b"\n")
