"""Long work on a state, without stalling the service that keeps it."""

import asyncio
import gc
import os
import signal
from collections.abc import Callable
from typing import NoReturn


async def in_child(work: Callable[[], object], *, gives_way: bool = True) -> None:
    """Do it in a fork, which sees memory as it is now while this process carries on.

    One that `gives_way` to other processes can take long on a busy machine.
    """
    done, alive = os.pipe()
    if (child := os.fork()) == 0:
        _work_and_exit(work, alive, gives_way)
    os.close(alive)
    loop, exited = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(done, exited.set)
    try:
        await exited.wait()
        trouble = os.read(done, 1024)
    finally:
        loop.remove_reader(done)
        os.close(done)
        if not exited.is_set():
            os.kill(child, signal.SIGKILL)
        _, status = await asyncio.to_thread(os.waitpid, child, 0)
    if status:
        raise OSError(trouble.decode(errors="replace") or f"its process ended with status {status}")


def _work_and_exit(work: Callable[[], object], alive: int, gives_way: bool) -> NoReturn:
    status = 1
    try:
        gc.disable()
        signal.set_wakeup_fd(-1)
        # The parent's sockets and locks must not outlive the parent.
        os.closerange(3, alive)
        os.closerange(alive + 1, os.sysconf("SC_OPEN_MAX"))
        os.nice(5 if gives_way else 0)
        work()
        status = 0
    except Exception as error:
        os.write(alive, str(error).encode())
    finally:
        os._exit(status)
