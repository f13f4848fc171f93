"""A scenario file: a story about a cluster, and what must be true along the way."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from ..events import limits
from ..events.errors import Invalid
from ..events.heartbeats import Heartbeat
from ..events.manifests import DEFAULT
from ..events.models import Model
from ..events.requests import REQUEST_TYPES
from ..events.values import Duration, Name, Principal
from ..formats.documents import Document
from ..formats.yaml_files import read_documents
from .stand_ins import Behaviour, Errand

Keys = dict[str, dict[str, Any]]
_NOBODY_IN_PARTICULAR = "user"


class Nodes(Heartbeat):
    name: Name
    count: Annotated[StrictInt, Field(ge=1, le=limits.SCENARIO_NODES)] | None = None

    def heartbeats(self) -> dict[str, Heartbeat]:
        said = {key: value for key, value in self.wire().items() if key not in ("name", "count")}
        names = [f"{self.name}{n}" for n in range(self.count)] if self.count else [self.name]
        return dict.fromkeys(names, Heartbeat.parse(said))


class Staging(Model):
    """The keys that a scenario adds to a workload."""

    copies: Annotated[StrictInt, Field(ge=1, le=limits.REQUESTS_PER_MESSAGE)] | None = None
    user: Principal = _NOBODY_IN_PARTICULAR
    runs_for_ms: Duration | None = None
    exit_code: Annotated[StrictInt, Field(ge=0, le=255)] = 0
    stops_after_ms: Duration = 0


class Expectation(Model):
    workloads: Keys = Field(default={})
    queues: Keys = Field(default={})
    local_queues: Keys = Field(default={})
    nodes: Keys = Field(default={})
    admitted: list[str] | None = None


class Step(Model):
    """A malformed request is no fault of the file: it is the queue manager's to refuse."""

    nodes: list[Nodes] | None = None
    lose: list[Name] | None = None
    apply: list[Any] | None = None
    delete: list[Any] | None = None
    submit: list[Any] | None = None
    update: list[Any] | None = None
    requeue: list[Any] | None = None
    cancel: list[Any] | None = None
    finish: list[Any] | None = None
    check: list[Any] | None = None
    wait_ms: Duration | None = None
    restart_ms: Duration | None = None
    expect: Expectation | None = None
    refused: StrictBool = False

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        given = [
            key for key in self.model_fields_set - {"refused"} if getattr(self, key) is not None
        ]
        if len(given) != 1:
            raise Invalid(
                f"a step has exactly one of {', '.join(sorted(self.known_keys - {'refused'}))}"
            )
        if self.refused and given[0] in ("nodes", "lose", "wait_ms", "restart_ms", "expect"):
            raise Invalid("only a step that sends requests can be refused")
        if self.expect and self.expect == Expectation():
            raise Invalid("this expects nothing")
        return self


class _File(Model):
    about: str
    steps: Annotated[list[Step], Field(min_length=1)]


@dataclass(frozen=True, slots=True)
class Scenario:
    about: str
    steps: list[Step]
    errands: list[list[Errand]]  # of each step
    document: Document


def read_scenario(path: str | Path) -> Scenario:
    documents = read_documents(path)
    if len(documents) != 1:
        raise Invalid(f"{path}: a scenario file holds one document, with `about` and `steps`")
    document = documents[0]
    file = document.parse(_File.parse)
    errands = [_errands(step, document, index) for index, step in enumerate(file.steps)]
    return Scenario(file.about, file.steps, errands, document)


def _errands(step: Step, document: Document, index: int) -> list[Errand]:
    for verb in ("apply", "delete"):
        if (manifests := getattr(step, verb)) is not None:
            return [errand_for(f"config.{verb}", {"manifests": manifests})]
    errands = [
        errand_for(f"workload.{verb}", entry if isinstance(entry, dict) else {"name": entry})
        for verb in ("update", "requeue", "cancel", "finish", "check")
        for entry in getattr(step, verb) or ()
    ]
    for number in range(len(step.submit or ())):
        errands += document.parse(_submits, ("steps", index, "submit", number))
    if step.refused and not errands:
        raise document.error(("steps", index), "this sends no request, so none can be refused")
    if len(errands) > limits.REQUESTS_PER_MESSAGE:
        cause = f"a step is one message, of at most {limits.REQUESTS_PER_MESSAGE} requests"
        raise document.error(("steps", index), cause)
    return errands


def _submits(entry: object) -> list[Errand]:
    if not isinstance(entry, dict):
        return [Errand("workload.submit", entry)]
    staging = Staging.parse({key: entry[key] for key in Staging.known_keys & entry.keys()})
    workload = {"owner": staging.user, "namespace": DEFAULT}
    workload |= {key: value for key, value in entry.items() if key not in Staging.known_keys}
    behaviour = Behaviour(staging.runs_for_ms, staging.exit_code, staging.stops_after_ms)
    copies = [workload] * (staging.copies or 1)
    if staging.copies and "name" in workload:
        copies = [workload | {"name": f"{workload['name']}{n}"} for n in range(staging.copies)]
    return [errand_for("workload.submit", copy, behaviour) for copy in copies]


def errand_for(type: str, data: object, behaviour: Behaviour | None = None) -> Errand:
    """As the command line would send it. Sent as it was read, a label `3.10` would be `3.1`."""
    with suppress(Invalid):
        data = REQUEST_TYPES[f"rota.{type}"].parse(data).wire()
    return Errand(type, data, behaviour)
