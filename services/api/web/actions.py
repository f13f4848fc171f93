"""The dashboard's buttons. Each is the request that the command makes, from the viewer's own line
to NATS, so the queue manager judges it and the log names who asked."""

from typing import Literal

from pydantic_core import to_json

from ....client.client import Client, connect
from ....client.nodes import set_node_state
from ....events.errors import Refused, TimedOut, Unreachable
from ....events.queries import Document, Query, Who
from ....events.values import CheckName, Count, Name, Reference, ShortText
from ..view import View
from .access import Viewer


class WorkloadAction(Query):
    what = "workload"
    verb: Literal["cancel", "hold", "release", "requeue"]
    name: Reference
    id: Count
    attempt: Count | None = None  # so that a late click does not requeue the next one

    async def perform(self, rota: Client) -> bool:
        if self.verb == "requeue":
            return await rota.requeue(self.name, id=self.id, attempt=self.attempt)
        changed: bool = await getattr(rota, self.verb)(self.name, id=self.id)
        return changed


class CheckAction(Query):
    what = "check"
    check: CheckName
    answer: Literal["ready", "retry", "reject"]
    name: Reference
    id: Count
    allotment: Count  # so that a late click does not answer for the next one
    message: ShortText | None = None

    async def perform(self, rota: Client) -> bool:
        return await rota.check(
            self.check,
            self.name,
            self.answer,
            message=self.message,
            id=self.id,
            allotment=self.allotment,
        )


class NodeAction(Query):
    what = "node"
    name: Name
    state: Literal["open", "held", "evicting"]
    reason: ShortText | None = None

    async def perform(self, rota: Client) -> bool:
        reason = {"reason": self.reason} if self.reason else {}
        await set_node_state(rota, [self.name], {"state": self.state, **reason})
        return True


async def act(
    viewer: Viewer, view: View, who: Who, action: WorkloadAction | CheckAction | NodeAction
) -> bytes:
    try:
        async with connect(viewer.require_ticket().holder) as rota:
            return to_json({"changed": await action.perform(rota)})
    except (TimedOut, Unreachable) as error:  # these say whether it may yet take effect
        raise Refused("Unavailable", str(error)) from None


def verbs_for(viewer: Viewer, status: Document, held: set[bool]) -> list[str]:
    """Those worth offering. `held` has the `held` of the workload, or of an array's members."""
    caller = viewer.caller
    try:
        viewer.require_ticket()
        caller.check_owns(caller.acts_in(status["namespace"]), status["owner"])
    except Refused:
        return []
    offered = {
        "hold": False in held,
        "release": True in held,
        "requeue": status["phase"] == "Running",
        "cancel": bool(held),
    }
    return [verb for verb, applies in offered.items() if applies]
