"""What becomes of jobs that were just submitted, or are waited for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..client.client import Client
from ..client.facts import Outcome
from ..client.jobs import Job
from ..events.bus.queries import WireQuery, ask_all
from ..events.errors import RotaError
from .rendering.terminal import note

_HOPELESS = ("NoQueue", "NoLeafQueue", "Forbidden", "NeverFits")
_CHECKED = 100  # of a file's workloads; a mistyped queue is seldom in the last one alone


async def warn_if_hopeless(rota: Client, jobs: Sequence[Job]) -> None:
    """Such a workload is accepted, since its queue or its node may yet come. It is often a typo.

    One that a window will stop is told so too.
    """
    by_id = {job.id + job.is_array: job for job in jobs[:_CHECKED]}  # an array's first has id + 1
    for status in await rota.get("workloads", ids=list(by_id)) if by_id else ():
        if status["reason"] in _HOPELESS:
            note(f"{by_id[status['id']]} waits: {status['message']}")
        elif notice := status.get("notice"):
            note(f"{by_id[status['id']]}: {notice}")


async def warn_if_untold(rota: Client, workloads: Sequence[Mapping[str, Any]]) -> None:
    """Of those that ask for notices: no notifier may run, or it may not mail whom they name."""
    asked = {
        (each.get("owner"), *each["notify"].get("to", ())): None
        for each in workloads
        if each.get("notify") is not None
    }
    messages: dict[str, None] = {}
    with suppress(RotaError):  # they are queued, whatever becomes of this question
        for owner, *to in list(asked)[:_CHECKED]:
            query = WireQuery("recipients", {"owner": owner, "to": to})
            messages |= {item["message"]: None for item in await ask_all(rota.bus, query)}
    for message in messages:
        note(f"warning: {message}")


async def exit_code_of(jobs: Sequence[Job]) -> int:
    """Wait for all. The exit code is that of the first, in their order, that did not succeed."""
    code = 0
    for job in jobs:
        outcome = await job.wait()
        if not outcome.succeeded:
            why = outcome.message or outcome.reason
            note(f"{job}: {outcome.phase}" + (f": {why}" if why else ""))
            code = code or _failure_code(outcome)
    return code


def _failure_code(outcome: Outcome) -> int:
    """Never 0, as it would be for a job that left quietly when cancelled, or exited 256."""
    return outcome.exit_code if outcome.exit_code and 0 < outcome.exit_code < 256 else 1
