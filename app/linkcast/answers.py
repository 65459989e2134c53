"""What a predictor gives back."""

from dataclasses import dataclass


@dataclass
class Prediction:
    """An entity that may complete the query. `known` says that the fact was in the data."""

    entity: str
    label: str
    score: float
    rank: int
    known: bool


@dataclass
class RelationPrediction:
    """A relation that may link the head to the tail."""

    relation: str
    label: str
    score: float
    rank: int
    known: bool


@dataclass
class Score:
    """A triple's score, and whether it was in the data."""

    score: float
    known: bool


@dataclass
class ModelDetails:
    """A loaded bundle, and how it is run. An approximate search's recall is measured."""

    name: str
    version: str
    members: list[str]
    entities: int
    relations: int
    facts: int
    device: str
    search: str
    recall_at_10: float = 1.0


@dataclass
class Entity:
    """`type` is empty where there is none, and joins several with `|`."""

    entity: str
    label: str
    type: str


@dataclass
class Neighbour:
    """An entity whose vector is near another's. `score` is their cosine."""

    entity: str
    label: str
    type: str
    score: float
    rank: int


@dataclass
class Fact:
    head: str
    relation: str
    tail: str
    head_label: str
    relation_label: str
    tail_label: str


@dataclass
class Evidence:
    """Known facts that lead from a head to a tail, and how well their rule has held."""

    path: list[Fact]
    confidence: float
    support: int


@dataclass
class ExplainedPrediction(Prediction):
    evidence: list[Evidence]


@dataclass
class Explanation:
    """`note` says why there is no evidence, where there is none."""

    known: bool
    evidence: list[Evidence]
    note: str | None
