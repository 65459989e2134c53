"""The lists that answer numbered queries: filtered, reranked on request, and with confidence."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linkcast.arrays import Floats, Ints, concatenated_ranges, isin_sorted
from linkcast.bundle.contents import Bundle
from linkcast.evidence.learned import confidence_inputs
from linkcast.evidence.pools import SEARCHED, PoolMaker
from linkcast.graph.facts import KnownFacts
from linkcast.resolving import Asked
from linkcast.scorers import Scorer
from linkcast.search.protocol import Found, Wanted

# More digits of a confidence would say nothing, and make every answer longer.
_DECIMALS = 6


class Lists(NamedTuple):
    """Each query, and how many answers it has; then all answers, query after query. NaN is none."""

    queries: Ints
    counts: Ints
    entities: Ints
    scores: Floats
    confidences: Floats
    rerank_scores: Floats | None


class Lister:
    def __init__(self, bundle: Bundle, scorer: Scorer, known: KnownFacts) -> None:
        self._rules, self._learned = bundle.rules, bundle.learned
        self._scorer, self._known = scorer, known

    def prepare(self) -> None:
        """Now, where the first reranked query would otherwise wait for it."""
        if self._learned.ranker:
            _ = self._maker

    def reranks(self, relation: int) -> bool:
        return self._learned.ranker is not None and self._learned.covers(relation)

    def lists(self, asked: Sequence[Asked]) -> Lists:
        queries = np.array([x[:2] for x in asked], dtype=np.int64).reshape(-1, 2)
        if not asked:
            return Lists(queries, *np.empty((2, 0), np.int64), *np.empty((3, 0), np.float32))
        entities, relations = queries.T
        known = self._known.answers_of_each(entities, relations)
        wanted = list(map(_wanted, asked, known))
        rows = [row for row, x in enumerate(asked) if x.rerank and self.reranks(x.relation // 2)]
        for row in rows:
            wanted[row] = wanted[row]._replace(k=max(wanted[row].k, SEARCHED))
        found = self._scorer.top(entities, relations, wanted)
        standings = []
        if rows:
            searches = [(wanted[row], found[row]) for row in rows]
            pools = self._reranked(queries[rows], searches, [known[row] for row in rows])
            for row, (pool, standing) in zip(rows, pools, strict=True):
                found[row] = _pool_first(pool, found[row], asked[row].wanted.k)
                standings.append(standing[: asked[row].wanted.k])

        counts = np.array([len(x.entities) for x in found])
        answers, scores = (
            found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        )
        of_each, sizes = relations.repeat(counts), np.array(list(map(len, known))).repeat(counts)
        learned, rerank_scores = self._learned, None
        is_asker = answers == entities.repeat(counts)
        inputs = confidence_inputs(scores, sizes, is_asker)
        chances = learned.chances(learned.confidence, of_each, *inputs)
        if rows:
            starts = (counts.cumsum() - counts)[rows]
            at = concatenated_ranges(starts, np.array(list(map(len, standings))))
            rerank_scores = np.full_like(scores, np.nan)
            rerank_scores[at] = np.concatenate(standings)
            inputs = confidence_inputs(rerank_scores[at], sizes[at], is_asker[at])
            chances[at] = learned.chances(learned.reranked_confidence, of_each[at], *inputs)
        return Lists(queries, counts, answers, scores, chances.round(_DECIMALS), rerank_scores)

    def _reranked(
        self, queries: Ints, searches: list[tuple[Wanted, Found]], known: list[Ints]
    ) -> list[tuple[Found, Floats]]:
        """Each query's pool in its new order, and the ranker's scores."""
        assert self._learned.ranker
        (entities, relations), usual = queries.T, searches.copy()
        filtered = [
            row
            for row, (want, _) in enumerate(searches)
            if want.allowed is not None or want.excluded is not known[row]
        ]
        if filtered:
            wanted = [Wanted(SEARCHED, None, known[row]) for row in filtered]
            found = self._scorer.top(entities[filtered], relations[filtered], wanted)
            for row, search in zip(filtered, zip(wanted, found, strict=True), strict=True):
                usual[row] = search

        def score(rows: Ints, answers: Ints) -> Floats:
            return self._scorer.score(entities[rows], relations[rows], answers)

        pools, scores, features = self._maker.pools(entities, relations, searches, usual, score)
        standings = self._learned.ranker(relations, features)
        order = np.lexsort((pools, -scores, -standings, pools < 0))
        ordered = (np.take_along_axis(x, order, axis=1) for x in (pools, scores, standings))
        return [
            (Found(pool[:size], score[:size]), standing[:size])
            for size, pool, score, standing in zip((pools >= 0).sum(axis=1), *ordered, strict=True)
        ]

    @cached_property
    def _maker(self) -> PoolMaker:
        """Built when it is first used: it holds two more copies of the facts."""
        return PoolMaker(self._rules, self._known)


def _wanted(query: Asked, known: Ints) -> Wanted:
    k, allowed, excluded = query.wanted
    if not query.filter_known:
        return query.wanted
    return Wanted(k, allowed, np.union1d(excluded, known) if len(excluded) else known)


def _pool_first(pool: Found, plain: Found, k: int) -> Found:
    if k > len(pool.entities):
        rest = ~isin_sorted(plain.entities, np.sort(pool.entities))
        pool = Found(
            np.r_[pool.entities, plain.entities[rest]], np.r_[pool.scores, plain.scores[rest]]
        )
    return Found(pool.entities[:k], pool.scores[:k])
