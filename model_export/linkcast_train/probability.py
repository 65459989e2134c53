"""The true and false triples that `probability` is calibrated on."""

from typing import NamedTuple

import numpy as np

from linkcast.arrays import Bools, Floats, Ints
from linkcast.evidence.calibration import Calibration, fit_calibration
from linkcast.evidence.corrupting import corrupted
from linkcast.graph.facts import both_directions
from linkcast_train.graph import TrainingGraph


class Examples(NamedTuple):
    """Rows of (entity, directed relation, answer), and whether their relation has negatives."""

    rows: Ints
    truth: Bools
    is_given: Bools


def examples_of(graph: TrainingGraph, negatives: Ints, types: list[str]) -> Examples:
    """A relation with none of the user's negatives gets corruptions of its facts."""
    known = graph.index(np.concatenate([graph.train, graph.valid]))
    true, false = both_directions(graph.valid), both_directions(negatives)
    false = false[~known.contains(*false.T)]
    has_negatives = np.isin(true[:, 1], false[:, 1])
    parts = true[has_negatives], false, *corrupted(true[~has_negatives], known, types)
    kinds = np.arange(4).repeat(list(map(len, parts)))
    return Examples(np.concatenate(parts), kinds % 2 == 0, kinds < 2)


def fit_probability(examples: Examples, scores: Floats, directed: int) -> Calibration | None:
    """At a base rate of one half, however many negatives were given. NaN is a score not reached."""
    scored = ~np.isnan(scores)
    rows, truth, is_given = examples.rows[scored], examples.truth[scored], examples.is_given[scored]
    counts = np.ones(len(rows))
    if (false := is_given & ~truth).any():
        counts[false] = np.count_nonzero(is_given & truth) / np.count_nonzero(false)
    if not (truth.any() and counts[~truth].any()):
        return None
    return fit_calibration(directed, rows[:, 1], truth, scores[scored], counts=counts)
