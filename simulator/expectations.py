"""Comparing what a scenario expects with the status documents."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..events.errors import Invalid
from ..events.manifests import DEFAULT
from ..events.models import Path, suggestion
from ..events.quantities import parse_quantity
from ..projections.cluster.state import Cluster
from ..projections.cluster.status import Document, local_queue_status, short_name
from ..projections.cluster.window_status import node_status_at
from ..services.foresight.documents import Documents
from .scenario import Expectation


class Mismatch(NamedTuple):
    path: Path
    cause: str


def _differs(path: Path, expected: object, found: object) -> Mismatch:
    return Mismatch(path, f"expected {json.dumps(expected)}, found {json.dumps(found)}")


def _full_name(name: str) -> str:
    return name if "/" in name else f"{DEFAULT}/{name}"


def mismatches(
    expectation: Expectation, state: Cluster, now_ms: int, admitted: list[str]
) -> Iterator[Mismatch]:
    """`admitted` has the subjects admitted since the last expectation."""
    if expectation.admitted is not None:
        expected, found = map(short_name, expectation.admitted), map(short_name, admitted)
        yield from _compare(("admitted",), list(expected), list(found))

    documents, nodes = Documents(state, now_ms), state.lost_nodes | state.nodes
    kinds: dict[str, tuple[Mapping[str, Any], Callable[[Any], Document]]] = {
        "workloads": (state.names, lambda id: documents.workload(state.by_id(id))),  # type: ignore[arg-type]
        "queues": (state.config.queues, documents.queue),
        "localQueues": (state.config.local_queues, lambda local: local_queue_status(state, local)),
        "nodes": (nodes, lambda node: node_status_at(state, node, now_ms)),
    }
    for kind, entries in expectation.wire().items():
        for name, keys in entries.items() if kind in kinds else ():
            known, describe = kinds[kind]
            key = _full_name(name) if kind in ("workloads", "localQueues") else name
            if key in known:
                yield from _compare_keys((kind, name), keys, describe(known[key]))
            else:
                hint = suggestion(name, map(short_name, known))
                yield Mismatch((kind, name), f"there is none of that name{hint}")


def _compare_keys(path: Path, expected: dict[str, Any], document: Document) -> Iterator[Mismatch]:
    for key, value in expected.items():
        if key not in document:
            yield Mismatch((*path, key), f"unknown key{suggestion(key, document)}")
        elif key in ("guarantee", "max", "used", "capacity", "resources"):
            yield from _compare_amounts((*path, key), value, document[key])
        elif key == "pending" and isinstance(value, list):
            yield from _compare((*path, key), [short_name(str(n)) for n in value], document[key])
        else:
            yield from _compare((*path, key), value, document[key])


def _compare(path: Path, expected: object, found: object) -> Iterator[Mismatch]:
    if expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield _differs(path, expected, found)


def _compare_amounts(path: Path, expected: object, found: Any) -> Iterator[Mismatch]:
    """Only what is given is compared, by value; what is absent counts as 0."""
    if not isinstance(expected, dict):
        yield _differs(path, expected, found)
        return
    by_flavor = path[0] == "queues" and len(path) == 3
    for key, value in expected.items():
        if by_flavor:
            yield from _compare_amounts((*path, key), value, found.get(key, {}))
            continue
        try:
            if parse_quantity(key, value) != parse_quantity(key, found.get(key, 0)):
                yield _differs((*path, key), value, found.get(key, 0))
        except Invalid as error:
            yield Mismatch((*path, key), str(error))
