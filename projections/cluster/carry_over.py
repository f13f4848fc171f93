"""The lines under a new config, without going through the work of the queues that it left alone."""

from collections.abc import Mapping

from .agenda import Agenda
from .config import Config
from .lines import Lines
from .spending import Marks
from .tree import TreeQueue
from .workloads import Workload


def carried_over(
    old: Lines, config: Config, workloads: Mapping[int, Workload], marks: Marks, agenda: Agenda
) -> Lines:
    if _rules_beside_queues(old.config) != _rules_beside_queues(config):
        return Lines(config, workloads, marks, workloads)
    alike = _alike(old.config, config)
    unchanged = set(alike.values())
    unsure = [id for line, ids in old.ids.items() if line.grows for id in ids]
    for (namespace, queue), pending in agenda.pending.items():
        if config.resolve(namespace, queue) not in unchanged:
            unsure += pending
    for queue, pods in agenda.pods_in.items():
        if config.leaf(queue) not in unchanged:  # an elastic set there may now grow
            unsure += [pod.workload_id for pod in pods.values() if not pod.stray]
    lines = Lines(config, workloads, marks, unsure)
    for line, ids in old.ids.items():
        if line.leaf in alike and not line.grows:
            lines.adopt(line._replace(leaf=alike[line.leaf]), ids)
    return lines


def _rules_beside_queues(config: Config) -> dict[object, object]:
    """Any kind of manifest but a Node may bear on the lines of any leaf."""
    return {key: each for key, each in config.manifests.items() if key[0] not in ("Queue", "Node")}


def _alike(before: Config, after: Config) -> dict[TreeQueue, TreeQueue]:
    """Each queue that is as it was, with all above it, and its successor."""
    alike: dict[TreeQueue, TreeQueue] = {}
    for name, old in before.queues.items():
        new = after.queues.get(name)
        is_same = new and (new.manifest, new.is_leaf) == (old.manifest, old.is_leaf)
        if new and is_same and (old.parent is None or old.parent in alike):
            alike[old] = new
    return alike
