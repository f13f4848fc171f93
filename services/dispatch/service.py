"""The dispatcher: it reads the hub and its workers into the books, and carries out the steps."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import NoReturn, assert_never

from ...client import Client, Fact
from ...events import limits
from ...events.bus.dispatch import answer_api
from ...events.bus.settings import Connection
from ...events.errors import Refused
from ...events.queries import Document
from . import steps
from .books import Books, Refusal
from .decide import decide
from .documents import CHECK_LABEL, read_copy, read_original, write_choice, write_copy
from .link import Link, ask
from .output import Output
from .records import Ticket
from .settings import DispatchSettings, WorkerSettings

_SWEEP_S = 1.0
_LASTING_REFUSALS = ("Malformed", "TooLarge", "TooLong", "NotLeaf", "Forbidden")

log = logging.getLogger(__name__)


async def run(connection: Connection, settings: DispatchSettings) -> None:
    """Until cancelled. Copies run on after that, for as long as their leases last."""
    await _Dispatcher(connection, settings).run()


class _Hub(Link):
    def __init__(
        self, connection: Connection, check: str, books: Books, act: Callable[[], None]
    ) -> None:
        super().__init__("the hub", connection, books.timing.beat_s)
        self.output: Output | None = None
        self._check, self._books, self._act = check, books, act

    async def begin(self, client: Client, position: int) -> list[Document]:
        if self.output:
            self._tasks.create_task(answer_api(client.bus, partial(self.output.read, client)))
        found = await ask(client, "allotments", position, check=self._check)
        running = await ask(client, "workloads", position, phases=["Running", "Stopping"])
        return found + [status for status in running if read_original(self._check, status)]

    def concerns(self, fact: Fact) -> bool:
        """A stop or a new limit of a whole array names none of its workloads."""
        match fact.type.removeprefix("rota.workload."):
            case "stopping":
                return not fact.data.get("pods")
            case "updated":
                return "timeLimit" in fact.data
            case "checked":
                return True  # perhaps the last of the others
        return self._check in fact.data.get("checks", ())

    def take(self, read: dict[int, Document | None], began_s: float) -> set[int]:
        originals = {
            id: read_original(self._check, each) if each else None for id, each in read.items()
        }
        self._books.hear_hub(originals, began_s, monotonic())
        self._act()
        return {id for id, original in originals.items() if original}

    def check_trouble(self, error: BaseException) -> None:
        if isinstance(error, Refused) and error.reason in ("Unauthorized", "Forbidden"):
            raise error
        super().check_trouble(error)


class _Worker(Link):
    def __init__(
        self, settings: WorkerSettings, check: str, books: Books, act: Callable[[], None], hub: Link
    ) -> None:
        super().__init__(settings.name, settings.connection(), books.timing.beat_s)
        self._queue = settings.queue
        self._check, self._books, self._act, self._hub = check, books, act, hub

    async def begin(self, client: Client, position: int) -> list[Document]:
        self._tasks.create_task(self._read_clock(client))
        return await ask(client, "workloads", position, selector=f"{CHECK_LABEL}={self._check}")

    def concerns(self, fact: Fact) -> bool:
        labels = fact.data.get("labels", {}) if fact.type == "rota.workload.queued" else {}
        return labels.get(CHECK_LABEL) == self._check

    def take(self, read: dict[int, Document | None], began_s: float) -> set[int]:
        copies = {
            id: read_copy(self._check, self.name, each) if each else None
            for id, each in read.items()
        }
        self._books.hear_worker(self.name, copies, monotonic())
        self._act()
        if copies:
            self._hub.ring()  # a new copy is judged by a later read
        return {id for id, copy in copies.items() if copy and not copy.ending}

    async def _read_clock(self, client: Client) -> NoReturn:
        while True:
            (clock,) = await ask(client, "lease", 0)
            self._books.hear_clock(self.name, clock["now"], monotonic())
            self._hub.ring()
            await asyncio.sleep(self._beat_s)

    def lease(self, ids: list[int], until_ms: int) -> None:
        for start in range(0, len(ids), limits.NAMES_PER_QUERY):
            some = ids[start : start + limits.NAMES_PER_QUERY]
            self.send(partial(ask, what="lease", position=0, ids=some, until=until_ms))

    def offer(self, ticket: Ticket, workload: Document) -> None:
        async def submit(client: Client) -> None:
            try:
                await client.submit(write_copy(self._check, ticket, self._queue, workload))
            except Refused as refused:
                if refused.reason != "NameTaken":  # or it has been offered already
                    may_pass = refused.reason not in _LASTING_REFUSALS
                    refusal = Refusal(refused.message, may_pass, monotonic())
                    self._books.hear_refusal(self.name, ticket, refusal)

        self.send(submit)


class _Dispatcher:
    def __init__(self, connection: Connection, settings: DispatchSettings) -> None:
        self._check = check = settings.check
        self._books = books = Books((each.name for each in settings.clusters), settings.timing)
        self._hub = _Hub(connection, check, books, self._act)
        self._workers = {
            each.name: _Worker(each, check, books, self._act, self._hub)
            for each in settings.clusters
        }
        self._hub.output = Output(check, self._workers)

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            for link in (self._hub, *self._workers.values()):
                tasks.create_task(link.run())
            while True:
                await asyncio.sleep(min(_SWEEP_S, self._books.timing.beat_s))
                self._act(sweep=True)

    def _act(self, sweep: bool = False) -> None:
        offers: list[steps.Offer] = []
        leases: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for step in decide(self._books, monotonic(), sweep):
            match step:
                case steps.Offer():
                    offers.append(step)
                case steps.Lease(place, until_ms):
                    leases[place.worker, until_ms].append(place.id)
                case steps.Seek(place):
                    self._workers[place.worker].ring(place.id)
                case steps.Permit() | steps.SetLimit() | steps.Withdraw():
                    self._workers[step.copy.place.worker].send(partial(self._tell_worker, step))
                case _:
                    self._hub.send(partial(self._tell_hub, step))
        for (name, until_ms), ids in leases.items():
            self._workers[name].lease(ids, until_ms)
        for start in range(0, len(offers), limits.PAGE_ITEMS):
            self._hub.send(partial(self._offer, offers[start : start + limits.PAGE_ITEMS]))

    async def _offer(self, offers: list[steps.Offer], hub: Client) -> None:
        """Env and scripts are read for each offer, and kept no longer."""
        ids = sorted({offer.ticket.id for offer in offers})
        found = await ask(hub, "submissions", 0, ids=ids)
        submissions = {(each["id"], each["allotment"]): each for each in found}
        for offer in offers:
            ticket = offer.ticket
            match submissions.get((ticket.id, ticket.allotment)):
                case {"workload": workload}:
                    self._workers[offer.worker].offer(ticket, workload)
                case {"obstacle": obstacle}:
                    self._books.hear_obstacle(ticket, obstacle)

    async def _tell_worker(self, step: steps.WorkerStep, worker: Client) -> None:
        copy = step.copy
        name, id = copy.subject, copy.place.id
        match step:
            case steps.Permit():
                await worker.check(self._check, name, "ready", id=id, allotment=copy.allotment)
            case steps.SetLimit():
                await worker.update(name, id=id, time_limit=step.time_limit)
            case steps.Withdraw():
                await worker.cancel(name, id=id)

    async def _tell_hub(self, step: steps.HubStep, hub: Client) -> None:
        original = step.original
        name, id, attempt = original.subject, original.ticket.id, original.attempt
        answer = partial(hub.check, self._check, name, id=id, allotment=original.ticket.allotment)
        match step:
            case steps.Choose():
                await answer("ready", message=write_choice(step.choice))
            case steps.Decline():
                await answer(step.answer, message=step.message[: limits.LABEL_LENGTH])
            case steps.Start():
                await hub.start(name, id=id, attempt=attempt)
            case steps.GiveUp():
                log.warning("giving %s up: %s", name, step.message)
                await hub.requeue(name, id=id, attempt=attempt, lost=step.message)
            case steps.Finish(ending=ending):
                await hub.finish(
                    name,
                    id=id,
                    attempt=attempt,
                    exit_code=ending.exit_code or 0,
                    lost=ending.exit_code is None,
                    message=ending.message[: limits.LABEL_LENGTH],
                    used=ending.used,
                )
            case _:
                assert_never(step)
