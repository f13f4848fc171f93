"""What a dispatcher asks of its hub and of its workers, beyond what any frontend does."""

from typing import Annotated

from pydantic import Field

from . import limits
from .queries import Query
from .values import Count

Ids = Annotated[list[Count], Field(max_length=limits.NAMES_PER_QUERY)]


class LeaseQuery(Query):
    """Lets copies run until a time. The one item is `{"now": …}`: the clock to reckon that by.

    Both are milliseconds on api's clock, so a query that was held up on its way grants nothing
    that it would not have granted on time.
    """

    what = "lease"
    ids: Ids = Field(default=[])
    until: Count = 0


class SubmissionsQuery(Query):
    """For each of those workloads that has a remote allotment: `id`, `allotment`, and either the
    `workload` to submit elsewhere, with its `env` and `script`, or an `obstacle`."""

    what = "submissions"
    ids: Ids
    after: Count = 0
