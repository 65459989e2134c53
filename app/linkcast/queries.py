"""The questions that a predictor answers, checked the same way for every interface."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    Tag,
    with_config,
)
from typing_extensions import TypedDict

from linkcast.graph.vocabulary import MAX_NAME_LENGTH
from linkcast.validating import HEAD_TAG, TAIL_TAG, checking

MAX_K = 1_000
MAX_EXPLAINED = 100

Name = Annotated[StrictStr, Field(max_length=MAX_NAME_LENGTH)]
Names = Annotated[list[Name], Field(max_length=1_000_000, fail_fast=True)]
Direction = Literal["tail", "head"]


def _whole(number: object) -> object:
    """To JSON Schema, 10.0 is an integer."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


Count = Annotated[StrictInt, Field(ge=1, le=MAX_K), BeforeValidator(_whole)]
BaseRate = Annotated[
    StrictFloat,
    Field(gt=0, lt=1, description="The share of such triples that you expect to be true."),
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: Name | None = Field(default=None, description="A served model; by default the first.")


class RankedQuery(Request):
    k: Count = Field(default=10, description="How many answers.")


class FactQuery(RankedQuery):
    filter_known: StrictBool = Field(default=True, description="Leave out known facts.")


class EntityOptions(FactQuery):
    types: Names | None = Field(default=None, description="Only entities of these types.")
    candidates: Names | None = Field(default=None, description="Only these entities.")
    exclude: Names | None = Field(default=None, description="Never these entities.")
    exclude_relations: Names | None = Field(
        default=None, description="Nor those that these relations link to the entity, either way."
    )
    rerank: StrictBool = Field(
        default=False, description="Reorder the best candidates by evidence in the graph."
    )
    explain: StrictBool = Field(
        default=False,
        description=f"Add evidence to the first {MAX_EXPLAINED} answers.",
    )


class TailQuery(EntityOptions):
    """(head, relation, ?)"""

    head: Name
    relation: Name


class HeadQuery(EntityOptions):
    """(?, relation, tail)"""

    tail: Name
    relation: Name


class RelationQuery(FactQuery):
    """(head, ?, tail)"""

    head: Name
    tail: Name


class ExplainQuery(RankedQuery):
    """Why (head, relation, tail) might hold."""

    head: Name
    relation: Name
    tail: Name
    k: Count = Field(default=5, description="How many paths.")


class SimilarQuery(RankedQuery):
    """The nearest other entities, by cosine."""

    entity: Name
    types: Names | None = Field(default=None, description="Only entities of these types.")


class Paged(Request):
    limit: int = Field(default=20, ge=1, le=MAX_K)
    offset: int = Field(default=0, ge=0, le=2**31)


class EntitySearch(Paged):
    q: Name = Field(default="", description="Part of an id or label. With none, all are listed.")
    type: Name | None = None


class RelationSearch(Paged):
    entity: Name | None = Field(default=None, description="Only the relations of its facts.")
    q: Name = Field(default="", description="Part of an id or label. With none, all are listed.")
    limit: int = Field(default=MAX_K, ge=1, le=MAX_K)


class FactSearch(Paged):
    entity: Name
    relation: Name | None = None
    end: Direction | None = Field(
        default=None, description="Only where the entity is this end, or its mirror's."
    )
    limit: int = Field(default=100, ge=1, le=MAX_K)


def _kind_of_query(query: Any) -> str:
    asks_for_head = isinstance(query, dict) and "tail" in query and "head" not in query
    return HEAD_TAG if asks_for_head else TAIL_TAG


EntityQuery = Annotated[
    Annotated[TailQuery, Tag(TAIL_TAG)] | Annotated[HeadQuery, Tag(HEAD_TAG)],
    Discriminator(_kind_of_query),
]


@with_config(ConfigDict(extra="forbid"))
class Triple(TypedDict):
    head: Name
    relation: Name
    tail: Name


class _Assumption(BaseModel):
    base_rate: BaseRate


def check_base_rate(base_rate: float) -> None:
    with checking():
        _Assumption(base_rate=base_rate)
