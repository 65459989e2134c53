"""Scoring queries that are given as numbers: by one model, or by an ensemble of them."""

from collections.abc import Sequence
from typing import Protocol

from linkcast.arrays import Floats, Ints
from linkcast.bundle.contents import Bundle
from linkcast.scorers.ensemble import EnsembleScorer
from linkcast.scorers.single import SingleScorer
from linkcast.search.top_k import Found, Wanted


class Scorer(Protocol):
    """A query is an entity and a directed relation."""

    def top(self, entities: Ints, relations: Ints, wanted: Sequence[Wanted]) -> list[Found]:
        """Each query's best answers."""

    def score(self, entities: Ints, relations: Ints, answers: Ints) -> Floats:
        """One answer's score for each query, bit for bit as `top` gives it."""

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        """Every entity's score for each query, to float32 rounding."""


def open_scorer(bundle: Bundle, threads: int | None = None) -> Scorer:
    members = [SingleScorer(bundle, index, threads) for index in range(len(bundle.members))]
    return members[0] if len(members) == 1 else EnsembleScorer(members, len(bundle.graph.entities))
