"""JSON Schemas and an AsyncAPI document, made from the models so that they cannot drift."""

from copy import deepcopy
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from . import limits, queries
from .commits import envelope
from .facts import FACT_TYPES
from .heartbeats import HEARTBEAT_TYPE, Heartbeat
from .manifests import KINDS
from .queries import Page, Query
from .requests import REQUEST_TYPES
from .subjects import WRITERS, Subjects
from .workloads import Workload

Schema = dict[str, Any]
_DIALECT = "http://json-schema.org/draft-07/schema#"  # the one that AsyncAPI 3 builds on
_ASKER = {
    "namespace": {"description": "The asker's namespace, `admin`, `agent`, `auditor` or `@CHECK`."},
    "principal": {"description": "Who asks."},
}


class _WithShorthands(GenerateJsonSchema):
    """What the models accept before they validate is hidden from pydantic, so it is added here."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        """A default is held in base units, which are not what anyone should write."""
        return self.generate_inner(schema["schema"])

    def tagged_union_schema(self, schema: Any) -> Schema:
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}

    def model_schema(self, schema: Any) -> Schema:
        described = super().model_schema(schema)
        if schema["cls"].__name__ in ("After", "Together", "QueueFlavor", "Check"):
            return {"anyOf": [{"type": "string"}, described]}
        return described


def _schemas(reference: str) -> dict[str, Schema]:
    """By name. Each request and fact is there under its `type`, with its envelope."""
    types: dict[str, Any] = {
        **{model.__name__: model for model in (*KINDS.values(), *REQUEST_TYPES.values())},
        **{model.__name__: model for model in (Heartbeat, Page, *_queries())},
        **{fact.__name__: envelope(fact) for fact in FACT_TYPES.values()},
    }
    _, found = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(type)) for name, type in types.items()],
        ref_template=reference + "{model}",
        schema_generator=_WithShorthands,
    )
    schemas: dict[str, Schema] = found["$defs"]
    _allow_a_flat_pod_set(schemas)
    for type, model in {**REQUEST_TYPES, HEARTBEAT_TYPE: Heartbeat}.items():
        schemas[type] = _event(type, {"$ref": reference + model.__name__})
    for type, fact in FACT_TYPES.items():
        schemas[type] = schemas.pop(f"{fact.__name__}Event")
    schemas["Manifest"] = {"anyOf": [{"$ref": reference + kind} for kind in (*KINDS, "Workload")]}
    return schemas


def _queries() -> list[type[Query]]:
    return [q for q in vars(queries).values() if isinstance(q, type) and "what" in vars(q)]


def _allow_a_flat_pod_set(schemas: dict[str, Schema]) -> None:
    workload, of_pod_set = schemas["Workload"], schemas["PodSet"]["properties"]
    flat = [key for key in of_pod_set if key in Workload.shorthand_keys()]
    workload["properties"] |= {key: deepcopy(of_pod_set[key]) for key in flat}
    workload["not"] = {"anyOf": [{"required": ["podSets", key]} for key in flat]}
    del workload["required"]


def _event(type: str, data: Schema) -> Schema:
    properties = {
        "specversion": {"const": "1.0"},
        "id": {"type": "string", "minLength": 1, "maxLength": limits.REQUEST_ID_LENGTH},
        "source": {"type": "string", "minLength": 1},
        "type": {"const": type},
        "data": data,
    }
    optional = {"traceparent": {"type": "string"}}
    return {"type": "object", "required": list(properties), "properties": properties | optional}


def json_schemas() -> Schema:
    """One document that checks a manifest, with all the others under `definitions`."""
    schemas = _schemas("#/definitions/")
    return {"$schema": _DIALECT, **schemas["Manifest"], "definitions": schemas}


def asyncapi(subjects: Subjects, version: str) -> Schema:
    """AsyncAPI 3.0, as the cluster sees it: it receives requests and sends facts."""
    reference = "#/components/schemas/"

    def any_of(names: Any) -> Schema:
        return {"oneOf": [{"$ref": reference + name} for name in names]}

    def channel(address: str, about: str, parameters: Schema, **messages: Schema) -> Schema:
        return {
            "address": address,
            "description": about,
            "parameters": parameters,
            "messages": messages,
        }

    facts = {"type": "array", "items": any_of(FACT_TYPES)}
    request = any_of(REQUEST_TYPES)
    positions = {name: {"type": "string"} for name in ("Rota-Position", "Rota-Previous")}
    channels = {
        "requests": channel(
            subjects.request("{namespace}", "{principal}"),
            "Publish with JetStream; the ack means that it is on disk.",
            _ASKER,
            request={"payload": request},
            requests={"payload": {"type": "array", "items": request}},
        ),
        "heartbeats": channel(
            subjects.heartbeat("{node}"),
            "What an agent says of its node.",
            {"node": {"description": "Its name, with `~` for each dot."}},
            heartbeat={"payload": {"$ref": reference + HEARTBEAT_TYPE}},
        ),
        "facts": channel(
            subjects.facts("{service}"),
            "The log: one commit to a message, whose stream sequence is its position.",
            {"service": {"enum": list(WRITERS)}},
            commit={"payload": facts},
        ),
        "feed": channel(
            subjects.feed("{namespace}"),
            "One namespace's facts, on plain NATS. Fill a gap with a history query.",
            {"namespace": _ASKER["namespace"]},
            batch={"headers": {"type": "object", "properties": positions}, "payload": facts},
        ),
    }
    actions = {"requests": "receive", "heartbeats": "receive", "facts": "send", "feed": "send"}
    for query in _queries():
        channels[f"{query.what}Query"] = channel(
            subjects.query("{namespace}", "{principal}", query.what),
            "Request and reply.",
            _ASKER,
            query={"payload": {"$ref": reference + query.__name__}},
        )
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "rota", "version": version},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            name: {
                "action": actions.get(name, "receive"),
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name in channels
        },
        "components": {"schemas": _schemas(reference)},
    }
