"""Filtered ranks and their metrics: the one implementation, for the trainer and `evaluate`."""

from collections.abc import Callable

import numpy as np

from linkcast.arrays import Floats, Ints, all_finite
from linkcast.errors import NumericalError
from linkcast.graph.facts import KnownFacts, both_directions

# Takes entities and directed relations; gives a fresh row of every entity's score for each pair.
Scorer = Callable[[Ints, Ints], Floats]

_SCORES_PER_CHUNK = 2**23
_MIN_CHUNK = 32


def filtered_ranks(score: Scorer, facts: Ints, known: KnownFacts) -> Floats:
    """The rank of each fact's tail, then of each fact's head, with ties at their mean rank.

    Other known answers are left out of each ranking. `known` must include `facts`.
    """
    rows = both_directions(facts)
    # Facts that share a query share its scores.
    order = np.lexsort((rows[:, 0], rows[:, 1]))
    rows = rows[order]
    starts = np.flatnonzero(np.r_[True, (rows[1:, :2] != rows[:-1, :2]).any(axis=1)])
    bounds = np.r_[starts, len(rows)]
    ranks = np.empty(len(rows))
    chunk = max(_MIN_CHUNK, _SCORES_PER_CHUNK // known.entities)
    for first in range(0, len(starts), chunk):
        edges = bounds[first : first + chunk + 1]
        asked, span = rows[edges[:-1]], slice(edges[0], edges[-1])
        query_of_fact = np.repeat(np.arange(len(asked)), np.diff(edges))
        scores = score(asked[:, 0], asked[:, 1])
        if not all_finite(scores):
            raise NumericalError("The model gives scores that are NaN or infinite.")
        targets = scores[query_of_fact, rows[span, 2]]
        counts, answers = known.answers(asked[:, 0], asked[:, 1])
        scores[np.repeat(np.arange(len(asked)), counts), answers] = -np.inf
        ranks[order[span]] = [
            mean_rank(x, scores[row])
            for row, x in zip(query_of_fact.tolist(), targets, strict=True)
        ]
    return ranks


def mean_rank(score: float, rivals: Floats) -> float:
    """Midway between the best and the worst place that ties allow."""
    return float(1 + (np.count_nonzero(rivals > score) + np.count_nonzero(rivals >= score)) / 2)


def summarise(ranks: Floats) -> dict[str, float]:
    """MRR, MRR@10 and Hits@1/3/10, as fractions."""
    return {
        "mrr": float(np.mean(1 / ranks)),
        "mrr_at_10": float(np.mean((ranks <= 10) / ranks)),
        **{f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)},
    }
