"""What is learned from validation facts once a model is trained: a ranker, and calibrations."""

import dataclasses
import logging
import math
import time
from collections.abc import Sequence, Sized

import numpy as np

from linkcast.arrays import Bools, Floats, Ints
from linkcast.bundle.contents import Member
from linkcast.dense_scores import DenseScorer
from linkcast.evidence.calibration import Calibration, fit_calibration
from linkcast.evidence.learned import Learned, confidence_inputs
from linkcast.evidence.pools import SEARCHED, PoolMaker
from linkcast.evidence.ranker import Ranker
from linkcast.evidence.rules import Rules
from linkcast.graph.facts import KnownFacts, renumbered
from linkcast.graph.graph import Graph, Split
from linkcast.graph.rdf_types import with_rdf_types
from linkcast_train.fitting import Job, seconds_to_write
from linkcast_train.graph import TrainingGraph
from linkcast_train.probability import examples_of, fit_probability
from linkcast_train.ranker_fitting import Lessons, fit_ranker

logger = logging.getLogger(__name__)

_FEWEST_FACTS = 50
_FEWEST_QUERIES = 50
_MOST_QUERIES = 40_000
_MOST_SCORES = 2 * 10**9
_SCORES_AT_ONCE = 2**22
_SHARE_FOR_POOLS = 0.4
_SECONDS_TO_CALIBRATE_A_CANDIDATE = 3e-6
_MOST_SHARE_OF_A_RUN = 0.12
_LEAST_SECONDS = 3
_SECONDS_PER_FACT = 0.003
_NO_TIME = "--time-limit left no time to learn them"


def leaving_time_to_learn(job: Job, graph: TrainingGraph) -> Job:
    if len(graph.valid) < _FEWEST_FACTS:
        return job
    needed = _LEAST_SECONDS + _SECONDS_PER_FACT * len(graph.valid) + 2 * _seconds_to_set_up(graph)
    share = _MOST_SHARE_OF_A_RUN * (job.deadline - time.monotonic())
    return dataclasses.replace(job, deadline=job.deadline - min(needed, share))


def learn(
    members: Sequence[Member],
    graph: Graph,
    rules: Rules,
    deadline: float = math.inf,
    kept: Learned | None = None,
) -> Learned:
    """`kept` stays if nothing can be learned now. No test fact is seen."""
    started, seen = time.monotonic(), TrainingGraph.of(graph)
    deadline -= seconds_to_write(sum(x.table.nbytes + len(x.encoder) for x in members))
    if len(seen.valid) < _FEWEST_FACTS:
        cause = f"calibration needs {_FEWEST_FACTS} validation facts, and had {len(seen.valid)}"
        return _without(cause, kept)
    if started + _seconds_to_set_up(seen) > deadline:
        return _without(_NO_TIME, kept)
    entities, relations = (
        _inverse(*x) for x in ((seen.entities, graph.entities), (seen.relations, graph.relations))
    )
    train = seen.index(seen.train)
    negatives = renumbered(graph.negatives_of(Split.VALID), entities, relations)
    examples = examples_of(seen, negatives, _types(graph, seen))
    scorer = DenseScorer(members, len(graph.relations), seen.entities, seen.relations)
    maker = PoolMaker(rules.renumbered(relations), train)
    now = time.monotonic()
    soon = now + _SHARE_FOR_POOLS * (deadline - now)
    lessons, scores = _gather(scorer, maker, train, seen.index(seen.valid), examples.rows, soon)
    if np.count_nonzero(lessons.truth.any(axis=1)) < _FEWEST_QUERIES:
        cause = "the model found too few validation facts"
        return _without(_NO_TIME if time.monotonic() > soon else cause, kept)
    if not (probability := fit_probability(examples, scores, train.directed)):
        return _without("no false triple could be made to calibrate against", kept)

    later = deadline - _SECONDS_TO_CALIBRATE_A_CANDIDATE * lessons.truth.size
    ranker, standings, record = _ranker(lessons, train.directed, later)
    is_searched = lessons.is_candidate & (np.arange(lessons.truth.shape[1]) < SEARCHED)
    record["negatives"] = "given" if examples.is_given.any() else "corrupted"
    is_only = seen.target is not None and np.all(seen.valid[:, 1] == seen.target)
    learned = Learned(
        ranker,
        _confidence(lessons, lessons.scores, is_searched, train),
        _confidence(lessons, standings, lessons.is_candidate, train) if ranker else None,
        probability,
        note=None,
        only=seen.target if is_only else None,
        record=record | {"queries": len(standings)},
    )
    logger.info(
        "%s Calibrated in %.1f s.",
        _verdict(learned, time.monotonic() > later),
        time.monotonic() - started,
    )
    return learned.renumbered(seen.relations, len(graph.relations))


def _types(graph: Graph, seen: TrainingGraph) -> list[str]:
    """Less those that only a test fact gives."""
    kept = graph.splits != Split.TEST
    part = dataclasses.replace(graph, facts=graph.facts[kept], splits=graph.splits[kept])
    types = with_rdf_types(part, before=graph).entities.types
    return [types[x] for x in seen.entities]


def _seconds_to_set_up(graph: TrainingGraph) -> float:
    return 1e-6 * (len(graph.train) + len(graph.entities))


def _without(cause: str, kept: Learned | None) -> Learned:
    if kept and kept.confidence:
        return kept
    logger.warning("No ranker, confidence or probability: %s.", cause)
    return Learned(note=cause)


def _inverse(positions: Ints, names: Sized) -> Ints:
    places = np.full(len(names), -1)
    places[positions] = np.arange(len(positions))
    return places


def _gather(
    scorer: DenseScorer,
    maker: PoolMaker,
    train: KnownFacts,
    valid: KnownFacts,
    rows: Ints,
    deadline: float,
) -> tuple[Lessons, Floats]:
    """Validation queries' pools, and the scores of `rows`: NaN for those that were not reached."""
    keys = rows[:, 0].astype(np.int64) * train.directed + rows[:, 1]
    entities, relations = valid.queries()
    queries = np.union1d(keys, entities * train.directed + relations)
    order = np.random.default_rng(0).permutation(len(queries))
    turns = np.argsort(order)[queries.searchsorted(keys)]
    queries = queries[order[: min(_MOST_QUERIES, _MOST_SCORES // train.entities)]]
    scores, parts = np.full(len(rows), np.nan), []
    step = int(np.clip(_SCORES_AT_ONCE // train.entities, 16, 256))
    for start in range(0, len(queries), step):
        entities, relations = np.divmod(queries[start : start + step], train.directed)
        every = scorer.score_all(entities, relations)
        own = np.flatnonzero(turns // step == start // step)
        own = own[turns[own] < len(queries)]
        scores[own] = every[turns[own] - start, rows[own, 2]]
        held_out = valid.spans(entities, relations)[1]
        has_facts = held_out > 0
        entities, relations, every = entities[has_facts], relations[has_facts], every[has_facts]
        pools = maker.from_all_scores(entities, relations, every, train)
        is_candidate = pools.entities >= 0
        truth = is_candidate & valid.contains(entities[:, None], relations[:, None], pools.entities)
        marks = is_candidate, pools.entities == entities[:, None], truth
        parts.append((entities, relations, held_out[has_facts], *pools[1:], *marks))
        if time.monotonic() > deadline:
            break
    return Lessons(*map(np.concatenate, zip(*parts, strict=True))), scores


def _ranker(
    lessons: Lessons, directed: int, deadline: float
) -> tuple[Ranker | None, Floats, dict[str, float | str]]:
    """The ranker if it helps, its scores for queries that it did not learn from, and its gain."""
    ranker, standings = fit_ranker(lessons, directed, deadline)
    gains = lessons.reciprocal_ranks(standings) - lessons.reciprocal_ranks(lessons.scores)
    gain, error = (x / lessons.facts.sum() for x in (gains.sum(), gains.std() * len(gains) ** 0.5))
    record: dict[str, float | str] = {"mrr_gain": float(gain), "standard_error": float(error)}
    return ranker if gain > error else None, standings, record


def _confidence(lessons: Lessons, scores: Floats, shown: Bools, train: KnownFacts) -> Calibration:
    queries = np.nonzero(shown)[0]
    known = train.spans(lessons.entities, lessons.relations)[1]
    inputs = confidence_inputs(scores[shown], known[queries], lessons.is_asker[shown])
    return fit_calibration(
        train.directed, lessons.relations[queries], lessons.truth[shown], *inputs
    )


def _verdict(learned: Learned, was_rushed: bool) -> str:
    if not learned.ranker:
        rushed = ", in the time that --time-limit left" * was_rushed
        return f"Kept no ranker: it did not clearly help on held-out facts{rushed}."
    return f"The ranker adds {learned.record['mrr_gain']:.3f} to the MRR of held-out facts."
