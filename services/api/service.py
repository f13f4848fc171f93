"""The api service: it follows the log, relays the feed, keeps the history and answers queries."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from nats.errors import Error as NatsError

from ...events.assignments import AssignmentsQuery
from ...events.bus.connection import Bus
from ...events.bus.dispatch import hear_leases
from ...events.bus.jetstream import Declined, Unanswered
from ...events.bus.log import Log
from ...events.bus.queries import serve_queries
from ...events.commits import Commit, Record
from ...events.dispatch import LeaseQuery, SubmissionsQuery
from ...events.errors import Refused, RotaError
from ...events.output import LogsQuery, TailsQuery
from ...events.queries import CheckupQuery, RecipientsQuery, ServicesQuery, Who, encode_refusal
from ...events.sign_in import SignInQuery
from ...events.steps import CallQuery, JobQuery, PodsQuery, SignalQuery
from ...events.subjects import AGENT, AGENT_QUERIES
from ...projections.history.database import Damaged, delete_database, open_database
from ...projections.history.history import History
from ..runtime.follower import Follower
from ..runtime.precedence import give_way
from ..runtime.presence import answer_pings, trouble_keys
from ..runtime.snapshots import snapshots_folder
from ..runtime.telemetry.export import open_tracer
from ..runtime.telemetry.tracer import Tracer
from .assignments import Dispatcher
from .calls import Switchboard, answer_pods
from .checkpoints import Checkpoint, Checkpoints
from .checkup import answer_checkup
from .feed import Relay
from .job_credential import answer_job
from .logs import keep_tails, relay_logs
from .monitor import Monitor
from .recipients import answer_recipients
from .roll_call import RollCall
from .routes import ROUTES, Routes, read_query
from .sign_in import answer_sign_in
from .storage import claim_file, resume
from .submissions import answer_submissions
from .view import View
from .waiting import reach_or_refuse

log = logging.getLogger(__name__)


async def run(bus: Bus, folder: Path) -> None:
    """Serve until cancelled. A history that cannot be trusted is made again from the log."""
    await give_way(snapshots_folder(bus))
    with claim_file(folder) as path:
        try:
            await _serve_from(bus, path)
        except* Damaged as faults:
            log.warning("%s; making it again from the log", faults.exceptions[0])
        # Once only: if a new file goes wrong too, the cause is not in the file.
        delete_database(path)
        await _serve_from(bus, path)


async def _serve_from(bus: Bus, path: Path) -> None:
    async with open_database(path) as database:
        checkpoint, history = await resume(database, Log(bus))
        with open_tracer("api") as tracer:
            await _Api(bus, checkpoint, history, path.with_suffix(".checkpoint"), tracer).serve()


class _Api:
    def __init__(
        self, bus: Bus, start: Checkpoint, history: History, scratch: Path, tracer: Tracer
    ) -> None:
        self._bus = bus
        self._history = history
        self._follower = Follower(bus, start.state, start.chain)
        self._view = View(start.state, history)
        self._relay = Relay(bus, start.feeds)
        self._checkpoints = Checkpoints(start, history, scratch)
        self._dispatcher = Dispatcher(bus, self._follower, tracer)
        self._roll_call = RollCall(bus)
        self._monitor = Monitor(bus, self._view, self._roll_call)
        self._tasks = asyncio.TaskGroup()
        self._live = False
        switchboard = Switchboard(bus, self._dispatcher)
        self._routes: Routes = {
            **ROUTES,
            ServicesQuery: lambda view, who, query: self._roll_call.answer(),
            CheckupQuery: partial(answer_checkup, bus, self._roll_call),
            RecipientsQuery: partial(answer_recipients, bus),
            AssignmentsQuery: lambda view, who, query: self._dispatcher.answer(who, query),
            LogsQuery: partial(relay_logs, bus, self._dispatcher),
            TailsQuery: partial(keep_tails, bus),
            LeaseQuery: self._dispatcher.leases.answer,
            SubmissionsQuery: partial(answer_submissions, self._dispatcher.secrets),
            PodsQuery: answer_pods,
            CallQuery: switchboard.call,
            SignalQuery: switchboard.signal,
            SignInQuery: partial(answer_sign_in, bus),
            JobQuery: partial(answer_job, bus, switchboard),
        }

    async def serve(self) -> None:
        async with self._tasks as tasks:
            tasks.create_task(self._history.database.watch())
            tasks.create_task(self._history.keep_up())
            tasks.create_task(self._follower.run(self._on_commit))
            if self._bus.connection.http_port is not None:
                self._open_port(tasks)
            await hear_leases(self._bus, self._dispatcher.leases.take)
            # Until it has caught up it stays silent, and leaves the queries to another instance.
            await self._follower.catch_up()
            self._live = True
            tasks.create_task(self._monitor.export())
            await self._relay.open()
            pings = await answer_pings(self._bus, "api", self._report)
            try:
                await serve_queries(self._bus, partial(self._answer, self._routes))
            finally:
                with suppress(NatsError):
                    await pings.unsubscribe()

    def _report(self) -> dict[str, object]:
        trouble = self._history.database.trouble
        return {"position": self._follower.state.position, **trouble_keys(trouble)}

    def _open_port(self, tasks: asyncio.TaskGroup) -> None:
        from .web.server import listen
        from .web.site import Site

        site = Site(
            self._bus,
            self._follower,
            self._routes,
            self._answer,
            self._monitor,
            self._roll_call,
            lambda: self._live,
        )
        tasks.create_task(site.serve(listen(self._bus.connection)))

    async def _on_commit(self, record: Record, commit: Commit) -> None:
        self._history.add(record, commit)
        if self._live:
            self._monitor.count(commit)
            await self._dispatcher.wake(commit)
        await self._relay.relay(record, commit)
        await self._checkpoints.count(commit, self._tasks, replaying=not self._live)
        await self._history.relieve()

    async def _answer(self, routes: Routes, who: Who, what: str, body: bytes) -> bytes:
        try:
            query = read_query(routes, what, body)
            if who.namespace == AGENT and what not in AGENT_QUERIES:
                raise Refused("Forbidden", "an agent may ask only for its assignments and its jobs")
            await reach_or_refuse(self._follower, query.position)
            return await routes[type(query)](self._view, who, query)
        except Refused as refusal:
            return encode_refusal(refusal)
        except (RotaError, Declined, Unanswered) as error:
            log.warning("the %s query: %s", what, error)
            return encode_refusal(Refused("Unavailable", "api cannot answer now; its log says why"))
        except Exception:  # one query must not end the service for everyone
            log.exception("the %s query failed", what)
            return encode_refusal(Refused("Internal", "api failed to answer; its log says why"))
