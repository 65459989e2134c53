"""Checking a bundle's confidence and probability against held-out facts."""

from typing import Any

import numpy as np

from linkcast.arrays import Bools, Floats, Ints
from linkcast.evidence.calibration import at_base_rate
from linkcast.evidence.corrupting import corrupted
from linkcast.evidence.learned import Learned, confidence_inputs
from linkcast.evidence.pools import Pools
from linkcast.graph.facts import KnownFacts, both_directions
from linkcast.graph.graph import Graph
from linkcast.scorers import Scorer, score_in_steps

_SHOWN = 10
_BINS = 10


class ConfidenceCheck:
    """Gathers the first ten answers to each held-out query, as a user would get them."""

    def __init__(self, learned: Learned, given: KnownFacts, held_out: KnownFacts) -> None:
        self._learned, self._given, self._held_out = learned, given, held_out
        self._parts: list[tuple[Floats, Bools]] = []

    def add(self, entities: Ints, relations: Ints, pools: Pools, standings: Floats | None) -> None:
        learned = self._learned
        part = learned.confidence if standings is None else learned.reranked_confidence
        scores = pools.scores if standings is None else standings
        first = np.lexsort((-scores, pools.entities < 0))[:, :_SHOWN]
        rows = np.arange(len(first))[:, None]
        answers, scores = pools.entities[rows, first], scores[rows, first]
        shown = answers >= 0
        asked = entities[np.nonzero(shown)[0]], relations[np.nonzero(shown)[0]]
        sizes = self._given.spans(*asked)[1]
        inputs = confidence_inputs(scores[shown], sizes, answers[shown] == asked[0])
        truth = self._held_out.contains(*asked, answers[shown])
        self._parts.append((learned.chances(part, asked[1], *inputs), truth))

    def result(self) -> dict[str, Any] | None:
        said, truth = map(np.concatenate, zip(*self._parts, strict=True))
        return _reliability(said[~np.isnan(said)], truth[~np.isnan(said)])


def check_probability(
    learned: Learned,
    scorer: Scorer,
    graph: Graph,
    facts: Ints,
    negatives: Ints,
    known: KnownFacts,
) -> dict[str, Any] | None:
    """Given negatives are asked as `/score` asks by default; corruptions, in both directions."""
    true, false = (both_directions(x)[: len(x)] for x in (facts, negatives))
    false = false[~known.contains(*false.T)]
    if not len(negatives):
        true, false = corrupted(both_directions(facts), known, graph.entities.types)
    if not len(false):
        return None
    rows = np.concatenate([true, false])
    truth = np.arange(len(rows)) < len(true)
    even = learned.chances(learned.probability, rows[:, 1], score_in_steps(scorer, *rows.T))
    even, truth = even[~np.isnan(even)], truth[~np.isnan(even)]
    result = _reliability(at_base_rate(even, truth.mean()), truth) if len(even) else None
    return result and result | {"negatives": "given" if len(negatives) else "corrupted"}


def _reliability(said: Floats, truth: Bools) -> dict[str, Any] | None:
    """`error` is the mean gap between what was said and what was seen, over ten equal bins."""
    if not len(said):
        return None
    bins = (said * _BINS).astype(int).clip(max=_BINS - 1)
    sizes, claimed, seen = (np.bincount(bins, x) for x in (None, said, truth))
    return {
        "examples": len(said),
        "accuracy": float(np.mean((said > 0.5) == truth)),
        "error": float(np.abs(claimed - seen).sum() / len(said)),
        "bins": [
            {"examples": int(size), "said": float(x / size), "seen": float(y / size)}
            for size, x, y in zip(sizes, claimed, seen, strict=True)
            if size
        ],
    }
