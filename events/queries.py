"""What can be asked of api, and the pages that it answers in.

A reply is one JSON object: a `Page`, or `{"error": {"reason": …, "message": …}}`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool
from pydantic_core import from_json, to_json
from typing_extensions import TypedDict

from . import limits
from .errors import Invalid, Refused, TimedOut, Unreachable
from .facts import FACT_TYPES
from .manifests import DEFAULT
from .models import Model, suggestion
from .selectors import SelectorText
from .subjects import ADMIN, AUDITOR
from .values import CheckName, Count, Instant, Name, Principal, Reference, ShortText, Token, either
from .workloads import Recipients

Phase = Literal["Pending", "Running", "Stopping", "Succeeded", "Failed", "Cancelled"]
Document = dict[str, Any]
Cursor = int | str
Time = Annotated[Instant, BeforeValidator(lambda value: str(value)[:60])]


@dataclass(frozen=True, slots=True)
class Who:
    """Who asks, as the subject says."""

    namespace: str
    principal: str

    @property
    def sees_all(self) -> bool:
        return self.namespace in (ADMIN, AUDITOR)

    def scope(self, namespace: str | None) -> str | None:
        """The one namespace that an answer may cover, or None for all of them."""
        if self.sees_all:
            return namespace
        if namespace not in (None, self.namespace):
            raise Refused("Forbidden", f"namespace {self.namespace} cannot read {namespace}")
        return self.namespace

    def resolve(self, reference: str, namespace: str | None = None) -> tuple[str, str]:
        """The namespace and name that `name` or `namespace/name` means to this asker."""
        named, _, name = reference.rpartition("/")
        return self.scope(named or namespace) or DEFAULT, name


def _fact_type(text: str) -> str:
    """`admitted`, `workload.admitted` and `rota.workload.admitted` are one type."""
    for type in FACT_TYPES:
        if type == text or type.endswith(f".{text}"):
            return type
    known = [type.removeprefix("rota.") for type in FACT_TYPES]
    raise Invalid(f"{text[:60]!r} is not a type of fact{suggestion(text, known)}")


class At(Model):
    """A moment of the past: just after the commit at `position`, or at `time`."""

    position: Count | None = None
    time_ms: Time | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, int):
            return {"position": data}
        return {"time": data} if isinstance(data, str) else data


class Query(Model):
    what: ClassVar[str]  # the last token of its subject
    position: Count = Field(default=0, description="Answer only once this commit is known.")


class HeadQuery(Query):
    """An empty page, for its position."""

    what = "head"


class ServicesQuery(Query):
    """One item for each running instance of a service. The page's position is the log's head."""

    what = "services"


class CheckupQuery(Query):
    """One finding for each thing that api checks for `rota doctor`. For admins and auditors."""

    what = "checkup"


class RecipientsQuery(Query):
    """One `message` for each thing that would keep a workload's notices from arriving."""

    what = "recipients"
    owner: Principal | None = Field(default=None, description="For an admin. Else the asker.")
    to: Recipients = Field(default=[])


class StatusQuery(Query):
    names: Annotated[list[Reference], Field(max_length=limits.NAMES_PER_QUERY)] = Field(default=[])
    at: At | None = Field(default=None, description="A position, or a time.")
    limit: Annotated[Count, Field(ge=1)] | None = Field(default=None, description="Of a page.")


class WorkloadsQuery(StatusQuery):
    """Workloads by `id`. A name means the latest that bore it, and an array's all its members."""

    what = "workloads"
    namespace: Token | None = None
    ids: Annotated[list[Count], Field(max_length=limits.NAMES_PER_QUERY)] = Field(default=[])
    selector: SelectorText | None = None
    queue: Name | None = Field(default=None, description="A leaf, or any queue above it.")
    user: Principal | None = None
    phases: list[Phase] = Field(default=[])
    all: StrictBool = Field(default=False, description="Ended ones too, and earlier namesakes.")
    since_ms: Time | None = Field(default=None, description="Those that ended since then, too.")
    rows: StrictBool = Field(default=False, description="Short arrays, in place of documents.")
    after: Count = 0


class AllotmentsQuery(Query):
    """The workloads that hold room and have this check, each with its `pods` and `podSets`."""

    what = "allotments"
    check: CheckName
    ids: Annotated[list[Count], Field(max_length=limits.NAMES_PER_QUERY)] = Field(default=[])
    after: Count = 0


class QueuesQuery(StatusQuery):
    what = "queues"
    after: ShortText = ""


class LocalQueuesQuery(StatusQuery):
    what = "localqueues"
    namespace: Token | None = None
    after: ShortText = ""


class NodesQuery(StatusQuery):
    what = "nodes"
    selector: SelectorText | None = None
    after: ShortText = ""


class WindowsQuery(StatusQuery):
    what = "windows"
    after: ShortText = ""


class ConfigQuery(StatusQuery):
    """The manifests in force, as `apply` reads them."""

    what = "config"
    after: ShortText = ""


class HistoryQuery(Query):
    """The facts that pass every filter, as one `Batch` for each commit that has any."""

    what = "history"
    after: Count = 0
    through: Count | None = Field(default=None, description="The last position to look at.")
    since_ms: Time | None = None
    until_ms: Time | None = None
    namespace: Token | None = None
    workload: Annotated[Count | Reference | None, either("a workload's name or id")] = None
    queue: Name | None = None
    user: Principal | None = Field(default=None, description="The owner, or who asked.")
    node: Name | None = None
    types: list[Annotated[str, AfterValidator(_fact_type)]] = Field(default=[])


class UsageQuery(Query):
    """Items are `{"name": …, "resourceSeconds": {"cpu": 12.5}}`; memory's are byte-seconds."""

    what = "usage"
    by: Literal["queue", "namespace", "user", "account"] = "queue"
    since_ms: Time | None = None
    until_ms: Time | None = None
    namespace: Token | None = None
    after: ShortText = ""


class ExplainQuery(Query):
    """One item: why a workload waits, when it should start, and when it was preempted."""

    what = "explain"
    workload: Annotated[Count | Reference, either("a workload's name or id")]
    namespace: Token | None = None
    at: At | None = Field(default=None, description="A position, or a time.")


class PreviewQuery(Query):
    """One item: what `config.apply` would do now. It is refused as that request would be."""

    what = "preview"
    manifests: list[Any]


class Batch(TypedDict):
    """Some facts of one commit, as CloudEvents."""

    position: int
    facts: list[dict[str, Any]]


class Page(TypedDict):
    position: int  # the commit that the answer is true at
    items: list[Any]
    next: Cursor | None  # to be given as `after` for the rest


class PageWriter:
    """Takes items, already JSON, for as long as they fit one message."""

    def __init__(self, position: int, limit: int | None = None) -> None:
        self._position = position
        self._limit = min(limit or limits.PAGE_ITEMS, limits.PAGE_ITEMS)
        self._items: list[bytes] = []
        self._size = 0
        self._last: Cursor | None = None
        self._full = False

    def add(self, cursor: Cursor, item: bytes) -> bool:
        """False if the page is full, in which case the item belongs to the next one."""
        self._size += len(item) + 1
        if self._items and (self._size > limits.PAGE_BYTES or len(self._items) >= self._limit):
            self._full = True
            return False
        self._items.append(item)
        self._last = cursor
        return True

    def fill(self, documents: Iterable[tuple[Cursor, object]]) -> bytes:
        for cursor, document in documents:
            if not self.add(cursor, to_json(document)):
                break
        return self.finish()

    def finish(self) -> bytes:
        next = to_json(self._last if self._full else None)
        items = b",".join(self._items)
        return b'{"position":%d,"next":%b,"items":[%b]}' % (self._position, next, items)


def encode_refusal(refusal: Refused) -> bytes:
    return to_json({"error": {"reason": refusal.reason, "message": refusal.message}})


def raise_refusal(reply: bytes) -> None:
    if reply.startswith(b'{"error":'):
        error = from_json(reply)["error"]
        refusal = Refused(error["reason"], error["message"])
        passing = {"Behind": TimedOut, "Unavailable": Unreachable}.get(refusal.reason)
        raise passing(refusal.message) if passing else refusal
