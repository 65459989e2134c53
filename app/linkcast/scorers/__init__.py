"""Scoring queries that are given as numbers: by one model, or by an ensemble of them."""

import logging
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.bundle.contents import Bundle
from linkcast.engine import Engine
from linkcast.graph.facts import KnownFacts
from linkcast.scorers.ensemble import EnsembleScorer
from linkcast.scorers.single import SingleScorer
from linkcast.search.protocol import Found, Wanted
from linkcast.search.table import LocalTable, OpenTable

logger = logging.getLogger(__name__)

TRIPLES_PER_STEP = 2_048


class Scorer(Protocol):
    """A query is an entity and a directed relation."""

    def describe(self) -> dict[str, Any]:
        """The device and search in use and, if it is approximate, its measured recall."""

    def top(self, entities: Ints, relations: Ints, wanted: Sequence[Wanted]) -> list[Found]:
        """Each query's best answers."""

    def score(self, entities: Ints, relations: Ints, answers: Ints) -> Floats:
        """One answer's score for each query, bit for bit as `top` gives it."""

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        """Every entity's score for each query, to float32 rounding."""


def score_in_steps(scorer: Scorer, entities: Ints, relations: Ints, answers: Ints) -> Floats:
    """`scorer.score` for any number of triples, in bounded memory."""
    scores = np.empty(len(entities), dtype=np.float32)
    order = np.lexsort((relations, entities))  # Triples that share a query share its encoding.
    for start in range(0, len(order), TRIPLES_PER_STEP):
        step = order[start : start + TRIPLES_PER_STEP]
        scores[step] = scorer.score(entities[step], relations[step], answers[step])
    return scores


def open_scorer(
    bundle: Bundle, engine: Engine, known: KnownFacts, open_table: OpenTable = LocalTable
) -> Scorer:
    if len(bundle.members) == 1:
        return SingleScorer(bundle, 0, engine, known, open_table)
    if engine.device == "cuda":
        logger.warning("%s is an ensemble, which is scored on the CPU.", bundle.name)
    # An ensemble ranks every entity, which no index helps with.
    members = [
        SingleScorer(bundle, index, Engine(engine.threads), known)
        for index in range(len(bundle.members))
    ]
    return EnsembleScorer(members, len(bundle.graph.entities))
