"""The candidates that a ranker sees: the search's best, joined by those that rules propose."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from linkcast.arrays import Floats, Ints, isin_sorted
from linkcast.evidence.adjacency import Adjacency
from linkcast.evidence.features import Describer
from linkcast.evidence.reach import Reach
from linkcast.evidence.rules import Rules
from linkcast.evidence.walks import Walker
from linkcast.graph.facts import KnownFacts
from linkcast.search.protocol import Found, Wanted, best_of

SEARCHED, PROPOSED = 50, 14
_SIZE = SEARCHED + PROPOSED


class Pools(NamedTuple):
    """A row for each query. The search's candidates come first, and -1 fills the row."""

    entities: Ints
    scores: Floats
    features: Floats


class PoolMaker:
    def __init__(self, rules: Rules, evidence: KnownFacts) -> None:
        adjacency = Adjacency(evidence)
        self._entities = evidence.entities
        self._walker, self._describer = Walker(rules, adjacency), Describer(adjacency)

    def pools(
        self,
        entities: Ints,
        relations: Ints,
        asked: Sequence[tuple[Wanted, Found]],
        usual: Sequence[tuple[Wanted, Found]],
        score: Callable[[Ints, Ints], Floats],
    ) -> Pools:
        """`asked` is each query's search, and `usual` the same with only known facts left out.

        Features are relative to the usual one, so that no filter changes a candidate's standing.
        `score` takes places among the queries, and an answer for each.
        """
        reach = Reach(self._walker.walk(entities, relations), len(entities), self._entities)
        pools = np.full((len(entities), _SIZE), -1)
        scores = np.full(pools.shape, np.nan, dtype=np.float32)
        rivals = np.full((len(entities), SEARCHED), -np.inf, dtype=np.float32)
        merits_of_rivals = np.zeros((len(entities), 2), dtype=np.float32)
        for row, ((want, found), (unfiltered, best)) in enumerate(zip(asked, usual, strict=True)):
            searched, (reached, merits) = found.entities[:SEARCHED], reach.of(row)
            is_open = unfiltered.admits(reached)
            merits_of_rivals[row] = merits.max(initial=0, where=is_open), merits.sum(where=is_open)
            is_open = is_open if want is unfiltered else want.admits(reached)
            is_open &= ~isin_sorted(reached, np.sort(searched))
            pool = np.concatenate(
                [searched, best_of(reached[is_open], merits[is_open], PROPOSED)[0]]
            )
            pools[row, : len(pool)] = pool
            scores[row, : len(searched)] = found.scores[:SEARCHED]
            rivals[row, : len(best.scores)] = best.scores[:SEARCHED]
        proposed = np.nonzero(np.isnan(scores) & (pools >= 0))
        if len(proposed[0]):
            scores[proposed] = score(proposed[0], pools[proposed])
        scores[pools < 0] = 0
        features = self._describer.features(
            entities, relations, pools, scores, rivals, reach.features(pools), merits_of_rivals
        )
        return Pools(pools, scores, features)

    def from_all_scores(
        self, entities: Ints, relations: Ints, scores: Floats, known: KnownFacts
    ) -> Pools:
        """For queries that leave out what is `known`, given every entity's score for each."""
        every, searches = np.arange(self._entities), []
        for row, hidden in zip(scores, known.answers_of_each(entities, relations), strict=True):
            left = row.copy()
            left[hidden] = -np.inf
            best, top = best_of(every, left, SEARCHED)
            found = Found(best[top > -np.inf], top[top > -np.inf])
            searches.append((Wanted(SEARCHED, None, hidden), found))
        return self.pools(entities, relations, searches, searches, lambda *at: scores[at])
