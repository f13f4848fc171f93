"""What has happened to a workload, in the words of `rota history`, and the pods that it has had."""

from collections.abc import Hashable
from contextlib import aclosing

from pydantic_core import from_json, to_json

from ....events.errors import Refused
from ....events.facts import Admitted, Released, Started
from ....events.queries import At, Document, Query, Who
from ....events.values import Count
from ....projections.history.facts import Search, find_facts
from ....projections.history.indexer import topic
from ....projections.history.words import fact_words
from ..view import View
from .detail import numbered

_FIRST_STEPS, _LAST_STEPS = 20, 80
_POD_BY_POD = (Admitted.type, Started.type, Released.type)


class StoryQuery(Query):
    what = "story"
    workload: Count
    at: At | None = None


async def answer_story(view: View, who: Who, query: StoryQuery) -> bytes:
    """An array's story leaves out those of its members."""
    state, _ = await view.moment(query.at)
    id, position, database = query.workload, state.position, await view.database()
    if not (bearers := await numbered(database, who, str(id), position)):
        raise Refused("NotFound", f"there is no workload with the id {id}")
    topics = [] if who.sees_all else [[topic("namespace", who.namespace)]]
    search = Search(0, position, None, None, topics, [id], [id] if bearers[0].array else [])
    async with aclosing(find_facts(database, search)) as commits:
        events = [
            event | {"position": found}
            async for found, body in commits
            for event in from_json(body)
        ]
    pods = [
        {
            "id": pod["id"],
            "name": f"{pod['podSet']}.{pod.get('index', 0)}",
            "attempt": event["data"]["attempt"],
        }
        for event in events
        if event["type"] == Admitted.type
        for pod in event["data"]["pods"]
        if pod["node"] or pod.get("remote")
    ]
    steps = _gathered(events)
    skipped = len(steps[_FIRST_STEPS:-_LAST_STEPS])
    del steps[_FIRST_STEPS:-_LAST_STEPS]
    gap = {"before": _FIRST_STEPS, "steps": skipped} if skipped else None
    return to_json({"id": id, "steps": [_step(event) for event in steps], "gap": gap, "pods": pods})


def _gathered(events: list[Document]) -> list[Document]:
    """Until something else happens, pods that start alike or end alike make one step."""
    steps: list[Document] = []
    alike: dict[Hashable, Document] = {}
    for event in events:
        data = event["data"]
        kind = event["type"], data.get("attempt"), data.get("exitCode")
        if kind in alike:
            alike[kind]["data"]["pods"] += data["pods"]
            continue
        steps.append(event)
        if event["type"] in _POD_BY_POD:
            alike[kind] = event
        else:
            alike.clear()
    return steps


def _step(event: Document) -> Document:
    happened, details = fact_words(event)
    return {
        "position": event["position"],
        "time": event["time"],
        "happened": happened,
        "details": details,
        "asker": event.get("asker"),
        "phase": event["data"].get("phase"),
    }
