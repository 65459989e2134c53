"""Measuring a bundle, through its exported encoder, on held-out facts."""

import logging
from typing import Any

import numpy as np

from linkcast.arrays import Floats, Ints, all_finite
from linkcast.bundle.contents import Bundle
from linkcast.engine import Engine
from linkcast.errors import InputError
from linkcast.evidence.pools import PoolMaker
from linkcast.evidence.rules import Rules
from linkcast.graph.facts import KnownFacts, both_directions, directed, with_mirrors
from linkcast.graph.graph import Graph, Split
from linkcast.machine import usable_cores
from linkcast.ranking import Scorer as ScoreAll
from linkcast.ranking import filtered_ranks, mean_rank, summarise
from linkcast.reliability import ConfidenceCheck, check_probability
from linkcast.scorers import Scorer, open_scorer

logger = logging.getLogger(__name__)

_TRIPLES_PER_STEP = 2**15


def evaluate(
    bundle: Bundle,
    facts: Ints | Split = Split.TEST,
    *,
    relations: bool = False,
    rerank: bool = False,
    calibration: bool = False,
) -> dict[str, Any]:
    """Filtered metrics of a split, or of other facts; docs/evaluation.md lists the keys."""
    graph, negatives = bundle.graph, bundle.graph.negatives[:0, :3]
    if facts is Split.VALID and (rerank or calibration):
        raise InputError(
            "The ranker and the calibration learn from the validation facts. Use test facts."
        )
    if isinstance(facts, Split):
        # Settings are chosen on validation figures, so test facts stay out of their filter.
        known = graph.index(graph.facts[graph.splits <= facts])
        negatives = graph.negatives_of(facts)
        facts = _facts_of(bundle, facts)
    else:
        facts = _not_learned(graph, facts, Split.VALID if rerank or calibration else Split.TRAIN)
        known = graph.index(np.unique(np.concatenate([graph.facts, facts]), axis=0))
    scorer = open_scorer(bundle, Engine(usable_cores()), known)
    score_all: ScoreAll = scorer.score_all
    if rerank or calibration:
        score_all = served = _AsServed(bundle, scorer, facts, rerank)
    ranks, baseline = (
        filtered_ranks(score, facts, known).reshape(2, -1)
        for score in (score_all, _popularity(graph))
    )

    def measure(chosen: Any) -> dict[str, Any]:
        return {**summarise(ranks[chosen]), "popularity_mrr": summarise(baseline[chosen])["mrr"]}

    order = np.argsort(facts[:, 1], kind="stable")
    present, starts = np.unique(facts[order, 1], return_index=True)
    report = {
        "model": bundle.id,
        "facts": len(facts),
        **summarise(ranks),
        "popularity": summarise(baseline),
        "by_direction": {"tail": measure(0), "head": measure(1)},
        "by_relation": [
            {
                "relation": graph.relations.ids[relation],
                "label": graph.relations.label(relation),
                "facts": len(rows),
                **measure(np.s_[:, rows]),
                "by_direction": {"tail": measure(np.s_[0, rows]), "head": measure(np.s_[1, rows])},
            }
            for relation, rows in zip(present, np.split(order, starts[1:]), strict=True)
        ],
    }
    if rerank:
        report["reranked"] = bundle.learned.ranker is not None
    if calibration:
        learned = bundle.learned
        report["calibration"] = {
            "confidence": served.confidence.result(),
            "probability": check_probability(learned, scorer, graph, facts, negatives, known),
        }
    if relations:
        report["relation_prediction"] = _relation_metrics(
            scorer, facts, known, len(graph.relations)
        )
    return report


class _AsServed:
    """Scores that put each query's pool first, in the ranker's order, if that is asked for.

    Paths and features use training facts alone, and a pool leaves out no test fact.
    """

    def __init__(self, bundle: Bundle, scorer: Scorer, facts: Ints, rerank: bool) -> None:
        graph, self._scorer, self._learned = bundle.graph, scorer, bundle.learned
        self._given = graph.index(graph.facts_of(Split.TRAIN, Split.VALID))
        evidence = graph.index(graph.facts_of(Split.TRAIN))
        self.confidence = ConfidenceCheck(bundle.learned, self._given, graph.index(facts))
        self._maker = PoolMaker(bundle.rules if rerank else Rules(), evidence)
        self._ranker = bundle.learned.ranker if rerank else None

    def __call__(self, entities: Ints, relations: Ints) -> Floats:
        scores = self._scorer.score_all(entities, relations)
        if not all_finite(scores):
            return scores
        pools = self._maker.from_all_scores(entities, relations, scores, self._given)
        standings = self._ranker(relations, pools.features) if self._ranker else None
        self.confidence.add(entities, relations, pools, standings)
        if standings is None:
            return scores
        covered = np.array([self._learned.covers(x // 2) for x in relations.tolist()])
        rows, places = np.nonzero((pools.entities >= 0) & covered[:, None])
        lifted = scores.astype(np.float64)
        lift = lifted.max() + 1 - standings.min()
        lifted[rows, pools.entities[rows, places]] = standings[rows, places].astype(float) + lift
        return lifted


def _facts_of(bundle: Bundle, split: Split) -> Ints:
    facts, name = bundle.graph.facts_of(split), split.name.lower()
    if not len(facts):
        before = bundle.members[0].before_refit.get(f"{name}_mrr")
        cause = "" if before is None else f": it was refitted on them, after an MRR of {before:.3f}"
        raise InputError(f"The bundle has no {name} facts{cause}. Give some with --test FILE.")
    return facts


def _not_learned(graph: Graph, facts: Ints, last: Split) -> Ints:
    learned = graph.index(graph.facts[graph.splits <= last])
    trained = learned.contains(facts[:, 0], directed(facts[:, 1], for_head=False), facts[:, 2])
    verb = "learned from" if last else "was trained on"
    if trained.all():
        raise InputError(f"The model {verb} all of these facts, so they cannot test it.")
    if trained.any():
        logger.warning("Left out %d facts that the model %s.", trained.sum(), verb)
    return facts[~trained]


def _popularity(graph: Graph) -> ScoreAll:
    """Scores an entity by how often it answers the directed relation in training."""
    rows = both_directions(with_mirrors(graph.facts_of(Split.TRAIN), graph.symmetric))
    rows = rows[np.argsort(rows[:, 1])]
    answers = np.split(rows[:, 2], rows[:, 1].searchsorted(np.arange(1, 2 * len(graph.relations))))

    def score(_: Ints, relations: Ints) -> Floats:
        present, slots = np.unique(relations, return_inverse=True)
        counts = [np.bincount(answers[x], minlength=len(graph.entities)) for x in present]
        return np.array(counts, dtype=np.float32)[slots]

    return score


def _relation_metrics(
    scorer: Scorer, facts: Ints, known: KnownFacts, relations: int
) -> dict[str, float]:
    """Rank every relation between each fact's ends. `accuracy` filters nothing, as MDCE's paper."""
    facts = facts[np.argsort(facts[:, 0])]  # Facts that share a head share its encodings.
    every = directed(np.arange(relations), for_head=False)
    correct: list[float] = []
    ranks: list[float] = []
    for part in np.array_split(
        facts, min(len(facts), len(facts) * relations // _TRIPLES_PER_STEP + 1)
    ):
        asked = np.broadcast_arrays(part[:, :1], every, part[:, 2:])
        scores = scorer.score(*(x.ravel() for x in asked)).reshape(len(part), relations)
        own = np.arange(len(part)), part[:, 1]
        best = scores == scores.max(axis=1, keepdims=True)
        correct += list(best[own] / best.sum(axis=1))
        ranks += map(mean_rank, scores[own], np.where(known.contains(*asked), -np.inf, scores))
    return {"accuracy": float(np.mean(correct)), **summarise(np.array(ranks))}
