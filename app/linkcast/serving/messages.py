"""The bodies of requests and responses, beyond the queries and answers themselves."""

from http import HTTPStatus
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from linkcast.answers import (
    Entity,
    Evidence,
    ExplainedPrediction,
    Fact,
    Neighbour,
    Prediction,
    RelationPrediction,
    Score,
)
from linkcast.errors import LinkcastError, NameLookupError
from linkcast.graph.relations import RelationSummary
from linkcast.lookups import RelationOfEntity
from linkcast.queries import BaseRate, Direction, EntityQuery, Request, Triple

MAX_QUERIES = 10_000
MAX_PREDICTIONS = 1_000_000
MAX_TRIPLES = 100_000

_STATUS_OF_CODE = {
    "malformed_json": 400,
    "host_not_allowed": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "admin_off": 404,
    "unknown_name": 404,
    "reload_failed": 409,
    "too_large": 413,
    "invalid_request": 422,
    "ambiguous_name": 422,
    "overloaded": 503,
    "shard_lost": 503,
}


class BatchRequest(Request):
    queries: Annotated[list[EntityQuery], Field(max_length=MAX_QUERIES, fail_fast=True)]


class ScoreRequest(Request):
    triples: Annotated[list[Triple], Field(max_length=MAX_TRIPLES, fail_fast=True)]
    direction: Direction = Field(
        default="tail", description="`tail` scores (h, r, ?) and `head` scores (?, r, t)."
    )
    base_rate: BaseRate = 0.5


class ModelId(TypedDict):
    name: str
    version: str


class Problem(TypedDict):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    field: NotRequired[str]
    suggestions: NotRequired[list[str]]


class Failure(TypedDict):
    error: Problem


class Predictions(TypedDict):
    """`reranked` is there if that was asked for. `note` says why there is no confidence."""

    predictions: list[Prediction | ExplainedPrediction]
    reranked: NotRequired[bool]
    note: NotRequired[str]


class PredictResponse(Predictions):
    model: ModelId


class RelationResponse(TypedDict):
    model: ModelId
    predictions: list[RelationPrediction]


class ExplainResponse(TypedDict):
    """`note` says why there is no evidence, where there is none."""

    model: ModelId
    known: bool
    evidence: list[Evidence]
    note: str | None


class SimilarResponse(TypedDict):
    model: ModelId
    entities: list[Neighbour]


class PageResponse(TypedDict):
    model: ModelId
    total: int
    offset: int
    limit: int


class EntitiesResponse(PageResponse):
    entities: list[Entity]


class RelationsResponse(PageResponse):
    relations: list[RelationSummary | RelationOfEntity]


class FactsResponse(PageResponse):
    entity: Entity
    facts: list[Fact]


class BatchResult(Predictions):
    """`model` is there when the query named one."""

    model: NotRequired[ModelId]


class BatchResponse(TypedDict):
    model: ModelId
    results: list[BatchResult | Failure]


class ScoreResponse(TypedDict):
    """`note` says why a probability is missing, where one is."""

    model: ModelId
    base_rate: float
    note: NotRequired[str]
    results: list[Score | Failure]


def problem(status: int, code: str, detail: str) -> Problem:
    title = HTTPStatus(status).phrase
    return Problem(type="about:blank", title=title, status=status, detail=detail, code=code)


def problem_of(error: LinkcastError) -> Problem:
    document = problem(_STATUS_OF_CODE.get(error.code, 500), error.code, str(error))
    if error.field:
        document["field"] = error.field
    if isinstance(error, NameLookupError):
        document["suggestions"] = error.suggestions
    return document
