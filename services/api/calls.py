"""Calls into running jobs: who may make one, and which node it goes to."""

import asyncio
import logging

from pydantic_core import from_json

from ...events.assignments import Assignment, PodSetSecrets
from ...events.bus.agents import call_agent
from ...events.bus.connection import Bus
from ...events.errors import Refused
from ...events.quantities import format_amounts
from ...events.queries import Document, PageWriter, Who
from ...events.steps import CallQuery, End, NodeCall, PodsQuery, Signal, SignalQuery, StartTask
from ...events.subjects import ADMIN
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import EndedWorkload, Pod, Workload
from ..queues.caller import Caller
from .assignments import Dispatcher
from .gangs import Ranks
from .roles import audience, is_attached
from .view import View

_NOBODY = "0" * 16  # in the place of a client, for a call that starts no task
_SIGNALS_AT_ONCE = 100

log = logging.getLogger(__name__)


class Switchboard:
    def __init__(self, bus: Bus, dispatcher: Dispatcher) -> None:
        self._bus = bus
        self._dispatcher = dispatcher

    async def call(self, view: View, who: Who, query: CallQuery, inside: bool = False) -> bytes:
        state = view.state
        workload, pod = _owned(state, who, query.workload), _pod_meant(state, query)
        assignment: Assignment | None = None
        secrets: PodSetSecrets | None = None
        if not pod and query.call.do not in ("read", "leave"):
            raise Refused("Ended", f"{workload.subject} no longer has that pod")
        if isinstance(query.call, StartTask | End):
            if not (isinstance(workload, Workload) and pod) or pod.stop or workload.stop:
                raise Refused("Ended", f"{workload.subject} is stopping")
            if isinstance(query.call, StartTask):
                assignment, secrets = await self._dispatcher.describe(workload, pod)
            elif not is_attached(workload, pod):
                raise Refused("Forbidden", f"{workload.subject} ends when its command does")
        if assignment and who.namespace == ADMIN and who.principal != assignment.owner:
            log.info("admin %s starts a task in %s", who.principal, workload.subject)
        identity = await self._dispatcher.log_identity()
        call = NodeCall(
            query=query, log=identity, inside=inside, assignment=assignment, secrets=secrets
        )
        try:
            return await call_agent(self._bus, call)
        except Refused as refusal:
            if refusal.reason == "NodeDown" and not _pod_meant(view.state, query):
                raise Refused("Lost", f"its node {query.node} is gone") from None
            raise

    async def signal(self, view: View, who: Who, query: SignalQuery) -> bytes:
        """If a node does not answer, the others' pods get it before that is raised."""
        state = view.state
        found = Caller(who.namespace, who.principal).find(state, query.target)
        for workload in state.members(found.id):
            _check_is_local(workload)
        calls = [
            call
            for workload in state.members(found.id)
            for pod in workload.pods.values()
            if (call := _signal_call(workload, pod, query))
        ]
        turns = asyncio.Semaphore(_SIGNALS_AT_ONCE)
        position, identity = state.position, await self._dispatcher.log_identity()

        async def send(call: CallQuery) -> bool | Refused:
            try:
                async with turns:
                    reply = await call_agent(self._bus, NodeCall(query=call, log=identity))
            except Refused as refusal:
                return refusal
            return bool(from_json(reply)["sent"])

        outcomes = await asyncio.gather(*map(send, calls))
        for outcome in outcomes:
            if isinstance(outcome, Refused):
                raise outcome
        return PageWriter(position).fill([(0, {"pods": outcomes.count(True)})])


async def answer_pods(view: View, who: Who, query: PodsQuery) -> bytes:
    state = view.state
    workload = _owned(state, who, query.workload)
    if not isinstance(workload, Workload) or not workload.pods:
        phase = workload.phase.lower()
        raise Refused("NotRunning", f"{workload.subject} does not run: it is {phase}")
    if not (pods := [pod for pod in workload.pods.values() if pod.run_by_agent]):
        _check_is_local(workload)
        raise Refused("NotRunning", f"{workload.subject} is run by its frontend, not by agents")
    ranks = Ranks(state, workload)
    document = {
        "id": workload.id,
        "namespace": workload.namespace,
        "name": workload.name,
        "owner": workload.spec.owner,
        "attempt": workload.attempt,
        "pods": sorted((_describe(state, ranks, pod) for pod in pods), key=lambda pod: pod["rank"]),
    }
    return PageWriter(state.position).fill([(0, document)])


def _check_is_local(workload: Workload) -> None:
    if workload.phase != "Pending" and any(pod.place.remote for pod in workload.pods.values()):
        raise Refused("NotRunning", f"{workload.subject} runs on another cluster: ask there")


def _describe(state: Cluster, ranks: Ranks, pod: Pod) -> Document:
    node = state.nodes.get(pod.place.node or "")
    return {
        "id": pod.id,
        "rank": ranks.rank(pod.place),
        "node": pod.place.node,
        "address": (node and node.report.address) or pod.place.node,
        "resources": format_amounts(pod.place.resources),
        "gpus": len(pod.place.devices),
    }


def _owned(state: Cluster, who: Who, id: int) -> Workload | EndedWorkload:
    """By its owner or an admin. Other namespaces do not learn that it exists."""
    found = state.workloads.get(id) or state.ended.get(id)
    if not found or not (who.sees_all or found.subject.startswith(f"{who.namespace}/")):
        raise Refused("NotFound", f"there is no workload with the id {id}")
    owner = found.spec.owner if isinstance(found, Workload) else found.owner
    if who.namespace != ADMIN and (who.sees_all or who.principal != owner):
        raise Refused("Forbidden", f"only {owner} or an admin may enter {found.subject}")
    return found


def _pod_meant(state: Cluster, query: CallQuery) -> Pod | None:
    """None once it has been released."""
    pod = state.pods.get(query.pod)
    if pod and (pod.workload_id, pod.place.node) != (query.workload, query.node):
        raise Refused("NotFound", f"workload {query.workload} has no such pod on {query.node}")
    return pod if pod and pod.run_by_agent and not pod.stray else None


def _signal_call(workload: Workload, pod: Pod, query: SignalQuery) -> CallQuery | None:
    to = audience(workload, pod, query.to)
    if not (to and pod.run_by_agent and pod.place.node):
        return None
    call = Signal(do="signal", id=query.id, signal=query.signal, to=to)
    return CallQuery(
        workload=workload.id, pod=pod.id, node=pod.place.node, client=_NOBODY, call=call
    )
