"""Run rota's benchmarks, beside Slurm, HyperQueue and its release where they are installed.

A wrong result exits with 1. A missed target is only reported.
"""

import argparse
import asyncio
import gc
import os
import signal
import sys
import traceback
from contextlib import aclosing
from importlib import import_module
from pathlib import Path

import uvloop

from rota.cli.main import GC_THRESHOLDS
from rota.events.errors import first_cause

from .figures import Figure
from .report import TABLE_HEAD, Results, as_json, as_svg, table_line

# Each is a module with `async def measure(quick)`, which yields figures.
ROWS = (
    *("jobs", "start", "steps", "admission", "lifecycles", "kueue"),
    *("decisions", "large", "scaling", "idle", "replay", "commands", "squeue", "telemetry"),
)
# Minutes each, so only when named.
LONG_ROWS = (
    "estimates",
    "restart",
    "upgrade",
    "retention",
    "history",
    "dashboard",
    "limits",
    "flood",
    "kube",
    "dispatch",
)
_PATIENCE_S = 1_200  # for one row


def _parse_flags() -> argparse.Namespace:
    def describe(rows: tuple[str, ...]) -> str:
        about = {row: import_module(f".{row}", __package__).__doc__ for row in rows}
        return "\n".join(f"  {row:11} {text.splitlines()[0]}" for row, text in about.items())

    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"rows:\n{describe(ROWS)}\n\nonly when named:\n{describe(LONG_ROWS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", default=ROWS)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that they work")
    parser.add_argument(
        "--out", type=Path, default=Path("build/bench"), help="for results.json and results.svg"
    )
    flags = parser.parse_args()
    if unknown := [row for row in flags.rows if row not in (*ROWS, *LONG_ROWS)]:
        parser.error(f"there is no row {unknown[0]!r}; --help lists them")
    return flags


async def _run(row: str, quick: bool, figures: list[Figure]) -> None:
    measure = import_module(f".{row}", __package__).measure
    # So that TERM, like INT, leaves no cluster behind.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    async with asyncio.timeout(_PATIENCE_S), aclosing(measure(quick)) as measuring:
        async for figure in measuring:
            figures.append(figure.without_target() if quick else figure)
            print(table_line(row, figures[-1]), flush=True)


def main() -> int:
    flags = _parse_flags()
    flags.out.mkdir(parents=True, exist_ok=True)
    for name in list(os.environ):  # one could lead a command to a cluster that matters
        if name.startswith(("ROTA_", "SLURM_", "SBATCH_")) and name != "ROTA_NATS_SERVER":
            del os.environ[name]
    gc.set_threshold(*GC_THRESHOLDS)  # some rows do a service's work in this process

    results: Results = {}
    failures: dict[str, str] = {}
    print(TABLE_HEAD, flush=True)
    for row in flags.rows:
        try:
            uvloop.run(_run(row, flags.quick, results.setdefault(row, [])))
        except (KeyboardInterrupt, asyncio.CancelledError):
            failures[row] = "interrupted"
            break
        except Exception as error:
            failures[row] = repr(first_cause(error))
            traceback.print_exc()
        gc.collect()
    (flags.out / "results.json").write_text(as_json(results, failures, flags.quick))
    (flags.out / "results.svg").write_text(as_svg(results))
    for row, failure in failures.items():
        print(f"{row} failed: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
