"""Building the application from its settings."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

import linkcast
from linkcast.http.direct_route import problem_response
from linkcast.http.routes import add_routes
from linkcast.machine import usable_cores
from linkcast.serving.cache import AnswerCache
from linkcast.serving.messages import problem
from linkcast.serving.redis_cache import RedisCache
from linkcast.serving.service import Service
from linkcast.serving.settings import ServeSettings


def create_app(settings: ServeSettings) -> FastAPI:
    cache = None
    if not settings.no_cache:
        shared = RedisCache(settings.redis_url, settings.redis_ttl) if settings.redis_url else None
        cache = AnswerCache(settings.cache_mb * 2**20, shared)
    threads = max(1, usable_cores() // settings.workers)
    predictors = [
        linkcast.load(path, threads=threads, search=settings.search, device=settings.device)
        for path in settings.bundles
    ]
    service = Service(predictors, cache)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # Spares each collection a walk through the vocabulary.
        yield
        await service.close()

    app: FastAPI = FastAPIOffline(
        title="linkcast",
        summary="Link prediction for knowledge graphs.",
        version=version("linkcast"),
        redoc_url=None,
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        exception_handlers={HTTPException: _routing_problem, Exception: _unexpected_problem},
    )
    app.state.versions = [predictor.version for predictor in predictors]
    add_routes(app, service, predictors[0].graph)
    return app


async def _routing_problem(_: Request, error: HTTPException) -> Response:
    status = HTTPStatus(error.status_code)
    document = problem(
        status.value, status.name.lower(), f"{status.phrase}. /docs lists the routes."
    )
    return problem_response(document, dict(error.headers or {}))


async def _unexpected_problem(_: Request, __: Exception) -> Response:
    return problem_response(problem(500, "internal_error", "The service's log has the cause."))
