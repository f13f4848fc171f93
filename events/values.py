"""The field types that manifests, requests and facts are built from."""

from functools import lru_cache
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from . import limits
from .errors import Invalid
from .names import check_check, check_key, check_name, check_principal, check_token
from .quantities import Amounts, format_amounts, parse_quantity
from .taints import check_taint, check_toleration
from .times import format_duration, format_instant, parse_duration, parse_instant


def _check_reference(text: str) -> str:
    namespace, slash, name = text.rpartition("/")
    if slash:
        check_token(namespace)
    check_name(name)
    return text


def _as_text(value: object) -> object:
    if isinstance(value, bool):  # YAML reads a bare `true` as a boolean
        return str(value).lower()
    if isinstance(value, str) and "\0" in value:
        raise Invalid("text cannot hold a NUL character")
    return value


def _few(labels: object) -> object:
    if isinstance(labels, dict) and len(labels) > limits.LABELS:  # before each is looked at
        raise Invalid(f"has {len(labels)} labels; the limit is {limits.LABELS}")
    return labels


def resource_map(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise Invalid("needs a map of resources, such as {cpu: 2, memory: 16Gi}")
    if len(value) > limits.RESOURCES:
        raise Invalid(f"names {len(value)} resources; the limit is {limits.RESOURCES}")
    return {check_key(str(resource)): entry for resource, entry in value.items()}


def parse_resources(value: object) -> Amounts:
    """Equal maps may share one result, so nobody changes it."""
    if isinstance(value, dict) and {str, int}.issuperset(map(type, value.values())):
        return _parse_resource_items(*value.items())
    return {name: parse_quantity(name, entry) for name, entry in resource_map(value).items()}


@lru_cache(maxsize=1024)
def _parse_resource_items(*items: tuple[str, object]) -> Amounts:
    return {name: parse_quantity(name, entry) for name, entry in resource_map(dict(items)).items()}


def either(forms: str) -> WrapValidator:
    """One plain error for a union, in place of one for each of its members."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise Invalid(f"should be {forms}") from None

    return WrapValidator(validate)


def _check_zone(name: str) -> str:
    if name == "localtime":  # each service would go by its own machine's
        raise Invalid("'localtime' differs between machines; name a zone, such as Europe/Berlin")
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"{name[:60]!r} is not a time zone, such as UTC or Europe/Berlin") from None
    return name


def _positive(duration_ms: int) -> int:
    if duration_ms <= 0:
        raise Invalid("must be longer than 0s")
    return duration_ms


Item = TypeVar("Item")
FailFastList = Annotated[list[Item], Field(fail_fast=True)]
"""Only its first bad item is reported: describing 100,000 of them takes seconds."""

Name = Annotated[str, AfterValidator(check_name)]
Token = Annotated[str, AfterValidator(check_token)]
CheckName = Annotated[str, AfterValidator(check_check)]
Principal = Annotated[str, AfterValidator(check_principal)]
Key = Annotated[str, AfterValidator(check_key)]
Reference = Annotated[str, AfterValidator(_check_reference)]
"""`name` or `namespace/name`."""

Text = Annotated[str, BeforeValidator(_as_text)]
ShortText = Annotated[str, Field(max_length=limits.LABEL_LENGTH), BeforeValidator(_as_text)]
Labels = Annotated[dict[Key, ShortText], Field(max_length=limits.LABELS), BeforeValidator(_few)]
Taints = Annotated[
    FailFastList[Annotated[str, AfterValidator(check_taint)]], Field(max_length=limits.TAINTS)
]
Tolerations = Annotated[
    FailFastList[Annotated[str, AfterValidator(check_toleration)]], Field(max_length=limits.TAINTS)
]
Count = Annotated[StrictInt, Field(ge=0, le=limits.QUANTITY)]
Priority = Annotated[StrictInt, Field(ge=-limits.PRIORITY - 1, le=limits.PRIORITY)]

Resources = Annotated[
    Amounts,
    PlainValidator(parse_resources, json_schema_input_type=dict[str, str | float]),
    PlainSerializer(format_amounts),
]
Duration = Annotated[
    int,
    PlainValidator(parse_duration, json_schema_input_type=str),
    PlainSerializer(format_duration, return_type=str),
]
TimeZone = Annotated[str, AfterValidator(_check_zone)]
PositiveDuration = Annotated[Duration, AfterValidator(_positive)]
Instant = Annotated[
    int,
    PlainValidator(parse_instant, json_schema_input_type=str),
    PlainSerializer(format_instant, return_type=str),
]
