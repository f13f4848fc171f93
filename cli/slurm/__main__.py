"""Runs the command that its first argument names, and words errors as Slurm does.

That argument is the path of a file whose `#!` line runs this module, such as `bin/squeue`.
"""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

from ...events.errors import RotaError, first_cause
from ...formats.slurm.flags import Answered
from ..core_nats import load_core_nats
from ..rendering.terminal import note

_OFTEN_WITHOUT_NATS = ("scontrol", "srun")


def run(command: str, arguments: list[str]) -> int:
    try:
        if command not in _OFTEN_WITHOUT_NATS:
            load_core_nats()
        exit_code: int = import_module(f".{command}", __package__).main(arguments)
        sys.stdout.flush()
    except Answered as answer:
        print(answer)
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("ROTA_DEBUG"):
            raise
        return _report(command, first_cause(error))
    return exit_code


def _report(command: str, error: BaseException) -> int:
    if isinstance(error, BrokenPipeError):  # as in `squeue | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    if isinstance(error, RotaError | OSError):
        note(f"{command}: error: {error}")
    else:
        note(f"{command}: internal error: {error!r} (ROTA_DEBUG=1 shows where)")
    return 1


if __name__ == "__main__":
    # Most of a short command's objects are its modules, so looking for garbage among them is waste.
    gc.set_threshold(200_000)
    code = run(sys.argv[1].rpartition("/")[2], sys.argv[2:])
    with suppress(OSError):  # `run` has reported what matters
        sys.stdout.flush()
    os._exit(code)  # taking the modules apart would only keep the caller waiting
