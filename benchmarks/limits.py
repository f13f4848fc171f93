"""The CPU time that it takes to refuse input past each limit, under a cap on memory.

The inputs are the tests' own. `python -m benchmarks.limits` prints the time of each.
"""

import asyncio
import gc
import json
import resource
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from rota.cli.main import GC_THRESHOLDS

from .figures import Figure, WrongResult, itemise

_ADDRESS_SPACE_BYTES = 2**30
_SLOWEST_NAMED = 3


async def measure(quick: bool) -> AsyncIterator[Figure]:
    command = [sys.executable, "-m", __name__, *(["--quick"] if quick else [])]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    if done.returncode:
        raise WrongResult(done.stderr[-500:])
    for what, times_s in json.loads(done.stdout).items():
        slowest = dict(sorted(times_s.items(), key=lambda pair: -pair[1])[:_SLOWEST_NAMED])
        yield Figure(
            f"the slowest of {len(times_s)} {what}, in {_ADDRESS_SPACE_BYTES >> 30} GiB",
            max(times_s.values()),
            "CPU s",
            at_most=1,
            note=itemise(slowest, digits=2),
        )


def _time_refusals(quick: bool) -> dict[str, dict[str, float]]:
    from tests.excesses import LARGE, LATE, SMALL  # late, since they take a while to make

    groups = {"refusals": SMALL + LARGE, "refusals at a long file's end": LATE}
    times_s: dict[str, dict[str, float]] = {}
    for what, excesses in ({"refusals": SMALL} if quick else groups).items():
        for name, says, staged in excesses:
            with staged() as attempt:
                gc.collect()  # what the last one left
                began_s = time.process_time()
                said = attempt()
                times_s.setdefault(what, {})[name] = time.process_time() - began_s
            if says not in said:
                raise WrongResult(f"{name}: {said[:200]!r} does not say {says!r}")
    return times_s


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE_BYTES, _ADDRESS_SPACE_BYTES))
    gc.set_threshold(*GC_THRESHOLDS)
    print(json.dumps(_time_refusals("--quick" in sys.argv), indent=2))
