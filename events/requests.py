"""What someone can ask, and how a message of requests is read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, StrictInt, model_validator
from pydantic_core import from_json, to_json

from . import limits
from .errors import Invalid, Refused
from .facts import Verdict
from .manifests import Manifest
from .models import Model, suggestion
from .repeats import Digester, kept_source
from .selectors import SelectorText
from .used import Measurement
from .values import (
    CheckName,
    Count,
    Duration,
    FailFastList,
    Name,
    PositiveDuration,
    Principal,
    Reference,
    ShortText,
    Token,
)
from .workloads import PodCount, PriorityOrClass, Workload


class Target(Model):
    """Names a workload or an array, in the asker's namespace unless it says otherwise."""

    name: Reference
    namespace: Token | None = None
    id: Count | None = Field(default=None, description="So that a namesake is left alone.")


class Update(Target):
    queue: Name | None = None
    priority: PriorityOrClass | None = None
    time_limit_ms: PositiveDuration | None = None
    held: StrictBool | None = None
    counts: Annotated[dict[Name, PodCount], Field(max_length=limits.POD_SETS)] | None = None


class AttemptTarget(Target):
    attempt: Count | None = None


class Requeue(AttemptTarget):
    lost: ShortText | None = Field(default=None, description="Why the attempt counts as `Lost`.")


class Cancel(AttemptTarget):
    pass


class CancelAll(Model):
    """Every live workload that matches, of those that the asker may cancel."""

    namespace: Token | None = None
    selector: SelectorText | None = None
    queue: Name | None = Field(default=None, description="A leaf, or any queue above it.")
    user: Principal | None = None


class Report(AttemptTarget):
    pods: Annotated[FailFastList[Count], Field(max_length=limits.PODS_PER_WORKLOAD)] | None = None


class Start(Report):
    pass


class Finish(Report):
    """From an agent, `lost` with an exit code says that its node could not start them."""

    exit_code: Annotated[StrictInt, Field(ge=-(2**31), lt=2**32)] = 0
    lost: StrictBool = Field(default=False, description="They vanished, with no exit code.")
    used: Measurement | None = None
    message: ShortText | None = None


class CheckAnswer(Target):
    """`pending` only changes the message that users see."""

    check: CheckName
    answer: Verdict
    allotment: Count | None = Field(default=None, description="So that a later one is left alone.")
    message: ShortText | None = None
    after_ms: Duration | None = Field(default=None, description="The pause before a retry.")

    @model_validator(mode="after")
    def _only_a_retry_pauses(self) -> Self:
        if self.after_ms is not None and self.answer != "retry":
            raise Invalid("`after` is for the answer retry alone")
        return self


class Apply(Model):
    manifests: FailFastList[Manifest]


class Delete(Model):
    manifests: FailFastList[Manifest]


Ask = (
    Workload | Update | Requeue | Cancel | CancelAll | Start | Finish | CheckAnswer | Apply | Delete
)
REQUEST_TYPES: dict[str, type[Ask]] = {
    "rota.workload.submit": Workload,
    "rota.workload.update": Update,
    "rota.workload.requeue": Requeue,
    "rota.workload.cancel": Cancel,
    "rota.workload.cancel-all": CancelAll,
    "rota.workload.start": Start,
    "rota.workload.finish": Finish,
    "rota.workload.check": CheckAnswer,
    "rota.config.apply": Apply,
    "rota.config.delete": Delete,
}


@dataclass(slots=True)
class Request:
    """One request as it was read. One that cannot be read holds its refusal."""

    id: str | None
    ask: Ask | Refused
    traceparent: str | None = None
    source: str | None = None
    digest: str | None = None


@dataclass(slots=True)
class RequestMessage:
    """A message of the REQUESTS stream. Who asks comes from its subject."""

    sequence: int
    namespace: str
    principal: str
    requests: list[Request]


def request_event(type: str, data: object, id: str, source: str) -> dict[str, Any]:
    """The CloudEvent for a request. `type` is given without its `rota.`."""
    return {"specversion": "1.0", "id": id, "source": source, "type": f"rota.{type}", "data": data}


def encode_requests(events: Iterable[dict[str, Any]]) -> bytes:
    return to_json(list(events))


def read_requests(body: bytes, digester: Digester | None = None) -> list[Request]:
    """Every request in a message. It never raises: what is wrong becomes a refusal."""
    try:
        parsed = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        return [Request(None, Refused("Malformed", f"the message is not JSON: {error}"))]
    events = parsed if isinstance(parsed, list) and parsed else [parsed]
    if len(body) > limits.MESSAGE_BYTES:
        excess = f"{len(body)} bytes; the limit is {limits.MESSAGE_BYTES}"
    elif len(events) > limits.REQUESTS_PER_MESSAGE:
        excess = f"{len(events)} requests; the limit is {limits.REQUESTS_PER_MESSAGE}"
    else:
        return _read_each(events, lambda event: read_request(event, digester))
    refusal = Refused("TooLarge", f"the message has {excess}")
    return _read_each(
        events[: limits.REQUESTS_PER_MESSAGE], lambda event: Request(_id_of(event), refusal)
    )


def _read_each(events: list[Any], read: Callable[[Any], Request]) -> list[Request]:
    """All that are no CloudEvent share one refusal, or three bytes could each buy a fact."""
    requests, first, others = [], None, 0
    for event in events:
        if not _envelope_fault(event):
            requests.append(read(event))
        elif first is None:
            requests.append(first := read(event))
        else:
            others += 1
    if first and others and isinstance(first.ask, Refused):
        more = f"; {others} more in its message are no CloudEvents, and get no answer of their own"
        first.ask = Refused(first.ask.reason, first.ask.message + more)
    return requests


def read_request(event: Any, digester: Digester | None = None) -> Request:
    id = _id_of(event)
    if fault := _envelope_fault(event):
        return Request(id, Refused("Malformed", fault))
    traceparent = event.get("traceparent")
    if not (isinstance(traceparent, str) and len(traceparent) == 55):
        traceparent = None  # W3C Trace Context: an invalid one is dropped, not an error
    # Before the model reads it, since that may rewrite its shorthands in place.
    digest = digester.digest(event["type"], event.get("data")) if digester else None
    try:
        ask: Ask | Refused = _model_of(event).parse(event.get("data"))
    except Invalid as error:
        ask = Refused("Malformed", str(error))
    return Request(id, ask, traceparent, kept_source(event["source"]), digest)


def _id_of(event: object) -> str | None:
    id = event.get("id") if isinstance(event, dict) else None
    return id if isinstance(id, str) and 0 < len(id) <= limits.REQUEST_ID_LENGTH else None


def _envelope_fault(event: object) -> str | None:
    if not isinstance(event, dict):
        return "a request is a CloudEvent, as a JSON object"
    if event.get("specversion") != "1.0":
        return 'specversion: should be "1.0"'
    if _id_of(event) is None:
        return f"id: should be text of 1 to {limits.REQUEST_ID_LENGTH} characters"
    if not (isinstance(event.get("source"), str) and event["source"]):
        return "source: should be text that names the sender"
    return None if "type" in event else "type: should say what is asked"


def _model_of(event: dict[str, Any]) -> type[Ask]:
    type = str(event.get("type"))[:100]
    if type not in REQUEST_TYPES:
        raise Invalid(f"type: {type!r} is not a request{suggestion(type, REQUEST_TYPES)}")
    if not isinstance(event.get("data"), dict):
        raise Invalid("data: should be a JSON object")
    return REQUEST_TYPES[type]
