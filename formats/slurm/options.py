"""The flags that stand: the command line's, else the environment's, else the script's."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import TypeVar

from ...events.errors import Invalid
from .display import CLUSTER
from .flags import Flag, FlagTable

T = TypeVar("T")

_VARIABLES = {
    "ACCOUNT": "account",
    "ARRAY_INX": "array",
    "CONSTRAINT": "constraint",
    "CPUS_PER_GPU": "cpus-per-gpu",
    "ERROR": "error",
    "EXCLUSIVE": "exclusive",
    "EXPORT": "export",
    "GPUS": "gpus",
    "GPUS_PER_NODE": "gpus-per-node",
    "GPUS_PER_TASK": "gpus-per-task",
    "GRES": "gres",
    "INPUT": "input",
    "JOB_NAME": "job-name",
    "MEM_PER_CPU": "mem-per-cpu",
    "MEM_PER_GPU": "mem-per-gpu",
    "MEM_PER_NODE": "mem",
    "NO_REQUEUE": "no-requeue",
    "OPEN_MODE": "open-mode",
    "OUTPUT": "output",
    "PARTITION": "partition",
    "QOS": "qos",
    "REQUEUE": "requeue",
    "RESERVATION": "reservation",
    "SIGNAL": "signal",
    "TIMELIMIT": "time",
    "TRES_PER_TASK": "tres-per-task",
    "WAIT": "wait",
    "WCKEY": "wckey",
}
_RIVALS = (  # of each set, only the last one given stands
    {"mem", "mem-per-cpu", "mem-per-gpu"},
    {"cpus-per-task", "cpus-per-gpu"},
    {"requeue", "no-requeue"},
    {"priority", "nice"},
    {"format", "Format"},
)


def flags_from(
    environment: Mapping[str, str], prefix: str = "SBATCH_", names: Mapping[str, str] = _VARIABLES
) -> list[Flag]:
    """Those that variables such as SBATCH_PARTITION give."""
    variables = ((prefix + key, name) for key, name in names.items())
    return [Flag(name, environment[key], key) for key, name in variables if key in environment]


def _spelt_out(flag: Flag) -> list[Flag]:
    """`--tres-per-task=cpu=4,gres/gpu=1` says what two other flags do."""
    if flag.name != "tres-per-task":
        return [flag]
    flags = []
    for entry in flag.value.split(","):
        match = re.fullmatch(r"(cpu|gres[/:]gpu)[=:](.+)", entry)
        if not match:
            raise flag.error(f"{entry[:40]!r} cannot be honoured; only cpu=N and gres/gpu=N can")
        name = "cpus-per-task" if match[1] == "cpu" else "gpus-per-task"
        flags.append(Flag(name, match[2].replace("=", ":"), flag.place))
    return flags


class Options:
    """Later flags override earlier ones. What is not honoured is added to `notes`, or raised."""

    def __init__(self, table: FlagTable, flags: Iterable[Flag], notes: list[str]) -> None:
        self._flags: dict[str, Flag] = {}
        self._notes = notes
        for flag in chain.from_iterable(map(_spelt_out, flags)):
            for rival in next((names for names in _RIVALS if flag.name in names), ()):
                self._flags.pop(rival, None)
            if flag.name == "mail-type" and (earlier := self._flags.get(flag.name)):  # they add up
                flag = Flag(flag.name, f"{earlier.value},{flag.value}", flag.place)
            self._flags[flag.name] = flag
        for flag in self._flags.values():
            if flag.name in table.refused:
                raise flag.error(
                    "cannot be honoured, and the result would not be the same without it"
                )
            if flag.name == "clusters" and not {CLUSTER, "all"} & set(flag.value.split(",")):
                self._another_cluster(table, flag)
            elif flag.name in table.passed_over:
                self.pass_over(flag.name)

    def _another_cluster(self, table: FlagTable, flag: Flag) -> None:
        """A new job may as well run here. But here an id of that cluster's is some other job."""
        if table.command not in ("sbatch", "srun", "salloc"):
            raise flag.error(f"the only one is {CLUSTER}")
        self.pass_over(flag.name, f"; the only one is {CLUSTER}")

    def __contains__(self, name: str) -> bool:
        return name in self._flags

    def get(self, name: str, parser: Callable[[str], T]) -> T | None:
        """None if it is not given, or given empty."""
        flag = self._flags.get(name)
        try:
            return parser(flag.value) if flag and flag.value else None
        except Invalid as error:
            raise self.error(name, str(error)) from None

    def count(self, name: str) -> int | None:
        return self.get(name, parse_count)

    def words(self, name: str) -> set[str] | None:
        """Of a list with commas."""
        return self.get(name, lambda text: set(filter(None, text.split(","))))

    def pass_over(self, name: str, why: str = "") -> None:
        self.note(name, f"not honoured{why}")

    def note(self, name: str, text: str) -> None:
        self._notes.append(self._flags[name].about(text))

    def error(self, name: str, cause: str) -> Invalid:
        return self._flags[name].error(cause)


def parse_count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not int(text):
        raise Invalid(f"{text[:40]!r} is not a whole number above 0")
    return int(text)


def parse_integer(text: str) -> int:
    if not re.fullmatch("[-+]?[0-9]{1,9}", text):
        raise Invalid(f"{text[:40]!r} is not a whole number")
    return int(text)
