"""What every request passes through: access, admission, errors, metrics and the log.

FastAPI documents the routes that take a `body` or a `query` but does not run them, since it costs
more than a prediction on a small graph. Pydantic reads their input, and they return the response.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import orjson
from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from linkcast.errors import LinkcastError, OverloadedError
from linkcast.http.exchange import PROBLEM_TYPE, Exchange
from linkcast.http.in_flight import InFlight
from linkcast.http.pages import ASSETS
from linkcast.http.parsing import parse_request
from linkcast.serving import metrics
from linkcast.serving.access import Access
from linkcast.serving.log import ServiceLog
from linkcast.serving.messages import problem, problem_of

logger = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz")
_PAGES = ("/", "/docs", "/openapi.json")
_ASSETS = ("/static-offline-docs/", ASSETS)
_NOT_LOGGED = (*_PROBES, "/metrics")
# As nginx logs a caller that left before its answer.
_CALLER_LEFT = 499
# Once a queue is full, its route is refused unread for this long. Reading a flood would take all
# the time that the queue needs to move.
_SECONDS_FULL = 0.1
_OVERLOADED = orjson.dumps(problem(503, "overloaded", "Too much is under way. Try again shortly."))

_Endpoint = tuple[type[BaseModel], Callable[[Any], Awaitable[bytes]]]


class Gate:
    def __init__(
        self, app: FastAPI, access: Access, in_flight: InFlight, log: ServiceLog | None
    ) -> None:
        self._app, self._access, self._in_flight, self._log = app, access, in_flight, log
        self._full_until: dict[str, float] = {}
        routes = [route for route in app.routes if isinstance(route, APIRoute)]
        self._paths = {*_PAGES, *(route.path for route in routes)}
        self._direct: dict[tuple[str, str], _Endpoint] = {
            (method, route.path): (kind, route.endpoint)
            for route in routes
            for name, kind in get_type_hints(route.endpoint).items()
            for method in route.methods or ()
            if name in ("body", "query")
        }
        for path in self._paths:  # A series that starts at 1 has no rate, and sets off no alert.
            metrics.request_seconds(path, 500)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        exchange, path = Exchange(scope, receive, send), scope["path"]
        try:
            await self._answer(exchange, path)
        except LinkcastError as error:
            # Its frames hold a model, in a cycle that would outlive the next reload.
            document = problem_of(error.with_traceback(None))
            if document["status"] == 500:
                logger.error("%s", error, extra={"request_id": exchange.id.decode()})
            await exchange.refuse(document)
        except asyncio.CancelledError:
            await self._cut_short(exchange)
        except Exception:
            logger.exception("A request failed.", extra={"request_id": exchange.id.decode()})
            await exchange.refuse(
                problem(500, "internal_error", "The service's log has the cause.")
            )
        self._record(exchange, path if path in self._paths else "other")

    async def _answer(self, exchange: Exchange, path: str) -> None:
        scope, headers = exchange.scope, exchange.headers
        try:
            host, authorization = headers.get(b"host", b""), headers.get(b"authorization", b"")
            self._access.check(host, authorization, admin=path.startswith("/admin/"))
            scope["is_trusted"] = True
        except LinkcastError as error:
            is_page = path in _PAGES or path.startswith(_ASSETS)
            if path not in _PROBES and not (is_page and error.code == "unauthorized"):
                raise
        if (scope["method"], path) not in self._direct:
            # The gateway took the prefix off; FastAPI expects to see it.
            scope["path"] = scope["root_path"] + path
            await self._app(scope, exchange.receive, exchange.send)
            return

        kind, endpoint = self._direct[scope["method"], path]
        if exchange.started < self._full_until.get(path, 0) or self._in_flight.is_full:
            await exchange.respond(_OVERLOADED, 503, PROBLEM_TYPE)
            return
        self._in_flight.enter(exchange)
        try:
            request = parse_request(kind, scope, await self._in_flight.read_body(exchange))
            try:
                answer = await endpoint(request)
            except OverloadedError:
                self._full_until[path] = time.monotonic() + _SECONDS_FULL
                raise
            self._in_flight.hold(exchange, len(answer))
            await exchange.respond(answer)
        finally:
            self._in_flight.leave(exchange)

    async def _cut_short(self, exchange: Exchange) -> None:
        if exchange.has_left:
            exchange.status = _CALLER_LEFT
        elif not exchange.is_late:  # Uvicorn's time to shut down has run out.
            await exchange.refuse(problem(503, "overloaded", "The service is stopping."))
        elif exchange.has_body:
            detail = "The answer was not ready within --request-timeout. Ask for less at a time."
            await exchange.refuse(problem(504, "deadline_exceeded", detail))
        else:
            await exchange.refuse(problem(408, "body_timeout", "The body came too slowly."))

    def _record(self, exchange: Exchange, route: str) -> None:
        """No path, query or body is a label or goes into the log."""
        seconds = time.monotonic() - exchange.started
        metrics.request_seconds(route, exchange.status).observe(seconds)
        if self._log and route not in _NOT_LOGGED:
            self._log.event(
                "info",
                "request",
                request_id=exchange.id.decode(),
                route=route,
                status=exchange.status,
                ms=int(seconds * 1e5) / 100,
                client=(exchange.scope["client"] or [""])[0][:64],
            )
