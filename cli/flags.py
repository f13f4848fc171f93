"""Values as people type them. A flag that cannot be read is wrong usage."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Annotated

import typer

from ..events.errors import Invalid
from ..events.quantities import format_quantity
from ..events.signals import signal_name
from ..events.times import format_duration, parse_duration
from ..formats.slurm.values import parse_slurm_size, parse_slurm_time

TIME_HELP = "The limit of each attempt: 90s, 1h30m, 2d, or Slurm's 30 (minutes) or 1-12:00:00."

Text = str | None
Texts = list[str] | None
Number = int | None

Names = Annotated[
    list[str] | None, typer.Argument(metavar="NAME", help="`name` or `namespace/name`.")
]
SelectorFlag = Annotated[
    str | None,
    typer.Option("--selector", "-l", help="By labels: team=vision,tier!=dev or 'zone in (a,b)'."),
]
QueueFlag = Annotated[
    str | None, typer.Option("--queue", "-q", help="Those in this queue, or below it.")
]
UserFlag = Annotated[str | None, typer.Option("--user", "-u", help="Those of this owner.")]


@contextmanager
def reading(flag: str | None = None) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def read_time_limit(text: str | None) -> str | None:
    """As a manifest has it. Slurm's `0` and `unlimited` are no limit."""
    if text is None:
        return None
    with reading("--time"):
        has_unit = text[-1:] in ("d", "h", "m", "s") and text[0].isdigit()
        limit_ms = parse_duration(text) if has_unit else parse_slurm_time(text)
        if has_unit and not limit_ms:
            raise Invalid("must be longer than 0s")
    return format_duration(limit_ms) if limit_ms else None


def read_moment(flag: str, text: str | None) -> str | None:
    """A time gains this machine's zone. A duration stays one, and goes by the cluster's clock."""
    if text is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text).astimezone().isoformat()
    with suppress(Invalid):
        return format_duration(parse_duration(text))
    cause = f"{text[:60]!r} is not a time such as 2030-01-31T12:00, or 2h (from now)"
    raise typer.BadParameter(cause, param_hint=flag)


def read_warning(text: str | None) -> dict[str, str] | None:
    """From [TO:]SIGNAL[@BEFORE]. As in Slurm, a bare number is seconds, and `B` is `main`."""
    if text is None:
        return None
    to, _, rest = text.rpartition(":")
    signal, at, before = rest.partition("@")
    with reading("--signal"):
        warning = {"signal": signal_name(signal), "to": {"B": "main", "": "all"}.get(to, to)}
        if warning["to"] not in ("all", "main", "tasks"):
            raise Invalid(f"{to[:20]!r} is not all, main or tasks")
        if at:
            before_ms = parse_duration(f"{before}s" if before.isdecimal() else before)
            warning["before"] = format_duration(before_ms)
    return warning


def read_memory(text: str | None) -> str | None:
    with reading("--mem"):
        return None if text is None else format_quantity("memory", parse_slurm_size(text))


def read_priority(text: str | None) -> int | str | None:
    """A number, or a PriorityClass's name."""
    if text and text.isascii() and text.removeprefix("-").isdigit() and len(text) < 20:
        return int(text)
    return text


def read_pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise typer.BadParameter(f"{text[:60]!r} is not NAME=VALUE", param_hint=flag)
        pairs[key] = value
    return pairs
