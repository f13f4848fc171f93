"""What every command gets for free: the connection flags, and an event loop if it is async."""

import gc
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..events.bus.settings import Connection

# A field of `Connection`, its type, its flags and its help.
_CONNECTION_FLAGS: list[tuple[str, Any, list[str], str]] = [
    ("url", str, ["--url"], "The NATS server, or several with commas. [ROTA_URL]"),
    ("credentials", str, ["--credentials"], "A file, or the line itself. [ROTA_CREDENTIALS]"),
    ("prefix", str, ["--prefix"], "The cluster's subject prefix. [ROTA_PREFIX]"),
    ("home", Path, ["--home"], "Where `rota up` keeps its files. [ROTA_HOME]"),
    ("namespace", str, ["--namespace", "-n"], "The namespace to work in. [ROTA_NAMESPACE]"),
    ("principal", str, ["--as"], "The principal to ask as. [ROTA_PRINCIPAL]"),
]


class ConnectionFlags(dict[str, Any]):
    """Those that were given, for a command that does not always need a cluster."""

    def resolve(self, **more: Any) -> "Connection":
        from ..events.bus.settings import Connection

        return Connection.resolve(**self, **more)


def adapt(function: Callable[..., Any], *, short_flags: bool = True) -> Callable[..., None]:
    """A command for Typer. The shared flags take the place of a parameter named `connection`,
    which is a `Connection`, or else `ConnectionFlags`. The fields of a parameter named `flags`,
    which is a dataclass, take its place."""
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    group = parameters.pop("flags", None)
    grouped = inspect.signature(group.annotation).parameters if group else {}
    parameters = {**grouped, **parameters}
    connection = parameters.pop("connection", None)
    if connection:
        for field, kind, names, help in _CONNECTION_FLAGS:
            option = typer.Option(*(names if short_flags else names[:1]), help=help)
            parameters[f"connection_{field}"] = inspect.Parameter(
                f"connection_{field}",
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )

    def command(**arguments: Any) -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        if group:
            arguments["flags"] = group.annotation(**{name: arguments.pop(name) for name in grouped})
        if connection:
            given = {field: arguments.pop(f"connection_{field}") for field, *_ in _CONNECTION_FLAGS}
            flags = ConnectionFlags(pair for pair in given.items() if pair[1] is not None)
            lazy = connection.annotation is ConnectionFlags
            arguments["connection"] = flags if lazy else flags.resolve()
        if inspect.iscoroutinefunction(function):
            import asyncio

            asyncio.run(function(**arguments))
        else:
            function(**arguments)

    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    command.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return command
