"""What a predictor gives back."""

from dataclasses import dataclass, field


@dataclass
class Prediction:
    """An entity that may complete the query. `known` says that the fact was in the data.

    `confidence` is the share of candidates like it that turned out to be held-out facts.
    """

    entity: str
    label: str
    score: float
    rank: int
    known: bool
    confidence: float | None = None
    rerank_score: float | None = None
    type: str = ""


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
    """A triple's score, whether it was in the data, and the chance that it is true."""

    score: float
    known: bool
    probability: float | None = None


@dataclass
class ModelDetails:
    """A loaded bundle, and how it is run. An approximate search's recall is measured."""

    name: str
    version: str
    members: list[str]
    entities: int
    relations: int
    facts: int
    example: "Fact"
    has_ranker: bool
    is_calibrated: bool
    device: str
    search: str
    recall_at_10: float = 1.0
    shards: int = 0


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
    evidence: list[Evidence] = field(kw_only=True)


@dataclass
class Explanation:
    """`note` says why there is no evidence, where there is none."""

    known: bool
    evidence: list[Evidence]
    note: str | None
