"""A fact in plain words, for `rota history`, `rota watch` and the dashboard."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ...events.manifests import DEFAULT
from ...events.plurals import counted

Data = dict[str, Any]

_LISTED = 6


def fact_words(event: Data) -> tuple[str, str]:
    """What happened, and its details, from a fact's CloudEvent."""
    type = event["type"].removeprefix("rota.")
    return type.removeprefix("workload."), "; ".join(filter(None, _DETAILS[type](event["data"])))


def node_trouble(node: Data) -> str | None:
    """Why a node, or a part of it, takes no work, from its status."""
    gpus = node.get("withdrawnGpus", ())
    which = "GPU {} is" if len(gpus) == 1 else "GPUs {} are"
    withdrawn = gpus and f"{which.format(', '.join(map(str, gpus)))} withdrawn"
    return "; ".join(filter(None, [node["reason"], withdrawn])) or None


def key_words(key: str) -> str:
    """`timeLimit` is `time limit`."""
    return re.sub("[A-Z]", lambda letter: f" {letter[0].lower()}", key)


def value_words(value: object) -> str:
    """Any value of a fact or a status, so that a new key needs no words of its own."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return _some(
            f"{key} {value_words(each)}" for key, each in value.items() if each is not None
        )
    return _some(map(value_words, value)) if isinstance(value, list | tuple) else str(value)


def _manifest_name(manifest: Data) -> str:
    name = manifest.get("name", "")
    if manifest["kind"] == "LocalQueue":
        name = f"{manifest.get('namespace', DEFAULT)}/{name}"
    return f"{manifest['kind']} {name}".strip()


def _some(words: Iterable[str]) -> str:
    listed = list(words)
    more = f" and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
    return ", ".join(listed[:_LISTED]) + more


def _pods(data: Data) -> str:
    return counted(len(data["pods"]), "pod")


def _places(data: Data) -> str:
    nodes = Counter(
        pod["node"] or ("another cluster" if pod.get("remote") else "an external flavor")
        for pod in data["pods"]
    )
    return f"{_pods(data)} on {_some(nodes)}"


def _given(data: Data, *keys: str) -> list[str]:
    return [f"{key_words(key)} {value_words(data[key])}" for key in keys if key in data]


def _queued(data: Data) -> list[str]:
    sets = (f"{each['count']} x {value_words(each['resources'])}" for each in data["podSets"])
    return [*_given(data, "id", "queue", "priority", "indexes"), *sets]


def _said(data: Data) -> str:
    return ": ".join(data[key] for key in ("cause", "reason", "message") if key in data)


def _updated(data: Data) -> list[str]:
    phrases = {
        "id": "",
        "held": "it is held" if data.get("held") else "it is no longer held",
        "backoffOver": "the time that it waited for has come",
        "beyondCap": "its priority may be above the queue's cap",
        "succeededLate": "pods that were given up had succeeded",
    }
    return [
        phrases.get(key, f"{key_words(key)} is now {value_words(value)}")
        for key, value in data.items()
    ]


def _back_in_line(data: Data) -> list[str]:
    until = data.get("backoffUntil")
    return [_said(data), f"the next try is at {until}" if until else ""]


def _ended(data: Data) -> list[str]:
    said = _said(data)
    return [data["phase"], said, *(each for each in _given(data, "exitCode") if each not in said)]


def _node(data: Data) -> list[str]:
    troubles = _given(data, "taints", "failedGpus", "withdrawn")
    return [*_given(data, "flavor"), value_words(data["resources"]), *troubles]


def _manifests(data: Data) -> list[str]:
    return [_some(map(_manifest_name, data["manifests"])), *data.get("warnings", ())]


_DETAILS: dict[str, Callable[[Data], list[str]]] = {
    "workload.queued": _queued,
    "workload.updated": _updated,
    "workload.allotted": lambda data: [
        *_given(data, "allotment", "queue", "checks"),
        _places(data),
    ],
    "workload.checked": lambda data: [
        f"{data['check']} {'timed out, so' if data.get('silent') else 'says'} {data['answer']}",
        _said(data),
    ],
    "workload.unallotted": _back_in_line,
    "workload.admitted": lambda data: [*_given(data, "attempt", "queue"), _places(data)],
    "workload.started": lambda data: [_pods(data)],
    "workload.reserved": lambda data: [_places(data), *_given(data, "start")],
    "workload.unreserved": lambda data: [_said(data)],
    "workload.preempted": lambda data: [
        f"{_pods(data)} for {data['claimant']}",
        *_given(data, "rule"),
        _said(data),
    ],
    "workload.stopping": lambda data: [_said(data)],
    "workload.released": lambda data: [_pods(data), *_given(data, "exitCode")],
    "workload.requeued": _back_in_line,
    "workload.ended": _ended,
    "node.joined": _node,
    "node.changed": _node,
    "node.lost": lambda data: [],
    "config.applied": _manifests,
    "config.deleted": _manifests,
    "log.restored": lambda data: [f"from the backup of {data['backup']}"],
    "log.signed": lambda data: [f"by {data['key'][:24]}"],
    "budget.marked": lambda data: [
        f"{data['spentHours']:,.3f} of {data['hours']:,.3f} {data['resource']}-hours",
        *_given(data, "queue", "percent", "renews"),
    ],
    "request.rejected": lambda data: [_said(data)],
    "request.ignored": lambda data: [_said(data)],
}
