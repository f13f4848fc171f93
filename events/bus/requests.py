"""Sending requests."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

from .. import limits
from ..errors import Refused, TimedOut
from ..plain_json import to_json
from .connection import Bus
from .jetstream import ANSWER_S, RETRY_S, Declined, Silence, Unanswered, exchange
from .store import unwritable

_LONGEST_WAIT_S = 30


async def publish_requests(
    bus: Bus,
    namespace: str,
    principal: str,
    events: Iterable[dict[str, Any]],
    *,
    patience_s: float = 15,
) -> None:
    """Send one message of requests, and return once it is on disk.

    It is sent again while no answer comes: a request's id makes it take effect once. The default
    patience outlasts the election of a NATS leader. After Refused nothing was stored; after
    Unreachable or TimedOut it may yet take effect.
    """
    body = to_json(list(events))
    if len(body) > limits.MESSAGE_BYTES:
        raise Refused(
            "TooLarge", f"the message has {len(body)} bytes; the limit is {limits.MESSAGE_BYTES}"
        )
    subject, began = bus.subjects.request(namespace, principal), time.monotonic()
    may_be_stored = False
    while True:
        # Ever more patient: a server that is only slow would be buried under repeats.
        waited_s = time.monotonic() - began
        timeout_s = max(ANSWER_S, min(waited_s, patience_s - waited_s, _LONGEST_WAIT_S))
        try:
            await exchange(bus, subject, body, timeout_s=timeout_s)
            return
        except Declined as error:
            if may_be_stored:
                raise TimedOut(
                    "the request may yet take effect: one try got no answer, "
                    f"and NATS turned down the next ({error.description})"
                ) from None
            raise _refusal(error, f"{namespace}/{principal}") from None
        except Unanswered as error:
            may_be_stored |= isinstance(error, Silence)
            if time.monotonic() - began >= patience_s:
                raise
            await asyncio.sleep(RETRY_S)


def _refusal(error: Declined, who: str) -> Refused:
    if error.out_of_room:
        return Refused(
            "StorageFull",
            f"the cluster's storage is full, so the request was not taken ({error.description})",
        )
    if error.too_large:
        return Refused("TooLarge", f"NATS does not take this message: {error.description}")
    # NATS has one code for any failure to store. Its words only name the cause: nothing is retried.
    if "maximum messages per subject" in error.description:
        return Refused(
            "Busy",
            f"{who} has {limits.UNREAD_MESSAGES_PER_PRINCIPAL} messages that the queue manager "
            "has yet to read, which is the limit; send this one later",
        )
    cause = unwritable(error.description) if error.cannot_store else error.description
    return Refused("NotStored", f"the request was not taken: {cause}")
