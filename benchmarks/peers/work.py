"""What rota and its peers are all asked to do."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

from ..figures import require

CPUS = 64  # declared, whatever the machine has
PAUSE_S = 0.05  # between jobs that should each find the cluster idle
_SHARED = {f"VARIABLE_{n:02}": f"/opt/module-{n:02}/lib:" * 3 for n in range(60)}


def environment(number: int) -> dict[str, str]:
    """4 KB, as `sbatch` sends from a login shell. One variable differs from job to job."""
    return {"PATH": os.defpath, **_SHARED, "SAMPLE": str(number)}


def stamp_command(file: Path) -> str:
    """For a shell. It notes when it ran."""
    return f"date +%s.%N >>{shlex.quote(str(file))}"


def checked_stamp_command(file: Path, number: int) -> str:
    """It fails unless it was given `environment(number)`."""
    return f'[ "$SAMPLE" = {number} ] && {stamp_command(file)}'


def median_start_ms(file: Path, submitted_s: list[float]) -> float:
    started_s = [float(line) for line in file.read_text().split()]
    require("jobs that ran", len(started_s), len(submitted_s))
    return 1000 * median(b - a for a, b in zip(submitted_s, started_s, strict=True))


def main(start: Callable[[Path], object]) -> None:
    """The arguments are an empty folder, a method of what `start` gives, and a number of jobs."""
    _, folder, work, jobs = sys.argv
    print(getattr(start(Path(folder)), work)(int(jobs)), flush=True)
