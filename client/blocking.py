"""The async client behind blocking calls. It runs on a thread of its own, so notebooks can too."""

import asyncio
import atexit
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ..events.bus.settings import Connection
from ..events.errors import Refused, Unreachable
from .checks import Allotment
from .client import Client, connect
from .facts import Fact
from .jobs import Job

P = ParamSpec("P")
T = TypeVar("T")


class ClientThread:
    """Holds a connection open, and runs coroutines beside it for other threads."""

    def __init__(self, connection: Connection | None, settings: dict[str, Any]) -> None:
        self._opened: Future[Client] = Future()
        self._failure: Exception = Unreachable("the connection to the cluster has been closed")
        self._accepting = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._hold(connection, settings)), name="rota", daemon=True
        )
        self._thread.start()
        self.client = self._opened.result()
        atexit.register(self.close)

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if not self._accepting:
                coroutine.close()
                raise self._failure
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        future = self.start(coroutine)
        try:
            return future.result()
        except CancelledError:
            raise self._failure from None
        finally:
            future.cancel()  # after Ctrl-C

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            if self._accepting:
                self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _hold(self, connection: Connection | None, settings: dict[str, Any]) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with connect(connection, **settings) as client:
                self._accepting = True
                self._opened.set_result(client)
                await self._closing.wait()
        except Exception as error:
            self._failure = error
            if not self._opened.done():
                self._opened.set_exception(error)
        with self._lock:
            self._accepting = False
        await asyncio.sleep(0)  # what was just accepted becomes a task, which the loop then cancels


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @wraps(method)
    def call(self: "BlockingClient | BlockingJob", /, *args: P.args, **keys: P.kwargs) -> T:
        return self._thread.run(method(self._twin, *args, **keys))

    return call


class BlockingJob:
    """A `Job` whose methods block. Tasks are async only, so it has no `enter` or `attach`."""

    def __init__(self, thread: ClientThread, job: Job) -> None:
        self._thread, self._twin = thread, job
        self.namespace, self.name = job.namespace, job.name
        self.id, self.is_array = job.id, job.is_array

    def __str__(self) -> str:
        return str(self._twin)

    def __repr__(self) -> str:
        return repr(self._twin)

    admitted = _blocking(Job.admitted)
    wait = _blocking(Job.wait)
    status = _blocking(Job.status)
    cancel = _blocking(Job.cancel)


class BlockingClient:
    """A `Client` whose methods block. Threads may share one."""

    def __init__(self, thread: ClientThread) -> None:
        self._thread, self._twin = thread, thread.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._thread.close()

    def submit(self, workload: Mapping[str, Any] | None = None, /, **keys: Any) -> BlockingJob:
        return BlockingJob(self._thread, self._thread.run(self._twin.submit(workload, **keys)))

    def submit_all(self, workloads: Iterable[Mapping[str, Any]]) -> list[BlockingJob | Refused]:
        answers = self._thread.run(self._twin.submit_all(list(workloads)))
        return [BlockingJob(self._thread, a) if isinstance(a, Job) else a for a in answers]

    def job(self, name: str) -> BlockingJob:
        return BlockingJob(self._thread, self._thread.run(self._twin.job(name)))

    def jobs(self, *names: str, **filters: Any) -> list[BlockingJob]:
        jobs = self._thread.run(self._twin.jobs(*names, **filters))
        return [BlockingJob(self._thread, job) for job in jobs]

    def watch(self, after: int | None = None) -> Iterator[Fact]:
        """Each fact after a position, or after this call, once and in order."""
        return self._each(self._twin.watch(self.head() if after is None else after))

    def follow_check(self, check: str) -> Iterator[Allotment]:
        """The open allotments that have this check, each new one, and each again as it closes."""
        return self._each(self._twin.follow_check(check))

    def _each(self, items: AsyncGenerator[T, None]) -> Iterator[T]:
        async def next_item() -> T:
            return await anext(items)

        async def stop() -> None:
            await items.aclose()

        try:
            while True:
                yield self._thread.run(next_item())
        finally:
            with suppress(Unreachable):
                self._thread.start(stop())

    update = _blocking(Client.update)
    hold = _blocking(Client.hold)
    release = _blocking(Client.release)
    cancel = _blocking(Client.cancel)
    requeue = _blocking(Client.requeue)
    signal = _blocking(Client.signal)
    start = _blocking(Client.start)
    finish = _blocking(Client.finish)
    check = _blocking(Client.check)
    answer = _blocking(Client.answer)
    allotments = _blocking(Client.allotments)
    apply = _blocking(Client.apply)
    delete = _blocking(Client.delete)
    get = _blocking(Client.get)
    explain = _blocking(Client.explain)
    preview = _blocking(Client.preview)
    head = _blocking(Client.head)
    history = _blocking(Client.history)


def connect_blocking(connection: Connection | None = None, **settings: Any) -> BlockingClient:
    """As `connect`, for scripts and notebooks. Use it in a `with`, or call `close`."""
    return BlockingClient(ClientThread(connection, settings))
