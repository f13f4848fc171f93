"""Relaying a pod's output, from its node, the object store or its dispatcher, to its readers."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json

from ...events import limits
from ...events.bus.agents import ask_output
from ...events.bus.connection import Bus
from ...events.bus.dispatch import ask_dispatcher
from ...events.bus.jetstream import Declined, Unanswered
from ...events.bus.output_store import OutputStore
from ...events.commits import decode_facts
from ...events.errors import Refused
from ...events.facts import Admitted, AdmittedPod, Checked
from ...events.output import Chunk, LogsQuery, OutputQuery, TailsQuery
from ...events.queries import PageWriter, Who
from ...events.subjects import AGENT, node_name
from ...projections.history.facts import Search, find_facts
from ...projections.history.indexer import topic
from ...projections.history.workloads import ended_among
from .assignments import Dispatcher
from .view import View

_NODE_FIRST_S = 4  # one that is frozen or cut off never says no


async def relay_logs(
    bus: Bus, dispatcher: Dispatcher, view: View, who: Who, query: LogsQuery
) -> bytes:
    await check_reader(view, who, query.workload)
    position, pod = view.state.position, view.state.pods.get(query.pod)
    if pod and pod.workload_id == query.workload and not pod.place.remote:
        node = pod.place.node if pod.run_by_agent else None
    else:
        place, answerer = await _admission(view, query)
        if place.remote and answerer:
            return await ask_dispatcher(bus, answerer, query)
        node = place.node
    if node is None:
        raise Refused("NoOutput", "its frontend runs it, so rota has none of its output")
    log = await dispatcher.log_identity()
    wanted = OutputQuery(
        log=log,
        position=dispatcher.as_agents_count(position),
        pod=query.pod,
        offset=query.offset,
        wait=query.wait,
        released=pod is None,
    )
    if not (tail := await _stored_tail(bus, node, wanted)):
        return await ask_output(bus, node, wanted)
    if tail.offset != wanted.offset:  # the node may have more
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(_NODE_FIRST_S):
                return await ask_output(bus, node, wanted)
    return to_json(tail.wire())


async def keep_tails(bus: Bus, view: View, who: Who, query: TailsQuery) -> bytes:
    if who.namespace != AGENT:
        raise Refused("Forbidden", "only a node's agent may give its pods' output")
    try:
        sizes = [len(tail.data) for tail in query.tails.values()]
    except ValueError:
        raise Refused("Malformed", "tails: one is not base64") from None
    if max(sizes, default=0) > limits.TAIL_BYTES:
        raise Refused("TooLarge", f"a pod's tail has at most {limits.TAIL_BYTES} bytes")
    await OutputStore(bus).put(query.log, node_name(who.principal), query.tails)
    return PageWriter(view.state.position).finish()


async def _stored_tail(bus: Bus, node: str, wanted: OutputQuery) -> Chunk | None:
    if wanted.released:
        with suppress(Unanswered, Declined):  # the node may yet answer
            return await OutputStore(bus).get(wanted.log, node, wanted.pod, wanted.offset)
    return None


async def check_reader(view: View, who: Who, id: int) -> None:
    """Its owner, an admin or an auditor. Other namespaces do not learn that it exists."""
    subject = owner = ""
    position = view.state.position
    if workload := view.state.workloads.get(id):
        subject, owner = workload.subject, workload.spec.owner
    elif endings := await ended_among(await view.database(), [id], position):
        subject, owner = endings[0].subject, endings[0].owner
    if not subject or not (who.sees_all or subject.startswith(f"{who.namespace}/")):
        raise Refused("NotFound", f"there is no workload with the id {id}")
    if not (who.sees_all or who.principal == owner):
        raise Refused("Forbidden", f"{subject} is {owner}'s, and so is its output")


async def _admission(view: View, query: LogsQuery) -> tuple[AdmittedPod, str | None]:
    """The pod, and who last answered a check before that. A dispatcher waits for all the others."""
    types = [[topic("type", Admitted.type), topic("type", Checked.type)]]
    search = Search(0, view.state.position, None, None, types, [query.workload])
    answerer = None
    async for _, body in find_facts(await view.database(), search):
        for fact in decode_facts(body):
            if isinstance(fact, Checked) and fact.id == query.workload and fact.asker:
                answerer = fact.asker.who.partition("/")[2]
            elif isinstance(fact, Admitted) and fact.id == query.workload:
                for pod in fact.pods:
                    if pod.id == query.pod:
                        return pod, answerer if fact.checks else None
    raise Refused("NotFound", f"workload {query.workload} has had no pod {query.pod}")
