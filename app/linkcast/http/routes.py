"""The routes, with examples drawn from the served graph."""

from typing import Annotated, Any

import numpy as np
from fastapi import Body, FastAPI

from linkcast.answers import ModelDetails
from linkcast.graph.graph import Graph
from linkcast.http.direct_route import PROBLEM_TYPE, DirectRoute
from linkcast.queries import HeadQuery, RelationQuery, TailQuery
from linkcast.serving import messages
from linkcast.serving.messages import BatchRequest, ScoreRequest
from linkcast.serving.service import Service

_PROBLEMS = {
    400: "The body is not JSON.",
    404: "A name is unknown; see `suggestions`.",
    413: "The request is past a size limit.",
    422: "A field is missing, unknown or invalid, or a label is ambiguous.",
    503: "The service is overloaded; see `Retry-After`.",
}


def add_routes(app: FastAPI, service: Service, graph: Graph) -> None:
    """`graph` is the default model's."""
    head, relation, tail = _example_fact(graph)
    tail_query = {"head": head, "relation": relation, "k": 5}
    head_query = {"tail": tail, "relation": relation, "k": 5}
    relation_query = {"head": head, "tail": tail, "k": 5, "filter_known": False}
    triple = {"head": head, "relation": relation, "tail": tail}

    def example(value: dict[str, Any]) -> Any:
        return Body(openapi_examples={"From the served graph": {"value": value}})

    async def predict_tail(body: Annotated[TailQuery, example(tail_query)]) -> bytes:
        """The best answers to (head, relation, ?), by score and then by id."""
        return await service.predict(body)

    async def predict_head(body: Annotated[HeadQuery, example(head_query)]) -> bytes:
        """The best answers to (?, relation, tail), by score and then by id."""
        return await service.predict(body)

    async def predict_relation(
        body: Annotated[RelationQuery, example(relation_query)],
    ) -> bytes:
        """The best answers to (head, ?, tail), by score and then by id."""
        return await service.predict_relation(body)

    async def predict_batch(
        body: Annotated[BatchRequest, example({"queries": [tail_query, head_query]})],
    ) -> bytes:
        """Tail and head queries, answered in order. One with an unknown name gets its own error."""
        return await service.predict_batch(body)

    async def score(body: Annotated[ScoreRequest, example({"triples": [triple]})]) -> bytes:
        """Each triple's score, in order. One with an unknown name gets its own error."""
        return await service.score(body)

    problem_schema = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, endpoint, response in (
        ("/predict/tail", predict_tail, messages.PredictResponse),
        ("/predict/head", predict_head, messages.PredictResponse),
        ("/predict/relation", predict_relation, messages.RelationResponse),
        ("/predict/batch", predict_batch, messages.BatchResponse),
        ("/score", score, messages.ScoreResponse),
    ):
        app.router.add_api_route(
            path,
            endpoint,
            methods=["POST"],
            tags=["Predictions"],
            response_model=response,
            responses={
                status: {"description": text, "content": problem_schema}
                for status, text in _PROBLEMS.items()
            },
            route_class_override=DirectRoute,
        )

    @app.get("/models", tags=["Look-ups"])
    async def models() -> dict[str, list[ModelDetails]]:
        """The served models; the first is the default."""
        return {"models": [model.details for model in service.models.values()]}

    @app.get("/healthz", tags=["Health"])
    async def liveness() -> dict[str, str]:
        """The process is answering."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Health"])
    async def readiness() -> dict[str, str | list[messages.ModelId]]:
        """Every model is verified and loaded. The port opens only once that is so."""
        return {"status": "ready", "models": [model.id for model in service.models.values()]}


def _example_fact(graph: Graph) -> tuple[str, str, str]:
    """A fact of the commonest relation."""
    relations = graph.facts[:, 1]
    head, relation, tail = graph.facts[np.argmax(relations == np.bincount(relations).argmax())]
    return graph.entities.ids[head], graph.relations.ids[relation], graph.entities.ids[tail]
