"""Which nodes a job may have: --nodelist, --exclude, --constraint, and the type of its GPUs.

Most jobs have none of these, so what they need is loaded late.
"""

from pathlib import Path
from typing import Any, NamedTuple

from ...events.errors import Refused
from ...events.names import check_name
from ..files import decode, read_bytes
from .hostlists import expand_hostlist
from .nodes import Node
from .options import Options

_NODE = "node"  # the label that holds a node's name
_PARTS = "parts"  # no key of a workload: `in_pod_sets` takes it out


class Placement(NamedTuple):
    nodes: list[Node]  # of its partition, that are left to it
    named: list[str]  # those that it must have
    flavors: list[str]
    where: str = ""  # but for the named
    tolerations: tuple[str, ...] = ()


def required_nodes(options: Options) -> list[str]:
    in_file = options.get("nodefile", lambda path: _hosts(str(Path(path).absolute())))
    return options.get("nodelist", _hosts) or in_file or []


def excluded_nodes(options: Options) -> list[str]:
    return options.get("exclude", _hosts) or []


def _hosts(text: str) -> list[str]:
    listed = decode(read_bytes(Path(text)), text) if "/" in text else text
    return list(map(check_name, dict.fromkeys(expand_hostlist(listed))))


def place(options: Options, gpu_types: list[str], nodes: list[Node]) -> Placement:
    """`nodes` are its partition's, if the cluster has been asked."""
    of_its_type = [node for node in nodes if node.flavor in (gpu_types or [node.flavor])]
    placement = Placement(of_its_type, required_nodes(options), gpu_types)
    if "constraint" in options or "exclude" in options or any(node.taints for node in nodes):
        return _narrowed(options, placement)
    return placement


def _narrowed(options: Options, placement: Placement) -> Placement:
    """Slurm has no taints, so a job tolerates those whose keys it names as features."""
    from ...events.expressions import FLAVOR_LABEL, among, joined, parse_expression
    from ...events.taints import untolerated
    from .features import Constraint, parse_constraint

    constraint = Constraint("", [])
    if "*" in (options.get("constraint", str) or ""):
        options.pass_over("constraint", ", since it counts nodes")
    else:
        constraint = options.get("constraint", parse_constraint) or constraint
    excluded = excluded_nodes(options)
    if both := set(excluded).intersection(placement.named):
        raise Refused("NeverFits", f"{min(both)} is excluded, and a node that the job must have")
    shunned = among(_NODE, excluded, negated=True) if excluded else ""
    where = joined("and", [constraint.where, shunned])

    def suits(node: Node) -> bool:
        labels = node.labels | {_NODE: node.name, FLAVOR_LABEL: node.flavor}
        return not where or parse_expression(where).holds(labels)

    suiting = list(filter(suits, placement.nodes))
    taints = {node.name: untolerated(node.taints, constraint.features) for node in suiting}
    left = [node for node in suiting if not taints[node.name]]
    meant = [name for name in placement.named or taints if name in taints]
    if meant and all(taints[name] for name in meant):
        cause = f"{meant[0]} has the taint {taints[meant[0]][0]}, whose key -C does not name"
        raise Refused("NeverFits", f"Requested node configuration is not available: {cause}")
    known = {feature for node in placement.nodes for feature in node.features}
    if placement.nodes and not left and (unknown := set(constraint.features) - known):
        raise Refused(
            "NotFound", f"Invalid feature specification: it may use no node with {min(unknown)}"
        )
    return placement._replace(nodes=left, where=where, tolerations=tuple(constraint.features))


def placement_keys(options: Options, placement: Placement, count: int) -> dict[str, Any]:
    """For the pod set of a job of `count` nodes."""
    flavors = {node.flavor for node in placement.nodes}
    in_brackets = "[" in (options.get("constraint", str) or "")
    if in_brackets and count > 1 and not flavors.issuperset(placement.tolerations):
        options.pass_over("constraint", " for its [ ]: each node may have any of those features")
    keys: dict[str, Any] = {
        "flavors": placement.flavors,
        "where": placement.where,
        "tolerations": list(placement.tolerations),
    }
    if placement.named:
        parts = _parts(placement, count, by_size="exclusive" in options)
        keys |= {_PARTS: parts} if len(parts) > 1 else {"where": parts[0]["where"]}
    return {key: value for key, value in keys.items() if value}


def _parts(placement: Placement, count: int, *, by_size: bool) -> list[dict[str, Any]]:
    """A pod set takes one kind of node. So each kind that is named has one, as have any others."""
    from ...events.expressions import among, joined

    def part(name: str, count: int, names: list[str], negated: bool = False) -> dict[str, Any]:
        where = joined("and", [placement.where, among(_NODE, names, negated=negated)])
        return {"name": name, "count": count, "where": where}

    named = placement.named
    if count < len(named):
        return [part("named", count, named)]
    kind_of = {
        node.name: (node.flavor, by_size and (node.cpus, node.capacity.get("gpu", 0)))
        for node in placement.nodes
    }
    kinds: dict[object, list[str]] = {}
    for name in named:
        kinds.setdefault(kind_of.get(name), []).append(name)
    parts = [part(names[0], len(names), names) for names in kinds.values()]
    if count > len(named):
        parts.append(part("other-nodes", count - len(named), named, negated=True))
    return parts


def in_pod_sets(workload: dict[str, Any]) -> dict[str, Any]:
    """With a pod set for each of its parts, if it has any."""
    if _PARTS not in workload:
        return workload
    from ...events.workloads import PodSet

    shared = {key: workload[key] for key in workload.keys() & PodSet.known_keys - {"name"}}
    rest = {key: value for key, value in workload.items() if key not in shared and key != _PARTS}
    return rest | {"podSets": [shared | part for part in workload[_PARTS]]}
