"""`scontrol`. Host lists need no cluster, so what talks to one is loaded only when it is used."""

import os
import sys
from pathlib import Path

from ...events.errors import Invalid
from ...formats.slurm.flags import BadUsage, FlagTable
from ...formats.slurm.hostlists import compress_hostlist, expand_hostlist, sort_hosts
from ..core_nats import load_core_nats
from ..rendering.terminal import plain, show

FLAGS = FlagTable(
    "scontrol [FLAGS] show hostnames|hostlist|hostlistsorted|job|node|partition|config [WHICH]\n"
    "       scontrol hold|release|requeue|requeuehold JOB...\n"
    "       scontrol update JobId=JOB [TimeLimit=[+|-]T] [Partition=P] [Priority=N] [Nice=N]\n"
    "       scontrol update NodeName=NODES State=DRAIN|DOWN|RESUME [Reason=TEXT]\n"
    "       scontrol ping",
    "a,all M,clusters= d,details federation h,help hide local o,oneliner Q,quiet",
    "F,future sibling v,verbose",
    "json? u,uid= yaml?",
)
_VERBS = ("show", "hold", "uhold", "release", "requeue", "requeuehold", "update", "ping", "version")
_ENTITIES = (
    "hostnames",
    "hostlist",
    "hostlistsorted",
    "jobs",
    "jobid",
    "nodes",
    "partitions",
    "config",
)


def main(arguments: list[str]) -> int:
    _, words = FLAGS.read(arguments, anywhere=True)
    if not words:
        raise BadUsage(f"give one of {', '.join(_VERBS)}")
    verb, rest = _keyword(words[0], _VERBS), words[1:]
    if verb == "version":
        return main(["--version"])
    if verb == "show":
        written, _, which = [*rest, ""][0].partition("=")
        verb, rest = _keyword(written, _ENTITIES), [which] * bool(which) + rest[1:]
    if verb.startswith("host"):
        _show_hosts(verb, rest)
        return 0
    load_core_nats()
    from .control import control
    from .listing import read_options

    return control(verb, rest, read_options(FLAGS, arguments)[0])


def _keyword(written: str, known: tuple[str, ...]) -> str:
    """Its start will do, in either case."""
    word = written.lower()
    matches = [word] if word in known else [each for each in known if each.startswith(word)]
    if len(word) < 2 or not matches:
        raise Invalid(f"invalid keyword: {written[:40]}; rota's scontrol knows {', '.join(known)}")
    return matches[0]


def _show_hosts(form: str, words: list[str]) -> None:
    text = " ".join(words) or os.environ.get("SLURM_JOB_NODELIST", "")
    hosts = expand_hostlist(Path(text).read_text() if text.startswith("/") else text)
    if not hosts:
        raise Invalid("host list is empty")
    if form == "hostnames":
        # In one write, or `| head -n 1` would break the pipe, and fail a script under `pipefail`.
        sys.stdout.write("".join(f"{plain(host)}\n" for host in hosts))
    else:
        show(compress_hostlist(hosts if form == "hostlist" else sort_hosts(hosts)))
