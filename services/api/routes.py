"""Which handler answers which query. These need only a `View`; service.py adds those with NATS."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic_core import from_json

from ...events import queries
from ...events.errors import Invalid, Refused
from ...events.models import suggestion
from ...events.queries import PageWriter, Query, Who
from .allotments import answer_allotments
from .facts import answer_history
from .foresight import answer_explain, answer_preview
from .statuses import (
    answer_config,
    answer_local_queues,
    answer_nodes,
    answer_queues,
    answer_windows,
)
from .usage import answer_usage
from .view import View
from .workloads import answer_workloads

Handler = Callable[[View, Who, Any], Awaitable[bytes]]
"""Gives the reply's JSON, or raises `Refused`."""

Routes = Mapping[type[Query], Handler]


async def _answer_head(view: View, who: Who, query: Query) -> bytes:
    return PageWriter(view.state.position).finish()


ROUTES: Routes = {
    queries.HeadQuery: _answer_head,
    queries.WorkloadsQuery: answer_workloads,
    queries.AllotmentsQuery: answer_allotments,
    queries.QueuesQuery: answer_queues,
    queries.LocalQueuesQuery: answer_local_queues,
    queries.NodesQuery: answer_nodes,
    queries.WindowsQuery: answer_windows,
    queries.ConfigQuery: answer_config,
    queries.HistoryQuery: answer_history,
    queries.UsageQuery: answer_usage,
    queries.ExplainQuery: answer_explain,
    queries.PreviewQuery: answer_preview,
}


def read_query(routes: Routes, what: str, body: bytes) -> Query:
    """An empty body asks with no filters."""
    models = {model.what: model for model in routes}
    if what not in models:
        raise Refused("Malformed", f"{what[:60]!r} is not a query{suggestion(what, models)}")
    try:
        return models[what].parse(from_json(body or b"{}", allow_inf_nan=False))
    except Invalid as error:
        raise Refused("Malformed", str(error)) from None
    except ValueError as error:
        raise Refused("Malformed", f"the query is not JSON: {error}") from None
