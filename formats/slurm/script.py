"""A batch script: its text, and the flags in its #SBATCH lines."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from ...events import limits
from ...events.errors import Invalid
from ..files import decode, read_bytes, shown
from .flags import Flag
from .job_flags import SBATCH

_DIRECTIVE = re.compile(r"#SBATCH(?=[\s-]|$)")
_OTHER_DIRECTIVE = re.compile(r"#(PBS|BSUB)\s")
_SHELL = re.compile(r"#!.*\b(sh|bash|dash|ksh|zsh)(\s|$)")


class Script(NamedTuple):
    name: str
    text: str
    flags: list[Flag]
    path: str | None = None


def wrap(command: str) -> Script:
    return Script("wrap", f"#!/bin/sh\n{command}\n", [])


def read_script(path: str, notes: list[str]) -> Script:
    source = shown(path)
    content = read_bytes(path)
    if len(content) > limits.MESSAGE_BYTES:
        raise Invalid(f"{source}: is larger than the limit of {limits.MESSAGE_BYTES >> 10} KiB")
    if b"\0" in content:
        raise Invalid(f"{source}: is not a script in UTF-8; to run a program, use --wrap")
    lines = re.split(r"\r\n|\r|\n", decode(content, source))
    if not any(map(str.strip, lines)):
        raise Invalid(f"{source}: is empty")
    flags = _directives(lines, source, notes)
    text = "\n".join(lines).lstrip()  # so that a `#!` comes first
    name = "sbatch" if path == "-" else Path(path).name
    return Script(name, text, flags, None if path == "-" else path)


def _directives(lines: list[str], source: str, notes: list[str]) -> list[Flag]:
    flags = []
    in_header = True
    for number, line in enumerate(lines, start=1):
        place, stripped = f"{source}:{number}", line.strip()
        if stripped and not stripped.startswith("#"):
            in_header = False
        elif in_header and _DIRECTIVE.match(line):
            flags += _directive(line.removeprefix("#SBATCH"), place)
        elif _DIRECTIVE.match(stripped):
            where = "an indented #SBATCH" if in_header else "an #SBATCH after the first command"
            notes.append(f"{place}: {where} is only a comment, as in Slurm")
        elif in_header and (other := _OTHER_DIRECTIVE.match(line)):
            notes.append(f"{place}: #{other[1]}: not honoured")
    return flags


def _directive(text: str, place: str) -> list[Flag]:
    try:
        words = shlex.split(text.replace("\N{NO-BREAK SPACE}", " "), comments=True)
    except ValueError as error:
        raise Invalid(f"{place}: {str(error).lower()}") from None
    flags, left = SBATCH.read(words, place)
    if left and left[0] in ("hetjob", "packjob"):
        raise Invalid(f"{place}: {left[0]} cannot be honoured; write a Workload with podSets")
    if left:
        raise Invalid(f"{place}: {left[0][:60]!r} is not a flag; a comment starts with #")
    return flags


def started_with(text: str, arguments: list[str], stdin: str | None) -> str:
    """A workload's script has no arguments and no input, so it is made to find them itself.

    No line is added, so that errors keep their numbers.
    """
    if not (arguments or stdin):
        return text
    redirect = f" <{shlex.quote(stdin)}" if stdin else ""
    prelude = f"exec{redirect} || exit; " * bool(stdin) + f"set -- {shlex.join(arguments)}; "
    if not text.startswith("#!"):
        return prelude + text
    first, _, rest = text.partition("\n")
    if _SHELL.match(first):
        return f"{first}\n{prelude}{rest}"
    interpreter = shlex.join(first[2:].strip().split(maxsplit=1))
    line = f'exec {interpreter} "$0" {shlex.join(arguments)}{redirect}'
    escaped = re.sub(r'["$\\]', r"\\\g<0>", line).replace("\n", r"\n").replace("\r", r"\r")
    return f'#!/usr/bin/env -S /bin/sh -c "{escaped}"\n{rest}'
