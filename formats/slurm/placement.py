"""Which nodes a job may have: --nodelist, --exclude, --constraint, and the type of its GPUs."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...events import limits
from ...events.errors import Invalid
from ...events.names import check_name
from ..files import decode, read_bytes
from .hostlists import expand_hostlist
from .nodes import Node
from .options import Options

_NODE = "node"  # the label that holds a node's name


@dataclass(slots=True)
class Placement:
    nodes: list[Node]  # of its partition, that are left to it
    flavors: list[str]
    labels: dict[str, str] = field(default_factory=dict)

    def keys(self) -> dict[str, Any]:
        keys = {"flavors": self.flavors, "nodeSelector": self.labels}
        return {key: value for key, value in keys.items() if value}

    def keep_to(self, names: list[str]) -> None:
        """Several are left for `one_set_for_each_node`."""
        self.labels[_NODE] = ",".join(names)
        self.nodes = [node for node in self.nodes if node.name in names]


def required_nodes(options: Options) -> list[str]:
    def read(text: str) -> list[str]:
        listed = decode(read_bytes(Path(text)), text) if "/" in text else text
        return list(map(check_name, dict.fromkeys(expand_hostlist(listed))))

    in_file = options.get("nodefile", lambda path: read(str(Path(path).absolute())))
    return options.get("nodelist", read) or in_file or []


def place(options: Options, gpu_types: list[str], nodes: list[Node] | None) -> Placement:
    """By what kind of node it asks for. `nodes` is None where the cluster has not been asked."""
    placement = Placement(nodes or [], gpu_types)
    if (text := options.get("constraint", str)) and not _constrain(placement, text):
        unknown = ": no node has such a flavor, or such a label that is `true`"
        options.pass_over("constraint", "" if nodes is None else unknown)
    placement.nodes = [
        node
        for node in placement.nodes
        if node.flavor in (placement.flavors or [node.flavor])
        and placement.labels.items() <= node.labels.items()
    ]
    return placement


def _constrain(placement: Placement, text: str) -> bool:
    """`a100|h100` is a choice of flavors, and `a100&ib` adds a label. False for anything else."""
    known = {node.flavor for node in placement.nodes}
    features = {feature for node in placement.nodes for feature in node.features}
    flavors, labels = placement.flavors, {}
    for term in re.split("[&,]", text):
        if "|" in term and term != text and not re.fullmatch(r"\(.*\)", term):
            return False  # Slurm reads `a|b&c` from the left
        choices = term.strip("()[]").split("|")
        if known.intersection(choices) and not (features - known).intersection(choices):
            flavors = [each for each in choices if each in known and each in (flavors or known)]
            if not flavors:
                raise Invalid(f"--constraint: no node is both {text[:60]} and of the GPUs' type")
        elif len(choices) == 1 and choices[0] in features:
            labels[choices[0]] = "true"
        else:
            return False
    placement.flavors, placement.labels = flavors, labels
    return True


def exclude(options: Options, placement: Placement) -> bool:
    """Whether any of its nodes is now left out."""
    names = set(options.get("exclude", expand_hostlist) or ())
    before = len(placement.nodes)
    placement.nodes = [node for node in placement.nodes if node.name not in names]
    return len(placement.nodes) < before


def pin(options: Options, placement: Placement, count: int, *, surveyed: bool) -> None:
    """Keep a job of `count` nodes to those that it names."""
    if names := required_nodes(options):
        flag = "nodelist" if "nodelist" in options else "nodefile"
        if len(names) == count == 1 or (surveyed and count <= min(len(names), limits.POD_SETS)):
            placement.keep_to(names[:count])
        else:
            options.pass_over(flag, f" for {count} nodes, of which it names {len(names)}")


def one_set_for_each_node(workload: dict[str, Any]) -> dict[str, Any]:
    """A selector holds one name, so a job that names several nodes needs a pod set for each."""
    names = workload.get("nodeSelector", {}).get(_NODE, "").split(",")
    if len(names) == 1:
        return workload
    from ...events.workloads import PodSet  # slow to load, and seldom needed

    shared = {key: workload[key] for key in workload.keys() & PodSet.known_keys - {"name"}}
    rest = {key: value for key, value in workload.items() if key not in shared}
    pod_sets = [
        shared | {"name": name, "count": 1, "nodeSelector": shared["nodeSelector"] | {_NODE: name}}
        for name in names
    ]
    return rest | {"podSets": pod_sets}
