"""Finding rules from a sample of each relation's facts, and counting how often they hold."""

import math
import time
from collections.abc import Collection

import numpy as np

from linkcast.arrays import Ints
from linkcast.evidence.long_paths import long_paths_between
from linkcast.evidence.paths import Paths, paths_between
from linkcast.evidence.rules import STEPS, Rules
from linkcast.graph.facts import KnownFacts, directed

# For all relations together, and the least and most that one of them gets.
_SAMPLED_FACTS = 12_000, 20, 500
_TRIED_RULES = 20_000, 30, 500
_MOST_PATHS_OF_A_FACT = 2_000
_MOST_HEADS = 1_000
_MOST_WALKS = 6_000
_LEAST_SUPPORT = 2
_LEAST_CONFIDENCE = 0.01
# With fewer facts for each entity, many facts have no short path between their ends.
_SPARSE = 5


def count_rules(
    facts: Ints,
    known: KnownFacts,
    relations: Collection[int],
    symmetric: Collection[int] = (),
    deadline: float = math.inf,
) -> Rules:
    """Rules for these relations. `known` indexes `facts`, and nothing else is seen."""
    facts = facts[np.argsort(facts[:, 1], kind="stable")]
    bounds = facts[:, 1].searchsorted(np.arange(known.directed // 2 + 1))
    rows = [Rules().rows]
    sampled, tried = (
        int(np.clip(total // max(len(relations), 1), least, most))
        for total, least, most in (_SAMPLED_FACTS, _TRIED_RULES)
    )
    is_sparse = len(facts) < _SPARSE * known.entities
    for done, relation in enumerate(relations):
        now, random = time.monotonic(), np.random.default_rng(0)
        if now > deadline:
            break
        allowed = (deadline - now) / (len(relations) - done)
        own = random.permutation(facts[bounds[relation] : bounds[relation + 1]])
        asked = directed(relation, for_head=False)
        bodies = _promising_bodies(known, own[:sampled], symmetric, is_sparse, now + allowed / 2)
        heads = np.sort(random.permutation(np.unique(own[:, 0]))[:_MOST_HEADS])
        for body in bodies[:tried]:
            if time.monotonic() > now + allowed:
                break
            starts, ends = _linked_pairs(known, heads, body[body >= 0], random)
            support = known.contains(starts, np.full_like(starts, asked), ends).sum()
            rows.append(np.array([[asked, *body, support, len(starts)]], dtype=np.int32))
    rules = Rules(np.concatenate(rows))
    kept = (rules.support >= _LEAST_SUPPORT) & (rules.confidence >= _LEAST_CONFIDENCE)
    return Rules(rules.rows[kept])


def _promising_bodies(
    known: KnownFacts, facts: Ints, symmetric: Collection[int], is_sparse: bool, deadline: float
) -> Ints:
    """The steps of paths between these facts' ends, first those that a random walk would take."""
    found, chances = [np.empty((0, STEPS), dtype=np.int64)], [np.empty(0)]
    for head, relation, tail in facts.tolist():
        if time.monotonic() > deadline:
            break
        steps, through = _padded(paths_between(known, head, tail, most=3 * _MOST_PATHS_OF_A_FACT))
        if is_sparse and np.all(steps[:, 0] // 2 == relation) and np.all(steps[:, 1] < 0):
            steps, through = map(
                np.concatenate,
                zip((steps, through), long_paths_between(known, head, tail), strict=True),
            )
        # A symmetric relation's step is the same either way, and needs one rule.
        kept = ~((steps % 2 == 1) & np.isin(steps // 2, list(symmetric))).any(axis=1)
        kept &= (steps[:, 0] != 2 * relation) | (steps[:, 1] >= 0)  # Not the fact itself.
        steps, through = (x[kept][:_MOST_PATHS_OF_A_FACT] for x in (steps, through))
        sources = np.c_[np.full(len(steps), head), through]
        choices = np.where(steps < 0, 1, known.spans(sources, steps)[1])
        found.append(steps)
        chances.append(1 / choices.prod(axis=1, dtype=float))
    bodies = np.concatenate(found)
    as_bytes = bodies.astype(">i4").view(f"V{4 * STEPS}")[:, 0]
    _, first, which = np.unique(as_bytes, True, True)
    merits = np.bincount(which, np.concatenate(chances))
    best: Ints = bodies[first[np.argsort(-merits, kind="stable")]]
    return best


def _padded(paths: Paths) -> Paths:
    room = np.full((len(paths.steps), STEPS - paths.steps.shape[1]), -1)
    return Paths(*(np.concatenate([part, room], axis=1) for part in paths))


def _linked_pairs(
    known: KnownFacts, heads: Ints, body: Ints, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """The distinct ends of the walks along these steps, or of a sample of them around hubs."""
    walks = heads[:, None]
    for step in body:
        starts, counts = known.spans(walks[:, -1], np.full(len(walks), step))
        taken = counts
        if counts.sum() > _MOST_WALKS:
            taken = np.minimum(counts, _MOST_WALKS // np.count_nonzero(counts))
        owners = np.arange(len(walks)).repeat(taken)
        turns = np.arange(len(owners)) - (np.cumsum(taken) - taken)[owners]
        # Evenly spaced from a random start, which takes every answer where all are wanted.
        shifts = random.random(len(walks))[owners]
        places = starts[owners] + ((turns + shifts) * (counts / taken.clip(1))[owners]).astype(int)
        walks = np.c_[walks[owners], known.answers_at(places)]
        walks = walks[(walks[:, :-1] != walks[:, -1:]).all(axis=1)]
    pairs = np.sort(walks[:, 0].astype(np.int64) << 32 | walks[:, -1])
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], 2**32)
