"""`rota schema`."""

from importlib.metadata import version
from typing import Annotated, Literal

import typer

from ...events.names import check_token
from ...events.schema import asyncapi, json_schemas
from ...events.subjects import Subjects
from ..flags import reading
from ..rendering.terminal import show_json


def schema(
    format: Annotated[Literal["asyncapi", "json-schema"], typer.Argument()] = "asyncapi",
    prefix: Annotated[str, typer.Option(envvar="ROTA_PREFIX", help="The subject prefix.")] = "rota",
) -> None:
    """Print the AsyncAPI document, which holds a JSON Schema for every message.

    `json-schema` prints the schemas alone, as one that an editor can check manifests with.
    """
    with reading("--prefix"):
        subjects = Subjects(check_token(prefix))
    show_json(asyncapi(subjects, version("rota")) if format == "asyncapi" else json_schemas())
