"""How workloads' `env` and `script` are stored, outside the log.

A value of the bucket holds one workload's under `podSets`. In a bundle, `others` lists those of
more workloads, each as a JSON merge patch of the first, so what they have in common stands once.
"""

from typing import Any

Tree = dict[str, Any]
"""By pod set: its `env` and its `script`."""


def changes(first: Tree, other: Tree) -> Tree:
    patch = dict.fromkeys(first.keys() - other.keys())
    for key, value in other.items():
        if value != (was := first.get(key)):
            patch[key] = changes(was, value) if was and isinstance(value, dict) else value
    return patch


def entry_of(stored: Tree, entry: int) -> Tree:
    """`entry` is the `secretsEntry` of the fact that queued the workload."""
    first: Tree = stored["podSets"]
    return _changed(first, stored["others"][entry - 1]) if entry else first


def _changed(first: Tree, patch: Tree) -> Tree:
    other = first.copy()
    for key, value in patch.items():
        if value is None:
            other.pop(key, None)
        else:
            other[key] = _changed(first.get(key, {}), value) if isinstance(value, dict) else value
    return other
