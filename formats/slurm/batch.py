"""An sbatch command line as a workload."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...events import limits
from ...events.errors import Invalid
from ...events.indexes import parse_indexes
from ..srun.variables import SRUN
from .flags import BadUsage, is_utf8
from .job import job_keys
from .job_flags import SBATCH
from .nodes import Node
from .options import Options, flags_from, parse_count
from .placement import in_pod_sets
from .script import Script, read_script, started_with, wrap

if TYPE_CHECKING:
    from ...events.workloads import Workload

_COUNTING_TASKS = ("ntasks", "ntasks-per-node", "ntasks-per-gpu", "gpus-per-task")


class Submission(NamedTuple):
    """All that can be read without a cluster."""

    script: Script
    arguments: list[str]
    options: Options
    notes: list[str]


class Batch(NamedTuple):
    keys: dict[str, Any]  # of a workload; the queue manager checks them
    script_name: str
    options: Options
    notes: list[str]

    @property
    def workload(self) -> "Workload":
        """Checked here instead. Loading the models to do so nearly doubles sbatch's time."""
        from ...events.workloads import Workload

        try:
            return Workload.parse(in_pod_sets(self.keys))
        except Invalid as error:
            raise self.malformed(error) from None

    def malformed(self, cause: Exception) -> Invalid:
        return Invalid(f"{self.script_name}: as a Workload, {cause}")


def read_batch(words: list[str], environment: Mapping[str, str], folder: Path) -> Batch:
    """As `rota sbatch` means it. `environment` and `folder` are the submitter's."""
    return as_batch(read_submission(words, environment), environment, folder)


def read_submission(words: list[str], environment: Mapping[str, str]) -> Submission:
    notes: list[str] = []
    typed, left = SBATCH.read(words)
    wrapped = [flag.value for flag in typed if flag.name == "wrap"]
    if wrapped and left:
        raise BadUsage(f"--wrap takes the place of a script, but {left[0][:60]!r} follows it")
    path, *arguments = left or ["-"]
    if not all(map(is_utf8, left)):
        raise BadUsage("the script's name, or one of its arguments, is not UTF-8 text")
    script = wrap(wrapped[-1]) if wrapped else read_script(path, notes)
    options = Options(SBATCH, [*script.flags, *flags_from(environment), *typed], notes)
    if any(flag.name == "wrap" for flag in script.flags):
        options.pass_over("wrap", " in a script; the script itself runs")
    if options.get("kill-on-invalid-dep", str) not in (None, "yes"):
        options.pass_over("kill-on-invalid-dep", "; such a job is always cancelled")
    return Submission(script, arguments, options, notes)


def as_batch(
    submission: Submission,
    environment: Mapping[str, str],
    folder: Path,
    nodes: list[Node] | None = None,
) -> Batch:
    """Given its partition's `nodes` it is Slurm's sbatch, whose script runs on the first alone."""
    script, options = submission.script, submission.options
    as_slurm = nodes is not None
    keys = job_keys(options, script.name, environment, folder, nodes)
    keys["env"][SRUN] = "steps" if as_slurm else "share"
    if as_slurm:
        keys["labels"] |= _shown(script, keys["env"], folder)
        if not any(flag in options for flag in _COUNTING_TASKS):
            # Lightning, for one, starts its own processes only where these are not set.
            del keys["env"]["SLURM_NTASKS"], keys["env"]["SLURM_NPROCS"]
    if "count" in keys and as_slurm:
        keys["once"] = True
    elif "count" in keys:
        submission.notes.append(
            "the script runs on every node, so a line without srun runs once on each; "
            "under the sbatch of `rota slurm install` it runs on the first alone, as in Slurm"
        )
    array = options.get("array", _array)
    keys |= {
        "array": array,
        "script": started_with(script.text, submission.arguments, options.get("input", _input)),
        "output": options.get("output", str) or ("slurm-%A_%a.out" if array else "slurm-%j.out"),
        "error": options.get("error", str),
        "openMode": options.get("open-mode", _open_mode),
    }
    given = {key: value for key, value in keys.items() if value is not None}
    return Batch(given, script.name, options, submission.notes)


def _shown(script: Script, env: dict[str, str], folder: Path) -> dict[str, str]:
    """Labels for what scontrol tells of a job, and the log would not hold otherwise."""
    labels = {
        "script": script.path and str(folder / script.path)[: limits.LABEL_LENGTH],
        "tasks": env["SLURM_NTASKS"],
        "cpus-per-task": env.get("SLURM_CPUS_PER_TASK"),
    }
    return {key: text for key, text in labels.items() if text and text != "1"}


def _input(text: str) -> str | None:
    if "%" in text:
        raise Invalid("symbols such as %j cannot be honoured in its name")
    return None if text.lower() in ("/dev/null", "none") else text


def _open_mode(text: str) -> str:
    for mode in ("append", "truncate"):
        if mode.startswith(text.lower()):
            return mode
    raise Invalid(f"{text[:40]!r} is neither append nor truncate")


def _array(text: str) -> dict[str, Any]:
    indexes, percent, cap = text.partition("%")
    parse_indexes(indexes := indexes.strip("[]"))
    return {"indexes": indexes} | ({"maxRunning": parse_count(cap)} if percent else {})
