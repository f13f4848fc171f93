"""One exchange with JetStream, and the two ways in which it can fail."""

from base64 import b64decode
from dataclasses import dataclass
from typing import Any

from nats.errors import MaxPayloadError, NoRespondersError, OutboundBufferLimitError

from ..errors import RotaError, Unreachable
from ..plain_json import from_json, to_json
from ..times import parse_instant
from .cancels import cancellable
from .connection import Bus

ANSWER_S = 2.0
RETRY_S = 0.1

# JetStream's own error codes.
NO_MESSAGE = 10037
NO_STREAM = 10059
WRONG_LAST_SEQUENCE = (10071, 10164)  # the second, when the rival's is still being replicated
_NO_LEADER = 10008
_TOO_LARGE = 10054
_STORE_FAILED = 10077
_TOO_MANY_REQUESTS = 10167
_NO_ROOM = (10002, 10023, 10028, 10047)  # in the account, the server, its memory, its disk


class Unanswered(Unreachable):
    """What was asked may or may not have been done."""


class Silence(Unanswered):
    """It was sent, and something listens there, but nothing came back."""


class Declined(RotaError):
    """JetStream answered with an error."""

    def __init__(self, code: int, description: str) -> None:
        super().__init__(f"NATS answered: {description}")
        self.code = code
        self.description = description

    @property
    def out_of_room(self) -> bool:
        return self.code in _NO_ROOM or "no space left" in self.description

    @property
    def cannot_store(self) -> bool:
        return self.out_of_room or self.code == _STORE_FAILED

    @property
    def too_large(self) -> bool:
        return self.code == _TOO_LARGE


@dataclass(slots=True)
class Stored:
    """A message in a stream."""

    sequence: int
    subject: str
    time_ms: int  # by the server's clock
    headers: dict[str, str]
    body: bytes


async def exchange(
    bus: Bus,
    subject: str,
    body: bytes,
    headers: dict[str, str] | None = None,
    *,
    timeout_s: float = ANSWER_S,
) -> dict[str, Any]:
    try:
        if not bus.nats.is_connected:  # or it would be sent after its sender had given up
            raise Unanswered(f"cannot reach the cluster at {bus.connection.address}")
        with cancellable():
            reply = await bus.nats.request(subject, body, timeout_s, headers=headers)
    except NoRespondersError:
        raise Unanswered(
            f"no stream at {bus.connection.address} takes {subject}: rota's services have not "
            "run there under this prefix, or JetStream is off or electing a leader"
        ) from None
    except MaxPayloadError:
        raise Declined(
            _TOO_LARGE, f"{len(body)} bytes are more than its max_payload, {bus.nats.max_payload}"
        ) from None
    except (TimeoutError, OutboundBufferLimitError):
        raise Silence(f"the cluster at {bus.connection.address} does not answer") from None
    answer: dict[str, Any] = from_json(reply.data)
    if error := answer.get("error"):
        if error.get("err_code") == _NO_LEADER:
            raise Unanswered(f"the NATS cluster at {bus.connection.address} has no leader")
        if error.get("err_code") == _TOO_MANY_REQUESTS:
            raise Unanswered(f"NATS at {bus.connection.address} has too much to store at once")
        raise Declined(error.get("err_code", 0), error.get("description", ""))
    return answer


async def call(bus: Bus, operation: str, **arguments: object) -> dict[str, Any]:
    """Call JetStream's API."""
    return await exchange(bus, f"$JS.API.{operation}", to_json(arguments) if arguments else b"")


async def stream_info(bus: Bus, stream: str, **options: object) -> dict[str, Any]:
    info = await call(bus, f"STREAM.INFO.{stream}", **options)
    # A replica with no leader answers too, and may be behind.
    if "cluster" in info and not info["cluster"].get("leader"):
        raise Unanswered(f"the stream {stream} has no leader")
    return info


async def last_sequence(bus: Bus, stream: str) -> int:
    return int((await stream_info(bus, stream))["state"]["last_seq"])


async def subjects_in(bus: Bus, stream: str, matching: str) -> set[str]:
    found: set[str] = set()
    offset = 0
    while True:
        page = await stream_info(bus, stream, subjects_filter=matching, offset=offset)
        subjects = page["state"].get("subjects") or {}
        found.update(subjects)
        offset += len(subjects)
        if not subjects or offset >= page["total"]:
            return found


async def fetch(bus: Bus, stream: str, **which: object) -> Stored | None:
    """One message, by `seq` or `last_by_subj`, from the stream's leader."""
    try:
        message = (await call(bus, f"STREAM.MSG.GET.{stream}", **which))["message"]
    except Declined as error:
        if error.code == NO_MESSAGE:
            return None
        raise
    lines = b64decode(message.get("hdrs", "")).decode(errors="replace").split("\r\n")[1:]
    headers = {
        key: value.strip() for key, _, value in (line.partition(":") for line in lines) if key
    }
    body = b64decode(message.get("data", ""))
    return Stored(message["seq"], message["subject"], parse_instant(message["time"]), headers, body)
