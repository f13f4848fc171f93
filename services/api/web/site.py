"""The port's paths. The page's files and the health checks tell nothing, and need no token."""

import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic_core import from_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from ....events.bus.connection import Bus
from ....events.bus.queries import troubles_of
from ....events.errors import Refused
from ....events.output import LogsQuery
from ....events.queries import (
    ExplainQuery,
    HistoryQuery,
    Who,
    WindowsQuery,
    WorkloadsQuery,
    encode_refusal,
)
from ...runtime.follower import Follower
from ...runtime.telemetry.prometheus import PROMETHEUS_TEXT, prometheus_text
from ..monitor import Monitor
from ..roll_call import RollCall
from ..routes import ROUTES, Routes
from ..sign_in import offer_links
from ..view import View
from .access import Viewer, identify
from .actions import CheckAction, NodeAction, WorkloadAction, act
from .detail import DetailQuery, WhyQuery, answer_detail, answer_why
from .news import NewsQuery, await_news
from .nodes import NodeSearch, search_nodes
from .overview import OverviewQuery, answer_overview
from .series import SeriesQuery, answer_series
from .server import serve_http
from .story import StoryQuery, answer_story
from .tickets import Tickets
from .timeline import TimelineQuery, answer_timeline
from .workloads import WorkloadSearch, search_workloads

Endpoint = Callable[[Request, Viewer], Awaitable[Response]]

_AS_ON_NATS = (WorkloadsQuery, HistoryQuery, ExplainQuery, WindowsQuery)
_STATUS = {
    "Malformed": 400,
    "Unauthorized": 401,
    "Forbidden": 403,
    "NotFound": 404,
    "Internal": 500,
    **dict.fromkeys(("Behind", "Unavailable", "NodeDown"), 503),
}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Site:
    """What the port needs of the service."""

    bus: Bus
    follower: Follower
    routes: Routes
    answer: Callable[[Routes, Who, str, bytes], Awaitable[bytes]]
    monitor: Monitor
    roll_call: RollCall
    has_caught_up: Callable[[], bool]

    async def serve(self, listener: socket.socket) -> None:
        tickets = Tickets(self.bus.connection)
        try:
            await offer_links(self.bus, tickets.link_for)
            await serve_http(Starlette(routes=self.paths(tickets)), listener)
        finally:
            await tickets.close()

    def paths(self, tickets: Tickets) -> list[BaseRoute]:
        guarded = partial(self._guarded, tickets)
        return [
            Route("/healthz", self._health),
            Route("/readyz", self._readiness),
            Route("/metrics", guarded(self._metrics)),
            Route("/api/{what}", guarded(partial(self._route, self.questions))),
            Route("/act/{what}", guarded(partial(self._route, self.actions)), methods=["POST"]),
            Mount("/", _Files(directory=Path(__file__).with_name("static"), html=True)),
        ]

    def questions(self, viewer: Viewer) -> Routes:
        return {
            **{model: ROUTES[model] for model in _AS_ON_NATS},
            NewsQuery: partial(await_news, self.bus, self.follower, viewer),
            LogsQuery: partial(self._relay_logs, viewer),
            DetailQuery: partial(answer_detail, viewer),
            WhyQuery: answer_why,
            StoryQuery: answer_story,
            OverviewQuery: answer_overview,
            SeriesQuery: answer_series,
            NodeSearch: search_nodes,
            TimelineQuery: answer_timeline,
            WorkloadSearch: search_workloads,
        }

    def actions(self, viewer: Viewer) -> Routes:
        return dict.fromkeys((WorkloadAction, CheckAction, NodeAction), partial(act, viewer))

    async def _health(self, request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _readiness(self, request: Request) -> Response:
        if not self.bus.nats.is_connected:
            return PlainTextResponse("not connected to NATS\n", 503)
        if not self.has_caught_up():
            return PlainTextResponse(f"reading the log, at {self.follower.state.position}\n", 503)
        if troubles_of(await self.roll_call.instances()):
            # It takes no token, so it names no path.
            return PlainTextResponse("the store cannot be written: see rota status\n", 503)
        return PlainTextResponse("ok\n")

    def _guarded(
        self, tickets: Tickets, endpoint: Endpoint
    ) -> Callable[[Request], Awaitable[Response]]:
        async def guarded(request: Request) -> Response:
            try:
                viewer = await identify(request, self.bus.connection.http_token, tickets)
                if not self.has_caught_up():
                    raise Refused("Behind", "api is still reading the log")
                return await endpoint(request, viewer)
            except Refused as refusal:
                return _json(encode_refusal(refusal))

        return guarded

    async def _metrics(self, request: Request, viewer: Viewer) -> Response:
        if not viewer.who.sees_all:
            raise Refused("Forbidden", "metrics need the cluster's token")
        text = await prometheus_text(await self.monitor.collect())
        return Response(text, media_type=PROMETHEUS_TEXT)

    async def _route(
        self, routes: Callable[[Viewer], Routes], request: Request, viewer: Viewer
    ) -> Response:
        what, body = request.path_params["what"], request.query_params.get("q", "").encode()
        return _json(await self.answer(routes(viewer), viewer.who, what, body))

    async def _relay_logs(self, viewer: Viewer, view: View, who: Who, query: LogsQuery) -> bytes:
        viewer.require_ticket()
        return await self.routes[LogsQuery](view, who, query)


def _json(reply: bytes) -> Response:
    status = 200
    if reply.startswith(b'{"error":'):
        status = _STATUS.get(from_json(reply)["error"]["reason"], 409)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    headers = _HEADERS | challenge | {"Cache-Control": "no-store"}
    return Response(reply, status, headers, "application/json")


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response
