"""How long commands take, from starting the process to its exit.

The machine's speed swings, so they take turns. The release's go to a cluster of its own.
"""

import os
import subprocess
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from rota.client import connect
from rota.events.bus.settings import Connection

from .figures import Figure, ratio, require
from .peers.release import RELEASE, RELEASED_PYTHON, without_release
from .peers.work import PAUSE_S
from .processes import ROTA, install_slurm_commands, rota_command, rota_up

_SCRIPT = "#!/bin/sh\n#SBATCH --time=10 --cpus-per-task=1\ntrue\n"
_SBATCH = ("--parsable", "job.sh")
_TARGETS_MS = {"rota --help": 150, "rota submit": 350}


class Shell:
    """Runs commands against one cluster, and times them."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.took_ms: defaultdict[str, list[float]] = defaultdict(list)
        self.queued: list[str] = []  # as the commands printed them
        (connection.home / "job.sh").write_text(_SCRIPT)
        # `pip install` compiles the sources. A checkout may have no bytecode, and may write none,
        # so a first run of each command, which does not count, compiles them into the home.
        self._environment = os.environ | {
            "ROTA_HOME": str(connection.home),
            "PYTHONPYCACHEPREFIX": str(connection.home / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def run(self, what: str, *words: str | Path) -> str:
        time.sleep(PAUSE_S)
        began_s = time.perf_counter()
        done = subprocess.run(
            words, env=self._environment, cwd=self.connection.home, capture_output=True, text=True
        )
        self.took_ms[what].append(1000 * (time.perf_counter() - began_s))
        require(f"the end of {what}", (done.returncode, done.stderr), (0, ""))
        return done.stdout.strip()

    def use_rota(self, *rota: str) -> None:
        require("the help names submit", "submit" in self.run("rota --help", *rota, "--help"), True)
        self.queued.append(self.run("rota submit", *rota, "submit", "--", "true"))
        self.queued.append(self.run("rota sbatch", *rota, "sbatch", *_SBATCH))

    def use_slurm(self, folder: Path) -> None:
        self.queued.append(self.run("sbatch", folder / "sbatch", *_SBATCH))
        id = self.run("sbatch", folder / "sbatch", "--hold", *_SBATCH)
        listed = self.run("squeue", folder / "squeue", "-h", "-j", id, "-o", "%T")
        shown = self.run("scontrol", folder / "scontrol", "show", "job", id)
        require("the held job", (listed, "JobState=PENDING" in shown), ("PENDING", True))
        self.run("scancel", folder / "scancel", id)
        state = self.run("sacct", folder / "sacct", "-nPX", "-j", id, "-o", "State")
        require("the cancelled job", state.split()[0], "CANCELLED")

    async def check_jobs(self) -> None:
        async with connect(self.connection) as rota:
            for name in self.queued:
                require(name, (await (await rota.job(name)).wait()).phase, "Succeeded")

    def median_ms(self, what: str) -> float:
        return median(self.took_ms[what][1:])


async def measure(quick: bool) -> AsyncIterator[Figure]:
    async with AsyncExitStack() as stack:
        today, release = Shell((await stack.enter_async_context(rota_up()))[0]), None
        if RELEASED_PYTHON.exists():
            release = Shell((await stack.enter_async_context(rota_up(python=RELEASED_PYTHON)))[0])
        folder = install_slurm_commands(today.connection.home)
        for _ in range(2 if quick else 16):
            today.use_rota(*ROTA)
            if release:
                release.use_rota(*rota_command(RELEASED_PYTHON))
            today.use_slurm(folder)
        for shell in filter(None, (today, release)):
            await shell.check_jobs()

    ours = {
        what: Figure(f"`{what}`, median", today.median_ms(what), "ms", None, _TARGETS_MS.get(what))
        for what in today.took_ms
    }
    for figure in ours.values():
        yield figure
    # The release's only `sbatch` is `rota sbatch`.
    for what, peer, target in (("rota submit", "rota submit", 1), ("sbatch", "rota sbatch", 0.5)):
        theirs = without_release(f"`{peer}`, median", "ms")
        if release:
            theirs = Figure(theirs.what, release.median_ms(peer), "ms")
        yield theirs
        yield ratio(f"`{what}`: rota over {RELEASE}", ours[what], theirs, at_most=target)
