"""One workload on the dashboard: where it stands, what it used, and why it waits."""

import re
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from ....events.errors import Refused
from ....events.quantities import GPU, base_units, parse_quantity
from ....events.queries import At, Document, ExplainQuery, Query, Who
from ....events.times import parse_instant
from ....events.values import ShortText
from ....projections.cluster.workloads import Array, Workload
from ....projections.history.database import Database
from ....projections.history.words import key_words, value_words
from ....projections.history.workloads import Bearer, ended_among, find_bearers, find_by_ids
from ...foresight.documents import Documents
from ...foresight.words import explanation_words
from ..foresight import answer_explain
from ..logs import check_reader
from ..view import View
from .access import Viewer
from .actions import verbs_for

_NUMBERED = re.compile(r"(\d{1,15})(_\d{1,9})?", re.ASCII)
_SHOWN_APART = (
    *("name", "namespace", "phase", "reason", "message", "notice"),
    *("allotment", "resources", "used"),
)


class DetailQuery(Query):
    """`workload` is an id, `12_3` for index 3 of that array, or a name."""

    what = "workload"
    workload: ShortText
    at: At | None = None


class WhyQuery(ExplainQuery):
    what = "why"


async def answer_detail(viewer: Viewer, view: View, who: Who, query: DetailQuery) -> bytes:
    state, now_ms = await view.moment(query.at)
    position, database = state.position, await view.database()
    bearers = await numbered(database, who, query.workload, position) or await find_bearers(
        database, ["/".join(who.resolve(query.workload))], position
    )
    if not bearers:
        raise Refused("NotFound", f"there is no workload {query.workload}")
    id = bearers[-1].id
    unreadable = await _why_no_output(viewer, view, id)
    found = state.by_id(id) or (await ended_among(await view.database(), [id], state.position))[0]
    status = Documents(state, now_ms, who.scope(None)).workload(found)
    live = state.members(id) if isinstance(found, Array) else [found]
    held = {each.held for each in live if isinstance(each, Workload)}
    return to_json(
        {
            "status": status,
            "array": bearers[-1].array,
            "properties": list(_properties(status)),
            "usage": list(_usage(status)),
            "verbs": [] if query.at else verbs_for(viewer, status, held),
            "noOutput": unreadable,
        }
    )


async def answer_why(view: View, who: Who, query: WhyQuery) -> bytes:
    [explanation] = from_json(await answer_explain(view, who, query))["items"]
    return to_json({"sections": explanation_words(explanation)})


async def numbered(database: Database, who: Who, text: str, position: int) -> list[Bearer]:
    """What `12` or `12_3` means, in whichever namespace the asker may read."""
    if not (match := _NUMBERED.fullmatch(text)):
        return []
    for bearer in await find_by_ids(database, [int(match[1])], position):
        namespace = bearer.subject.partition("/")[0]
        if who.scope(None) in (None, namespace):
            member = [f"{namespace}/{text}"]
            return await find_bearers(database, member, position) if match[2] else [bearer]
    return []


async def _why_no_output(viewer: Viewer, view: View, id: int) -> str | None:
    try:
        viewer.require_ticket()
        await check_reader(view, viewer.who, id)
    except Refused as refusal:
        return refusal.message
    return None


def _properties(status: Document) -> Iterator[tuple[str, str | list[str]]]:
    """Every key that has a value, so that a new one shows by itself."""
    nodes = [
        name if pods == 1 else f"{name}: {pods} pods" for name, pods in status["nodes"].items()
    ]
    flavors = sorted({flavor for each in status["flavors"].values() for flavor in each.values()})
    for key, value in (status | {"nodes": nodes, "flavors": flavors}).items():
        if key not in _SHOWN_APART and (
            value or (key, value) in [("exitCode", 0), ("priority", 0)]
        ):
            label = key_words(key).removesuffix(" at").capitalize()
            if isinstance(value, dict):
                value = [f"{name}={value_words(each)}" for name, each in value.items()]
            yield (
                label,
                [*map(value_words, value)] if isinstance(value, list) else value_words(value),
            )


def _usage(status: Document) -> Iterator[Document]:
    """In cores, GPUs and bytes. As for `seff`, use is known once it has ended."""
    used: dict[str, float | None] = {}
    if (measured := status["used"]) and status["endedAt"] and status["admittedAt"]:
        ran_s = (
            max(1, parse_instant(status["endedAt"]) - parse_instant(status["admittedAt"])) / 1000
        )
        busy_s = measured.get("gpuSeconds")
        used = {"cpu": measured["cpuSeconds"] / ran_s, "memory": measured["peakMemory"]}
        used |= {} if busy_s is None else {GPU: busy_s / ran_s}
    peak = "at the peak of its fullest pod" if sum(status["nodes"].values()) > 1 else "at its peak"
    for resource in status["resources"] | used:
        asked = parse_quantity(resource, status["resources"].get(resource, 0))
        yield {
            "resource": resource,
            "asked": asked / base_units(resource),
            "used": used.get(resource),
            "how": peak if resource == "memory" else "on average",
        }
