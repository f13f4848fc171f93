"""glibc keeps what a burst has freed, so a service would stay as large as it ever was."""

import asyncio
import ctypes
import time

ROUND_S = 5.0
_BUSY_CPU_S = 0.5  # since the last time; an idle service has freed nothing


async def give_memory_back() -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # other C libraries need no asking
    last_cpu_s = 0.0
    while trim:
        await asyncio.sleep(ROUND_S)
        if time.process_time() - last_cpu_s > _BUSY_CPU_S:
            trim(0)
            last_cpu_s = time.process_time()
