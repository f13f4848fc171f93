"""Nodes, tasks, CPUs, memory and GPUs as one pod set: a pod for each node."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...events import limits
from ...events.errors import Invalid, Refused
from ...events.quantities import GPU, WHOLE, Amounts, format_amounts
from .nodes import Node
from .options import Options, parse_count
from .placement import Placement, place, placement_keys, required_nodes
from .values import Gres, parse_gres, parse_slurm_size

_GPU_FLAGS = ("gpus-per-node", "gpus-per-task", "gpus", "gres")  # of several, the first stands
_SHOWN_AS_GIVEN = (*_GPU_FLAGS[:3], "cpus-per-task", "cpus-per-gpu", "ntasks-per-gpu")


class Allocation(NamedTuple):
    pod_set: dict[str, Any]
    variables: dict[str, str]


class _Shape(NamedTuple):
    """One way to lay a job out. Every node gets as much as the fullest."""

    nodes: int
    tasks: int
    gpus: dict[str, int]  # of each node, by each flag that asks for any
    resources: Amounts  # of each node

    @property
    def tasks_per_node(self) -> int:
        return _divide_up(self.tasks, self.nodes)

    def fits(self, node: Node) -> bool:
        return all(node.capacity.get(name, 0) >= each for name, each in self.resources.items())


def allocate(options: Options, nodes: list[Node] | None = None) -> Allocation:
    """Given the `nodes` of its partition, a job is spread over as many as it needs."""
    gpus = {flag: asked for flag in _GPU_FLAGS if (asked := _gpus_asked(options, flag))}
    types = [each.type for each in next(iter(gpus.values()), ()) if each.type]
    placement = place(options, list(dict.fromkeys(types)), nodes or [])
    shape = _choose(_shapes(options, gpus), placement, must_fit=bool(nodes))
    _note_rounding(options, gpus, shape)

    resources = shape.resources | _all_the_memory(options, shape, placement)
    others: Counter[str] = Counter()
    for each in _other_gres(options) + _licenses(options, shape.nodes):
        others[each.name] += each.amount
    pod_set: dict[str, Any] = {"resources": format_amounts(resources) | others}
    pod_set |= placement_keys(options, placement, shape.nodes)
    if options.get("exclusive", str):
        options.pass_over("exclusive", "; a node is shared with all, or with nobody")
    elif "exclusive" in options:
        pod_set["exclusive"] = True
    if shape.nodes > 1:
        pod_set |= {"count": shape.nodes, "maxPerNode": 1}
    return Allocation(pod_set, _variables(options, shape))


def _shapes(options: Options, gpus: dict[str, list[Gres]]) -> Iterator[_Shape]:
    """On the fewest nodes that the flags allow, and then on each number more."""
    asked = {flag: sum(each.amount for each in listed) for flag, listed in gpus.items()}
    named = len(required_nodes(options))
    fewest, most = options.get("nodes", _node_range) or (named or 1, limits.PODS_PER_WORKLOAD)
    tasks, per_node = _tasks(options, asked), options.count("ntasks-per-node")
    nodes = max(min(fewest, tasks), _divide_up(tasks, per_node or tasks)) if tasks else fewest
    if nodes > most:
        flag = "ntasks" if "ntasks" in options else "ntasks-per-node"
        raise options.error(flag, f"{tasks} tasks at {per_node} a node need {nodes} nodes")
    if nodes < fewest and "nodes" in options:
        options.note("nodes", f"lowered to {nodes}, the number of tasks")
    for count in range(nodes, max(nodes, min(most, tasks or asked.get("gpus", 0))) + 1):
        yield _shape(options, asked, count, tasks)


def _tasks(options: Options, gpus: dict[str, int]) -> int | None:
    """Of the whole job, if that does not depend on how many nodes it has."""
    total, per_gpu = gpus.get("gpus", 0), options.count("ntasks-per-gpu")
    per_task = gpus.get("gpus-per-task")
    implied = total * per_gpu if per_gpu else total // per_task if per_task else 0
    return options.count("ntasks") or implied or None


def _shape(options: Options, asked: dict[str, int], nodes: int, tasks: int | None) -> _Shape:
    per_gpu = options.count("ntasks-per-gpu")
    on_a_node = asked.get("gpus-per-node") or asked.get("gres", 0)
    tasks = tasks or nodes * (options.count("ntasks-per-node") or on_a_node * (per_gpu or 0) or 1)
    per_node = _divide_up(tasks, nodes)
    gpus = {
        flag: each * per_node if flag == "gpus-per-task" else each for flag, each in asked.items()
    }
    if "gpus" in gpus:
        gpus["gpus"] = _divide_up(gpus["gpus"], nodes)
    gpu_count = next(iter(gpus.values()), _divide_up(per_node, per_gpu) if per_gpu else 0)
    cpus = max(
        per_node * (options.count("cpus-per-task") or 1),
        gpu_count * (options.count("cpus-per-gpu") or 0),
        options.count("mincpus") or 0,
    )
    if "overcommit" in options:
        cpus = options.count("cpus-per-task") or 1
    sizes = (("mem", 1), ("mem-per-cpu", cpus), ("mem-per-gpu", gpu_count))
    memory = max((options.get(flag, parse_slurm_size) or 0) * times for flag, times in sizes)
    amounts = {"cpu": cpus * WHOLE, "memory": memory, GPU: gpu_count * WHOLE}
    return _Shape(nodes, tasks, gpus, {name: each for name, each in amounts.items() if each})


def _choose(shapes: Iterator[_Shape], placement: Placement, *, must_fit: bool) -> _Shape:
    """The first for which there are nodes. If there are only too few, it waits for more."""
    nodes, names = placement.nodes, set(placement.named)
    named = [node for node in nodes if node.name in names]
    kinds = Counter(tuple(node.capacity.items()) for node in nodes)
    samples = {tuple(node.capacity.items()): node for node in nodes}
    first_to_fit = None
    for shape in shapes:
        fitting = sum(count for kind, count in kinds.items() if shape.fits(samples[kind]))
        if sum(map(shape.fits, named)) < min(len(names), shape.nodes):
            fitting = 0
        if fitting >= shape.nodes or not must_fit:
            return shape
        first_to_fit = first_to_fit or (shape if fitting else None)
    if first_to_fit is None:
        wanted = ", ".join(map(" ".join, format_amounts(shape.resources).items()))
        cause = f"no node that it may use has {wanted}"
        raise Refused("NeverFits", f"Requested node configuration is not available: {cause}")
    return first_to_fit


def _node_range(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    fewest, most = parse_count(first), parse_count(last or first)
    if not fewest <= min(most, limits.PODS_PER_WORKLOAD):
        raise Invalid(f"{text} is not a count or range within 1-{limits.PODS_PER_WORKLOAD}")
    return fewest, most


def _gpus_asked(options: Options, flag: str) -> list[Gres]:
    prefix = "" if flag == "gres" else f"{GPU}:"
    asked = options.get(flag, lambda text: parse_gres(re.sub("^|(?<=,)", prefix, text)))
    return [each for each in asked or () if each.name == GPU]


def _note_rounding(options: Options, gpus: dict[str, list[Gres]], shape: _Shape) -> None:
    """Say where the job does not get just the GPUs that its flags ask for."""
    if not gpus:
        return
    first, *others = gpus
    for flag in others:
        types = ([each.type for each in gpus[name]] for name in (flag, first))
        if shape.gpus[flag] != shape.gpus[first] or next(types) != next(types):
            options.pass_over(flag, f" for GPUs, since --{first} is given too")
    amount, each = sum(each.amount for each in gpus[first]), shape.gpus[first]
    asked = {"gpus": amount, "gpus-per-task": amount * shape.tasks}.get(first)
    if asked and asked != each * shape.nodes:
        held = f"each of the {shape.nodes} nodes gets {each}"
        options.note(first, f"{held}, so the job holds {each * shape.nodes} GPUs and not {asked}")


def _all_the_memory(options: Options, shape: _Shape, placement: Placement) -> Amounts:
    """--mem=0 is that of the smallest node that would do."""
    for flag in ("mem", "mem-per-cpu", "mem-per-gpu"):
        if options.get(flag, parse_slurm_size) == 0:
            fitting = list(filter(shape.fits, placement.nodes))
            nodes = [node for node in fitting if node.name in placement.named] or fitting
            if least := min((node.capacity.get("memory", 0) for node in nodes), default=0):
                return {"memory": least}
            options.pass_over(flag, ": 0 would be all of a node's memory; none is set aside")
    return {}


def _other_gres(options: Options) -> list[Gres]:
    others = [each for each in options.get("gres", parse_gres) or () if each.name != GPU]
    for each in others:
        if each.type:
            options.pass_over("gres", f" for the type {each.type}; any {each.name} will do")
    return others


def _licenses(options: Options, nodes: int) -> list[Gres]:
    if nodes > 1 and "licenses" in options:
        options.pass_over("licenses", " for a job of several nodes")
        return []
    return options.get("licenses", lambda text: parse_gres(re.sub(r"@[\w.-]*", "", text))) or []


def _variables(options: Options, shape: _Shape) -> dict[str, str]:
    """Those that only the flags know. The agent sets the rest when the pod starts."""
    variables = {"SLURM_NTASKS": str(shape.tasks), "SLURM_NPROCS": str(shape.tasks)}
    if "ntasks-per-node" in options:
        variables["SLURM_NTASKS_PER_NODE"] = str(shape.tasks_per_node)
    for flag in _SHOWN_AS_GIVEN:
        if text := options.get(flag, str):
            variables[f"SLURM_{flag.upper().replace('-', '_')}"] = text
    for flag in ("mem-per-cpu", "mem-per-gpu"):
        if size := options.get(flag, parse_slurm_size):
            variables[f"SLURM_{flag.upper().replace('-', '_')}"] = str(_divide_up(size, 2**20))
    return variables


def _divide_up(amount: int, parts: int) -> int:
    return -(-amount // parts)
