"""The prediction routes, with examples drawn from the served graph."""

from dataclasses import astuple
from typing import Annotated, Any

from fastapi import Body, FastAPI

from linkcast.http.documenting import documented
from linkcast.queries import ExplainQuery, HeadQuery, RelationQuery, SimilarQuery, TailQuery
from linkcast.serving import messages
from linkcast.serving.messages import BatchRequest, ScoreRequest
from linkcast.serving.service import Service


def add_routes(app: FastAPI, service: Service, *, needs_key: bool) -> None:
    # The OpenAPI page needs no key, so it shows no fact of a graph that does.
    fact = astuple(service.model(None).details.example)[:3]
    head, relation, tail = ("aspirin", "treats", "headache") if needs_key else fact
    tail_query = {"head": head, "relation": relation, "k": 5}
    head_query = {"tail": tail, "relation": relation, "k": 5}
    relation_query = {"head": head, "tail": tail, "k": 5, "filter_known": False}
    triple = {"head": head, "relation": relation, "tail": tail}

    def example(value: dict[str, Any]) -> Any:
        return Body(openapi_examples={"An example": {"value": value}})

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

    async def explain(body: Annotated[ExplainQuery, example(triple)]) -> bytes:
        """Paths of known facts from the head to the tail. They are not the model's reasoning."""
        return await service.explain(body)

    async def similar(body: Annotated[SimilarQuery, example({"entity": head, "k": 5})]) -> bytes:
        """The nearest other entities, by the cosine of their vectors and then by id."""
        return await service.similar(body)

    for path, endpoint, response in (
        ("/predict/tail", predict_tail, messages.PredictResponse),
        ("/predict/head", predict_head, messages.PredictResponse),
        ("/predict/relation", predict_relation, messages.RelationResponse),
        ("/predict/batch", predict_batch, messages.BatchResponse),
        ("/score", score, messages.ScoreResponse),
        ("/explain", explain, messages.ExplainResponse),
        ("/similar", similar, messages.SimilarResponse),
    ):
        app.router.add_api_route(
            path,
            endpoint,
            methods=["POST"],
            tags=["Predictions"],
            response_model=response,
            **documented(400, 404, 408, 413, 422, 503, 504, needs_key=needs_key),
        )
