"""A workload's `env` and `script` stay out of the log, which is for ever. It gets their hash.

Each value that is stored costs a write to disk, so what one sender submits for one owner in one
commit is bundled. Owners are kept apart, since a bundle stays until the last of its workloads ends.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pydantic_core import to_json

from ...events import limits
from ...events.errors import Refused
from ...events.facts import Ended, Fact, Queued
from ...events.requests import RequestMessage
from ...events.secrets import Tree, changes
from ...events.workloads import Workload
from ...projections.cluster.state import Cluster


@dataclass
class _Bundle:
    first: Tree
    salt: str
    others: list[Tree] = field(default_factory=list)
    others_bytes: int = 0

    def add(self, secrets: Tree) -> int | None:
        """Their entry, or None if there is no room for them."""
        patch = changes(self.first, secrets)
        others_bytes = self.others_bytes + len(to_json(patch))
        if others_bytes > limits.BUNDLE_BYTES:
            return None
        self.others.append(patch)
        self.others_bytes = others_bytes
        return len(self.others)

    @cached_property
    def value(self) -> bytes:
        return to_json({"podSets": self.first, "salt": self.salt, "others": self.others})

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.value).hexdigest()


class Kept(NamedTuple):
    key: str | None = None
    entry: int = 0


class Vault:
    """A key is the hash of a whole bundle, so all are made before any submit is answered."""

    def __init__(self, state: Cluster, messages: Iterable[RequestMessage], salt: bytes) -> None:
        self.secrets: dict[str, bytes] = {}
        """Those that a workload has come to need."""
        self._places: dict[int, tuple[_Bundle, int]] = {}  # by the identity of what is submitted
        may_bundle = _may_bundle(state)
        filling: dict[object, _Bundle] = {}
        for whose, workload, secrets in _submitted_secrets(messages):
            bundle = filling.get(whose)
            if may_bundle and bundle and (entry := bundle.add(secrets)):
                self._places[id(workload)] = bundle, entry
            else:
                bundle = filling[whose] = _Bundle(secrets, f"{salt.hex()}-{len(self._places)}")
                self._places[id(workload)] = bundle, 0

    def keep(self, workload: Workload) -> Kept:
        if id(workload) not in self._places:
            return Kept()
        bundle, entry = self._places[id(workload)]
        # A number grows as it becomes text, and a write that NATS refuses would stop all commits.
        if len(bundle.value) > limits.COMMIT_BYTES:
            excess = f"{len(bundle.value)} bytes; the limit is {limits.COMMIT_BYTES}"
            raise Refused("TooLarge", f"as text, its env and script take {excess}")
        self.secrets[bundle.key] = bundle.value
        return Kept(bundle.key, entry)


def _may_bundle(state: Cluster) -> bool:
    """Unasked only where no service of the first release can be reading the log."""
    chosen = state.config.settings.bundle_secrets
    return bool(state.pauses_by_default) if chosen is None else chosen


def _submitted_secrets(
    messages: Iterable[RequestMessage],
) -> Iterator[tuple[object, Workload, Tree]]:
    for message in messages:
        for ask in [each.ask for each in message.requests if type(each.ask) is Workload]:
            secrets = {
                pod_set.name: {"env": pod_set.env or {}, "script": pod_set.script}
                for pod_set in ask.pod_sets
                if pod_set.env or pod_set.script is not None
            }
            if secrets:
                yield (message.namespace, message.principal, ask.namespace, ask.owner), ask, secrets


def spent_secrets(state: Cluster, facts: list[Fact]) -> list[str]:
    """The keys that nothing needs once these facts are in the log."""
    new = {fact.id: fact.secrets for fact in facts if isinstance(fact, Queued) and fact.secrets}
    ended = (fact.id for fact in facts if isinstance(fact, Ended))
    let_go = Counter(key for id in ended if (key := state.secrets.get(id) or new.get(id)))
    taken = Counter(new.values())
    return [key for key, n in let_go.items() if n == state.secret_holders[key] + taken[key]]
