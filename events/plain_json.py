"""JSON for those who ask. pydantic's is quicker, but takes a tenth of a command's time to load."""

import json
from typing import Any

from .errors import Invalid

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def from_json(body: bytes) -> Any:
    return json.loads(body.decode())


def to_json(data: object) -> bytes:
    """Raises Invalid for what JSON cannot hold, such as a file name that is not UTF-8."""
    try:
        return _encode(data).encode()
    except (TypeError, ValueError):
        return _rich_to_json(data)


def _rich_to_json(data: object) -> bytes:
    """A program may give a path, a set or a time where the wire has text or a list."""
    import pydantic_core

    try:
        return pydantic_core.to_json(data, inf_nan_mode="strings")
    except pydantic_core.PydanticSerializationError as error:
        raise Invalid(str(error)) from None
