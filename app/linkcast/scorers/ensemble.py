"""Several models of one graph, ordered by the mean logarithm of their unfiltered ranks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.dense_scores import mean_log_rank
from linkcast.scorers.single import SingleScorer
from linkcast.search.protocol import Found, Wanted, best_of


class EnsembleScorer:
    def __init__(self, members: Sequence[SingleScorer], entities: int) -> None:
        self._members = members
        self._entities = entities

    def describe(self) -> dict[str, Any]:
        return {"device": "cpu", "search": "ensemble"}

    def top(self, entities: Ints, relations: Ints, wanted: Sequence[Wanted]) -> list[Found]:
        found = []
        for entity, relation, want in zip(entities, relations, wanted, strict=True):
            remaining = want.remaining(self._entities)
            found.append(best_of(remaining, self._exact(entity, relation)[remaining], want.k))
        return found

    def score(self, entities: Ints, relations: Ints, answers: Ints) -> Floats:
        rows_of_query = defaultdict(list)
        for row, query in enumerate(zip(entities.tolist(), relations.tolist(), strict=True)):
            rows_of_query[query].append(row)
        scores = np.empty(len(answers), dtype=np.float32)
        for query, rows in rows_of_query.items():
            scores[rows] = self._exact(*query)[answers[rows]]
        return scores

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        return mean_log_rank(member.score_all(entities, relations) for member in self._members)

    def _exact(self, entity: int, relation: int) -> Floats:
        # Rounding that swapped two near ties would change a rank, which is more than rounding.
        rows = (member.score_all_exactly(entity, relation)[None] for member in self._members)
        return mean_log_rank(rows).ravel()
