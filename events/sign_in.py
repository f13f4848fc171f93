"""Asking for a link to the dashboard."""

from typing import Annotated

from pydantic import AfterValidator, Field

from .errors import Invalid
from .queries import Query
from .times import format_duration
from .values import PositiveDuration

_USUAL_MS = 12 * 3_600_000
_LONGEST_MS = 7 * 86_400_000


def _link_time(duration_ms: int) -> int:
    if duration_ms > _LONGEST_MS:
        raise Invalid(f"a link lasts at most {format_duration(_LONGEST_MS)}")
    return duration_ms


Secret = Annotated[str, Field(max_length=8_192)]


class SignInQuery(Query):
    """One item: a `link` to the dashboard, which works `until` a time.

    It takes the asker's own NATS credential, with which api will connect on the link's behalf.
    """

    what = "sign-in"
    lasts_ms: Annotated[PositiveDuration, AfterValidator(_link_time)] = _USUAL_MS
    nats_user: Secret | None = None
    nats_password: Secret | None = None
    nats_jwt: Secret | None = None
    nats_seed: Secret | None = None
