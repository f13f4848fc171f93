"""How long the command line takes, from starting the process to its exit."""

import os
import subprocess
import time
from collections.abc import AsyncIterator
from statistics import median

from rota.client import connect

from .figures import Figure, require
from .processes import ROTA, rota_up


def _time_ms(words: list[str], environment: dict[str, str]) -> tuple[float, str]:
    began_s = time.perf_counter()
    done = subprocess.run([*ROTA, *words], env=environment, capture_output=True, text=True)
    took_ms = 1000 * (time.perf_counter() - began_s)
    require(f"the end of rota {words[0]}", (done.returncode, done.stderr), (0, ""))
    return took_ms, done.stdout


async def measure(quick: bool) -> AsyncIterator[Figure]:
    runs = range(2 if quick else 12)
    async with rota_up() as (connection, _):
        # `pip install` compiles the sources. A checkout may have no bytecode, and may write none,
        # so a first run of each command, which does not count, compiles them into the home.
        environment = os.environ | {
            "ROTA_HOME": str(connection.home),
            "PYTHONPYCACHEPREFIX": str(connection.home / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        _, *helps = [_time_ms(["--help"], environment) for _ in runs]
        _, *submits = [_time_ms(["submit", "--", "true"], environment) for _ in runs]
        require("the help names submit", all("submit" in text for _, text in helps), True)
        async with connect(connection) as rota:
            for _, name in submits:
                require(name, (await (await rota.job(name.strip())).wait()).phase, "Succeeded")
    yield Figure("`rota --help`, median", median(ms for ms, _ in helps), "ms", at_most=150)
    yield Figure("`rota submit`, median", median(ms for ms, _ in submits), "ms", at_most=350)
