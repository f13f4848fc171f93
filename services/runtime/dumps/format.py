"""A head of 148 bytes (the format, a checksum and the position), and then JSON: see columns.py.

A new field of the state needs nothing here, if its default is right for all facts of earlier
releases. If it is not, or a field is renamed or changes its meaning, raise FORMAT, and turn the
older state into today's on loading, as released.py does. tests/formats/snapshots shows when.
"""

import gc
import hashlib
from copy import copy

from pydantic_core import from_json, to_json

from ....events import log_format
from ....projections.cluster.state import Cluster
from ..chain import Chain
from . import released
from .columns import Reader, Writer

FORMAT = 1
HEAD_BYTES = 64 + 64 + 20
_TITLE = b"rota snapshot %d" % FORMAT
# Made again on loading, so a release may change them.
_INDEXES = ("journal", "agenda", "deserted", "secret_holders", "_summaries", "_changed_nodes")


def dump_state(state: Cluster, chain: Chain) -> bytes:
    bare = copy(state)  # which also drops its caches
    vars(bare).update(dict.fromkeys(_INDEXES))
    document = {
        "log_format": log_format.FORMAT,
        "hashes": chain.recent_hashes,
        "state": Writer().column([bare]),
    }
    body = to_json(document)
    return _TITLE.ljust(64) + _checksum(body) + b"%020d" % state.position + body


def load_state(dump: bytes) -> tuple[Cluster, Chain]:
    """Raises ValueError, saying why, for one that cannot be trusted."""
    title, body = dump[:64].rstrip(), dump[HEAD_BYTES:]
    if dump[64:128] != _checksum(body):
        raise ValueError("it is damaged")
    if title not in (_TITLE, released.TITLE):
        raise ValueError("another version of rota wrote it")
    gc.disable()  # it would walk the growing state again and again, and find nothing
    try:
        state, hashes = _read(body) if title == _TITLE else released.read(body)
        _index(state)
        return state, Chain.of(state.position, hashes)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"this rota cannot read it ({error!r:.200})") from None
    finally:
        gc.enable()


def position_of(head: bytes) -> int | None:
    """None unless it is in the format that is written today."""
    position = head[128:HEAD_BYTES]
    return int(position) if head[:64].rstrip() == _TITLE and position.isdigit() else None


def _read(body: bytes) -> tuple[Cluster, list[str]]:
    document = from_json(body)
    # Else it could carry this rota past commits that it must refuse.
    if document["log_format"] > log_format.FORMAT:
        raise ValueError("a later version of rota wrote it")
    [state] = Reader().values(document["state"])
    return state, document["hashes"]


def _index(state: Cluster) -> None:
    empty = Cluster()
    vars(state).update({name: getattr(empty, name) for name in _INDEXES})
    state.secret_holders.update(state.secrets.values())
    for pod in list(state.pods.values()):
        state.add_pod(pod)
    for workload in state.workloads.values():
        state.refile(workload)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
