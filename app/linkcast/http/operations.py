"""The routes for those who run the service."""

import asyncio
from typing import NotRequired

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from typing_extensions import TypedDict

from linkcast.answers import ModelDetails
from linkcast.errors import ShardLostError
from linkcast.http.documenting import documented
from linkcast.http.exchange import PROBLEM_TYPE
from linkcast.serving import metrics
from linkcast.serving.messages import ModelId, problem, problem_of
from linkcast.serving.service import Service


class Status(TypedDict):
    status: str
    models: NotRequired[list[ModelId]]


class ModelList(TypedDict):
    models: list[ModelDetails]


def add_operations(app: FastAPI, service: Service, *, needs_key: bool) -> None:
    registry = service.registry

    @app.get("/models", tags=["Look-ups"], **documented(needs_key=needs_key))
    async def models() -> ModelList:
        """The served models; the first is the default."""
        return {"models": [model.details for model in registry.models.values()]}

    @app.get("/healthz", tags=["Operations"])
    async def liveness() -> Status:
        """The process is answering."""
        return {"status": "ok"}

    @app.get(
        "/readyz", tags=["Operations"], response_model=Status, **documented(503, needs_key=False)
    )
    async def readiness(request: Request) -> Status | Response:
        """Every model is whole, and the service is not stopping. Naming them needs access."""
        fault = (
            problem(503, "stopping", "The service is stopping.") if service.is_stopping else None
        )
        if not all(x.is_whole for x in registry.models.values()):
            fault = fault or problem_of(ShardLostError())
        if fault:
            return Response(orjson.dumps(fault), 503, {"Retry-After": "1"}, PROBLEM_TYPE)
        if not request.scope.get("is_trusted"):
            return {"status": "ready"}
        return {"status": "ready", "models": [model.id for model in registry.models.values()]}

    @app.get(
        "/metrics",
        tags=["Operations"],
        response_class=PlainTextResponse,
        **documented(needs_key=needs_key),
    )
    async def prometheus_metrics() -> Response:
        """Prometheus metrics, over all workers."""
        text = metrics.exposition(model.details for model in registry.models.values())
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.post(
        "/admin/reload",
        tags=["Operations"],
        **documented(403, 404, 409, needs_key=True, meanings={404: "No admin key is set."}),
    )
    async def reload() -> Status:
        """Load what the served paths now hold. It answers once every worker has swapped."""
        reloaded = await asyncio.shield(registry.reload())
        return {"status": "reloaded", "models": [model.id for model in reloaded.values()]}
