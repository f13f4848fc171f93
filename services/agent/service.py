"""The agent: it asks what its node should be running, and makes it so."""

import asyncio
import logging
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import NoReturn

from ...events.assignments import (
    ASSIGNMENTS,
    Assignment,
    Assignments,
    AssignmentsQuery,
    PodSetSecrets,
)
from ...events.bus.agents import NO_COMMIT, listen
from ...events.bus.connection import Bus, open_bus
from ...events.bus.queries import ask_raw
from ...events.bus.settings import Connection
from ...events.errors import Invalid, Refused, RotaError, TimedOut
from ...events.names import check_name
from ...events.output import Chunk, OutputQuery
from ...events.quantities import describe_amounts
from ...events.steps import NodeCall
from ...events.subjects import AGENT, node_token
from ..runtime.telemetry.export import open_tracer
from ..runtime.telemetry.tracer import Tracer
from .accounts import Accounts
from .calls import Calls
from .cgroups import claim_cgroups
from .engines import find_engines
from .fencing import Fencing
from .gpu_meter import GpuMeter
from .gpus import Gpus
from .health import Health
from .holder import Holder
from .job_socket import JobSocket
from .keeper.processes import allow_many_files
from .keeper.protocol import Launch, Orders, Status, Terms
from .launches import Launcher
from .link import Link, open_link, retire
from .pulse import Pulse
from .reports import Reports
from .roster import Roster
from .settings import AgentSettings
from .spool import Spool
from .tails import Tails

_ANSWER_S = (2.0, 30.0)  # at first, in case api has died; at most, in case it is slow
_RETRY_S = 0.2
_PRUNE_S = 3600

log = logging.getLogger(__name__)


async def run(connection: Connection, settings: AgentSettings) -> None:
    """Until cancelled. Pods run on after that, and the next agent of the node takes them over."""
    if sys.platform != "linux":
        raise Invalid("the agent runs on Linux only")
    allow_many_files()
    node = check_name(settings.name)
    connection = replace(connection, namespace=AGENT, principal=node_token(node))
    root = settings.spool or connection.home / "agent"
    spool = Spool(root, connection.prefix, node, settings.log_bytes)
    accounts = Accounts(settings.run_as)
    gpus = Gpus()
    with spool.sole_use():
        cgroups, engines = claim_cgroups(settings.cgroup), find_engines(settings.engines)
        launcher = Launcher(node, gpus, cgroups, settings.log_bytes, engines)
        settings = replace(settings, labels=settings.labels | launcher.labels())
        holder, health = Holder(node, spool.root / "holder"), Health(settings, spool.root)
        pulse = Pulse(settings, gpus, holder, health)
        log.info("node %s offers %s", node, describe_amounts(pulse.node.resources))
        async with open_bus(connection, name=f"agent {node}", persistent=True) as bus:
            with open_tracer("agent") as tracer:
                await Agent(bus, spool, pulse, accounts, launcher, tracer).run()


class Agent:
    def __init__(
        self,
        bus: Bus,
        spool: Spool,
        pulse: Pulse,
        accounts: Accounts,
        launcher: Launcher,
        tracer: Tracer,
    ) -> None:
        self._bus = bus
        self._spool = spool
        self._pulse = pulse
        self._accounts = accounts
        self._launcher = launcher
        self._tracer = tracer
        self._node = launcher.node
        self._woken = asyncio.Event()
        self._woken_at = 0
        self._log = ""
        self._gpu_meter = GpuMeter(launcher.gpus)
        self._roster = Roster(Reports(self._node, "", self._gpu_meter))  # until the log is known
        self._link: Link | None = None
        self._calls = Calls("", accounts, launcher)
        self._fencing = Fencing(self._tell_keeper)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            listening = asyncio.Event()
            answers = self._wake, self._read, self._call
            tasks.create_task(listen(self._bus, self._node, *answers, listening))
            await listening.wait()
            beating = self._pulse.beat(self._bus, self._fencing, lambda: self._roster.running())
            tasks.create_task(beating)
            tasks.create_task(self._pulse.health.watch(self._health_changed))
            tasks.create_task(self._pulse.watch_gpus())
            tasks.create_task(self._gpu_meter.watch(lambda: self._roster.assigned))
            tasks.create_task(self._prune())
            await self._await_name()  # which also tells which log it is
            former: set[str] = set()
            while True:
                scope = self._spool.scope(self._log)
                for other in (former | self._spool.unfinished_scopes()) - {scope}:
                    tasks.create_task(retire(other, self._spool.prepare(other)))
                await self._serve(scope)
                former = {scope}

    async def _await_name(self) -> None:
        """A refused agent needs a keeper only to kill pods of its own.

        One that shares the holder's process table, as a container may, would find the holder's.
        """
        holder = self._pulse.holder
        while True:
            answer = await self._ask()
            holder.heed(answer, monotonic())
            had_keeper = self._spool.scope(self._log) in self._spool.unfinished_scopes()
            if holder.not_refused.is_set() or had_keeper:
                return
            await self._rest(answer)

    async def _rest(self, answer: Assignments) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(answer.ask_again_ms / 1000):
                await self._woken.wait()

    async def _serve(self, scope: str) -> None:
        """Until the cluster has another log."""
        reports = Reports(self._node, scope, self._gpu_meter)
        self._roster = Roster(reports)
        self._link = None
        self._fencing.forget_pods()
        self._calls = Calls(scope, self._accounts, self._launcher)
        async with asyncio.TaskGroup() as tasks:
            reporting = tasks.create_task(reports.send(self._bus))
            tails = Tails(self._log, partial(self._spool.tail, scope))
            storing = tasks.create_task(tails.send(self._bus))
            attending = tasks.create_task(self._attend(scope, tails))
            job_socket = tasks.create_task(
                JobSocket(self._bus, scope, self._accounts, self._calls).serve()
            )
            while True:
                asked_s = monotonic()
                answer = await self._ask()
                if self._spool.scope(self._log) != scope:
                    break
                await self._follow(scope, answer, asked_s)
                await self._rest(answer)
            reporting.cancel()
            storing.cancel()
            attending.cancel()
            job_socket.cancel()

    async def _attend(self, scope: str, tails: Tails) -> NoReturn:
        """Listen to the keeper, and replace it if it is killed."""
        while True:
            async with open_link(scope, self._spool.prepare(scope)) as (link, statuses):
                self._roster.meet_keeper(statuses)
                tails.hear(statuses)
                self._link = link
                self._fencing.tell_keeper()
                self._woken.set()
                while (changes := await link.receive()) is not None:
                    self._roster.hear(changes)
                    tails.hear(changes)
                    self._note(changes)
            log.warning("the keeper of this node's pods has died; starting another")
            self._link = None

    def _note(self, changes: list[Status]) -> None:
        for status in changes:
            if status.cause == "node":
                self._pulse.health.note_failure(status.message or "it cannot start pods")
            elif status.ran and not status.ended:
                self._pulse.health.note_start()
            if status.ended and status.cause in ("limit", "node"):
                self._woken.set()  # its report waits for an answer

    def _health_changed(self) -> None:
        self._pulse.hurry()
        self._woken.set()

    def _tell_keeper(self, terms: Terms) -> None:
        if self._link:
            self._link.send(Orders(stop=[], start=[], forget=[], terms=terms))

    async def _follow(self, scope: str, answer: Assignments, asked_s: float) -> None:
        if answer.position < self._roster.position:
            return
        if not self._pulse.holder.heed(answer, monotonic()):
            if self._pulse.holder.not_refused.is_set():
                return  # the log is about to have it
            answer = replace(answer, pods=[], stops={}, new=[], more=False, standing=None)
        owners = {(pod.namespace, pod.owner) for new in answer.new if (pod := new.assignment)}
        accounts = {owner: await self._accounts.of(*owner) for owner in owners}

        def launch(pod: Assignment) -> Launch | Refused:
            account = accounts[pod.namespace, pod.owner]
            if isinstance(account, Refused):
                return account
            if pod.secrets and pod.secrets not in answer.secrets:
                return Refused("NoSecrets", "its env and script are no longer kept")
            secrets = answer.secrets.get(pod.secrets or "", {}).get(pod.pod_set, PodSetSecrets())
            self._gpu_meter.begin(pod)
            with self._tracer.launching(pod, self._node):
                return self._launcher.launch(scope, pod, secrets, account)

        known = len(self._roster.assigned.keys() & answer.pods)
        # After a pause that long, the answer's pods may have been given to another node.
        stale = monotonic() - asked_s > max(answer.node_timeout_ms / 1000, _ANSWER_S[0])
        if self._link and not stale:
            if self._fencing.heed(answer):
                self._pulse.hurry()
            may_start, trouble = self._fencing.may_start(answer), self._pulse.health.trouble
            unleased = self._fencing.unleased(answer)
            orders = self._roster.follow(answer, launch, may_start, trouble, unleased)
            if terms := self._fencing.terms:
                orders["terms"] = terms
            self._calls.heed(answer, orders)
            self._link.send(orders)
        if self._link and (stale or (answer.more and len(self._roster.assigned) > known)):
            self._woken.set()

    async def _ask(self) -> Assignments:
        """Until a cluster that has a log answers."""
        timeout_s, said = _ANSWER_S[0], ""
        while True:
            self._woken.clear()
            seen, self._woken_at = max(self._roster.position, self._woken_at), 0
            query = AssignmentsQuery(log=self._log, seen=seen, known=list(self._roster.assigned))
            self._fencing.asking()
            try:
                reply = await ask_raw(self._bus, query.what, query, timeout_s)
            except RotaError as error:
                if str(error) != said:
                    log.warning("asking for this node's pods: %s", said := str(error))
                if isinstance(error, TimedOut):
                    timeout_s = min(1.5 * timeout_s, _ANSWER_S[1])
            else:
                answer = ASSIGNMENTS.validate_json(reply)
                self._pulse.heed(answer)
                self._spool.show_life()
                if answer.log:
                    self._log = answer.log
                    return answer
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_S):
                    await self._woken.wait()

    def _wake(self, position: int) -> None:
        if position > self._roster.position or position == NO_COMMIT:
            self._woken_at = max(self._woken_at, position)
            self._woken.set()

    async def _read(self, query: OutputQuery) -> Chunk:
        await self._pulse.holder.not_refused.wait()  # or it would answer in the holder's place
        return await self._spool.read(
            query,
            lambda: query.log == self._log and self._roster.has_ended(query.pod, query.position),
        )

    async def _call(self, call: NodeCall) -> bytes:
        await self._pulse.holder.not_refused.wait()
        if call.log != self._log:
            raise Refused("Starting", f"node {self._node} has yet to hear from the cluster")
        return await self._calls.carry_out(call)

    async def _prune(self) -> NoReturn:
        while True:
            await asyncio.to_thread(self._spool.prune)
            await asyncio.sleep(_PRUNE_S)
