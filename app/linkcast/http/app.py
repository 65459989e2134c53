"""Building the application from its settings."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from importlib.metadata import version
from types import FrameType

import orjson
from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from linkcast.errors import ReloadError
from linkcast.http.exchange import PROBLEM_TYPE
from linkcast.http.forwarded import behind_proxies
from linkcast.http.gate import Gate
from linkcast.http.in_flight import InFlight
from linkcast.http.lookup_routes import add_lookups
from linkcast.http.operations import add_operations
from linkcast.http.pages import add_explorer
from linkcast.http.routes import add_routes
from linkcast.serving.access import Access
from linkcast.serving.cache import AnswerCache
from linkcast.serving.log import ServiceLog
from linkcast.serving.messages import Problem, problem, problem_of
from linkcast.serving.redis_cache import RedisCache
from linkcast.serving.reloading import Registry
from linkcast.serving.service import Service
from linkcast.serving.settings import ServeSettings


def create_app(settings: ServeSettings, registry: Registry, log: ServiceLog) -> ASGIApp:
    cache = None
    if not settings.no_cache:
        shared = RedisCache(settings.redis_url, settings.redis_ttl) if settings.redis_url else None
        cache = AnswerCache(settings.cache_mb * 2**20, shared)
    service = Service(registry, cache)

    api: FastAPI = FastAPIOffline(
        title="linkcast",
        summary="Link prediction for knowledge graphs.",
        version=version("linkcast"),
        redoc_url=None,
        redirect_slashes=False,
        lifespan=partial(_lifespan, service, settings.seconds_to_stop),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        exception_handlers={HTTPException: _routing_problem, ReloadError: _reload_problem},
    )
    add_routes(api, service, needs_key=bool(settings.api_keys))
    add_lookups(api, service, needs_key=bool(settings.api_keys))
    add_operations(api, service, needs_key=bool(settings.api_keys))
    add_explorer(api)

    app: ASGIApp = Gate(
        api,
        Access(settings.api_keys, settings.admin_keys, settings.allowed_hosts),
        InFlight(settings.max_requests, settings.request_timeout, service.queue_length),
        log if settings.access_log else None,
    )
    if settings.cors_origins:
        app = CORSMiddleware(app, settings.cors_origins, ["GET", "POST"], ["Authorization"])
    return behind_proxies(app, settings.trusted_proxies) if settings.trusted_proxies else app


@asynccontextmanager
async def _lifespan(service: Service, seconds_to_stop: int, _: FastAPI) -> AsyncIterator[None]:
    uvicorn_handler = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        service.is_stopping = True
        # A thread that is loading a bundle cannot be stopped, and would hold up the exit.
        last_resort = threading.Timer(seconds_to_stop, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
        if callable(uvicorn_handler):
            uvicorn_handler(number, frame)

    signal.signal(signal.SIGTERM, stop)
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, service.registry.reload)
    await service.registry.start()
    gc.collect()
    gc.freeze()  # Spares each collection a walk through the vocabulary.
    gc.set_threshold(20_000)  # A batch makes thousands of objects, and frees them by itself.
    yield
    await service.close()


def _response(document: Problem, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(document), document["status"], headers, PROBLEM_TYPE)


async def _routing_problem(_: Request, error: HTTPException) -> Response:
    status = HTTPStatus(error.status_code)
    detail = f"{status.phrase}. /docs lists the routes."
    return _response(problem(status.value, status.name.lower(), detail), dict(error.headers or {}))


async def _reload_problem(_: Request, error: ReloadError) -> Response:
    return _response(problem_of(error))
