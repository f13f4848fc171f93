"""What an admin may say of a node's agent."""

import socket
from dataclasses import dataclass, field
from pathlib import Path

from ...events import limits
from ...events.manifests import DEFAULT
from ...events.quantities import Amounts


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentSettings:
    name: str = field(default_factory=socket.gethostname)
    flavor: str = DEFAULT
    labels: dict[str, str] = field(default_factory=dict)
    taints: tuple[str, ...] = ()
    resources: Amounts = field(default_factory=dict)  # beside, or in place of, what is found
    address: str = field(default_factory=socket.gethostname)
    spool: Path | None = None  # None: `agent` in the connection's home
    run_as: tuple[str, ...] = ()  # ACCOUNT, or NAMESPACE/OWNER=ACCOUNT
    cgroup: Path | None = None  # None: the one that systemd has delegated, if any
    engines: tuple[str, ...] = ()  # for containers; empty: those that are installed
    log_bytes: int = limits.LOG_BYTES
    health_command: str | None = None  # for the shell; the node takes pods while it exits with 0
    health_interval_ms: int = 30_000
