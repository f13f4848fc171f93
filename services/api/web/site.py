"""The port's paths. The page's files and the health checks tell nothing, and need no token."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field
from pydantic_core import from_json, to_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from ....events.bus.connection import Bus
from ....events.bus.log import Log
from ....events.bus.queries import troubles_of
from ....events.errors import Refused
from ....events.output import LogsQuery
from ....events.queries import Query, Who, encode_refusal
from ....events.values import Count
from ...runtime.follower import Follower
from ...runtime.telemetry.prometheus import PROMETHEUS_TEXT, prometheus_text
from ..monitor import Monitor
from ..roll_call import RollCall
from ..routes import Routes
from ..sign_in import offer_links
from ..view import View
from .access import Viewer, identify
from .actions import NodeAction, WorkloadAction, act, drains_nodes
from .detail import DetailQuery, WhyQuery, answer_detail, answer_why
from .nodes import NodeSearch, search_nodes
from .overview import OverviewQuery, answer_overview
from .series import SeriesQuery, answer_series
from .server import serve_http
from .story import StoryQuery, answer_story
from .tickets import Tickets
from .timeline import TimelineQuery, answer_timeline
from .workloads import WorkloadSearch, search_workloads

Endpoint = Callable[[Request, Viewer], Awaitable[Response]]

_BORROWED = ("workloads", "history", "explain", "windows")  # of the queries that NATS serves
_QUIET_MS = 20_000  # before a wait for news is answered anyway, so that no proxy drops it
_IN_STEP_S = 3  # for api to learn where the log ends, and to read that far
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


class NewsQuery(Query):
    """Answered once the log has gone beyond `after`, or has been quiet for a while.

    An answer shows that api has just heard from NATS, and is not behind.
    """

    what = "news"
    after: Count = 0
    quiet_ms: Count = Field(default=_QUIET_MS, le=_QUIET_MS)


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
        routes = [
            Route("/healthz", self._health),
            Route("/readyz", self._readiness),
            Route("/metrics", self._guarded(tickets, self._metrics)),
            Route("/api/{what}", self._guarded(tickets, self._query)),
            Route("/act/{what}", self._guarded(tickets, self._act), methods=["POST"]),
            Mount("/", _Files(directory=Path(__file__).with_name("static"), html=True)),
        ]
        try:
            await offer_links(self.bus, tickets.link_for)
            await serve_http(Starlette(routes=routes), listener)
        finally:
            await tickets.close()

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

    async def _query(self, request: Request, viewer: Viewer) -> Response:
        routes: Routes = {
            **{model: each for model, each in self.routes.items() if model.what in _BORROWED},
            NewsQuery: partial(self._await_news, viewer),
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
        return await self._route(routes, request, viewer)

    async def _act(self, request: Request, viewer: Viewer) -> Response:
        action = partial(act, viewer)
        return await self._route({WorkloadAction: action, NodeAction: action}, request, viewer)

    async def _route(self, routes: Routes, request: Request, viewer: Viewer) -> Response:
        body = request.query_params.get("q", "").encode()
        return _json(await self.answer(routes, viewer.who, request.path_params["what"], body))

    async def _relay_logs(self, viewer: Viewer, view: View, who: Who, query: LogsQuery) -> bytes:
        viewer.require_ticket()
        return await self.routes[LogsQuery](view, who, query)

    async def _await_news(self, viewer: Viewer, view: View, who: Who, query: NewsQuery) -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout(query.quiet_ms / 1000):
                await self.follower.reach(query.after + 1)
        if not self.bus.nats.is_connected:
            raise Refused("Unavailable", "api is not connected to NATS")
        try:
            async with asyncio.timeout(_IN_STEP_S):
                await self.follower.reach(await Log(self.bus).head())
        except TimeoutError:
            raise Refused("Behind", "api is not keeping up with the log") from None
        you = viewer.ticket and {
            "namespace": who.namespace,
            "principal": who.principal,
            "seesAll": who.sees_all,
            "drainsNodes": drains_nodes(viewer),
            "untilMs": viewer.ticket.expires_ms,
        }
        return to_json({"position": view.state.position, "you": you})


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
