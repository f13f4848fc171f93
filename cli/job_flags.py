"""The flags that `rota submit` and `rota run` share, as the keys of a workload."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..client.environment import current_directory
from .flags import (
    TIME_HELP,
    Number,
    Text,
    Texts,
    read_memory,
    read_pairs,
    read_priority,
    read_time_limit,
    read_warning,
)

_MEMORY = "Of each pod, as in Slurm: 16G is 16Gi, 512 is 512Mi."
_SIGNAL = "Warn it before its time limit, and on preemption: USR1, USR1@5m or main:USR1@90."


@dataclass
class JobFlags:
    name: Annotated[Text, Option(help="Made up if not given.")] = None
    queue: Annotated[Text, Option("--queue", "-q", help="A LocalQueue or a leaf Queue.")] = None
    cpu: Annotated[Text, Option(help="Of each pod: 2, 0.5 or 500m.")] = None
    mem: Annotated[Text, Option(help=_MEMORY)] = None
    gpu: Annotated[Text, Option(help="Of each pod: whole devices, or a part of one.")] = None
    resource: Annotated[Texts, Option("--resource", "-r", help="Any other: NAME=Q.")] = None
    count: Annotated[Number, Option(help="Pods, which are admitted together.")] = None
    max_per_node: Annotated[Number, Option(help="The most pods on one node.")] = None
    flavor: Annotated[Texts, Option(help="A flavor that it may use.")] = None
    node_selector: Annotated[Texts, Option(help="A label of its nodes: NAME=VALUE.")] = None
    where: Annotated[Text, Option(help="Of its nodes' labels: 'zone in (a,b) or !spot'.")] = None
    tolerate: Annotated[Texts, Option(help="A taint: KEY, KEY=VALUE, or * for all.")] = None
    exclusive: Annotated[bool, Option("--exclusive", help="Give each pod a whole node.")] = False
    time: Annotated[Text, Option("--time", "-t", help=TIME_HELP)] = None
    signal: Annotated[Text, Option(help=_SIGNAL)] = None
    priority: Annotated[Text, Option(help="A number, or a PriorityClass.")] = None
    label: Annotated[Texts, Option("--label", "-l", help="NAME=VALUE.")] = None
    account: Annotated[Text, Option("--account", "-A", help="For `usage --by account`.")] = None
    image: Annotated[Text, Option(help="A container image to run it in.")] = None
    chdir: Annotated[Path, Option(help="Where it starts.")] = Path()
    env: Annotated[Texts, Option("--env", "-e", help="Set a variable: NAME=VALUE.")] = None
    clean_env: Annotated[bool, Option("--clean-env", help="Inherit no variables.")] = False

    def of_workload(self) -> dict[str, Any]:
        return given(
            name=self.name,
            queue=self.queue,
            priority=read_priority(self.priority),
            timeLimit=read_time_limit(self.time),
            warning=read_warning(self.signal),
            labels=read_pairs("--label", self.label) or None,
            account=self.account,
        )

    def of_pod_set(self) -> dict[str, Any]:
        resources = given(cpu=self.cpu, memory=read_memory(self.mem), gpu=self.gpu)
        return given(
            image=self.image,
            resources=(resources | read_pairs("--resource", self.resource)) or None,
            count=self.count,
            maxPerNode=self.max_per_node,
            flavors=self.flavor or None,
            nodeSelector=read_pairs("--node-selector", self.node_selector) or None,
            where=self.where,
            tolerations=self.tolerate or None,
            exclusive=self.exclusive or None,
        )

    @property
    def folder(self) -> Path:
        return self.chdir if self.chdir.is_absolute() else current_directory() / self.chdir

    @property
    def variables(self) -> dict[str, str]:
        return read_pairs("--env", self.env)


def given(**keys: object) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
