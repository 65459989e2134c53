"""From scores to chances: a logistic curve for each relation, drawn towards the pooled one."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from linkcast.arrays import Bools, Floats, Ints

Chance = TypeVar("Chance", float, Floats)

_FEWEST_OF_A_RELATION = 20
_PULL_TO_POOLED = 2.0
_NEWTON_STEPS = 30
_MOST_KNOTS = 12
_TRUE_FOR_EACH_KNOT = 150


@dataclass(frozen=True)
class Calibration:
    """Log-odds are (1, inputs) · (`pooled` + the directed relation's `own`), bent at `knots`.

    The first input is a score. `knots` has a row of log-odds, and a row of what to add there.
    """

    pooled: Floats
    own: Floats
    knots: Floats

    def chances(self, relations: Ints, *inputs: Floats) -> Floats:
        odds = self.straight(relations, *inputs)
        return _sigmoid(odds + np.interp(odds, self.knots[0], self.knots[1]))

    def straight(self, relations: Ints, *inputs: Floats) -> Floats:
        weights = (self.pooled + self.own.take(relations, axis=0)).T
        odds: Floats = sum(map(np.multiply, weights[1:], inputs), weights[0])
        return odds


def fit_calibration(
    directed: int, relations: Ints, truth: Bools, *inputs: Floats, counts: Floats | None = None
) -> Calibration:
    """A relation with few examples keeps the pooled curve. `counts` weigh the examples."""
    counts = np.ones(len(truth)) if counts is None else counts
    rows = np.stack(inputs, axis=1).astype(np.float64)
    means, scales = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    rows = np.c_[np.ones(len(rows)), (rows - means) / scales]
    pooled = _regression(rows, truth, counts, np.zeros(rows.shape[1]), pull=0.1)
    if pooled[1] < 0:  # A higher score must never mean a lower chance.
        blind = rows * (np.arange(len(pooled)) != 1)
        pooled = _regression(blind, truth, counts, np.zeros(len(pooled)), pull=0.1)
    own = np.zeros((directed, len(pooled)))
    order = np.argsort(relations, kind="stable")
    present, starts = np.unique(relations[order], return_index=True)
    for relation, part in zip(present, np.split(order, starts[1:]), strict=True):
        if len(part) >= _FEWEST_OF_A_RELATION:
            weights = _regression(rows[part], truth[part], counts[part], pooled, _PULL_TO_POOLED)
            if weights[1] > 0:
                own[relation] = weights - pooled
    unscaled = np.eye(len(pooled))
    unscaled[1:] = np.c_[-means / scales, np.diag(1 / scales)]
    unbent = Calibration(pooled @ unscaled, own @ unscaled, np.zeros((2, 1)))
    knots = _knots(unbent.straight(relations, *inputs), truth, counts)
    return Calibration(unbent.pooled, unbent.own, knots)


def at_base_rate(even: Chance, base_rate: float) -> Chance:
    """Bayes' rule, from a probability that takes half of all triples to be true."""
    moved: Chance = even * base_rate / (even * base_rate + (1 - even) * (1 - base_rate))
    return moved


def _regression(rows: Floats, truth: Bools, counts: Floats, prior: Floats, pull: float) -> Floats:
    """Logistic regression with a penalty on the distance from `prior`, by Newton's method."""

    def loss(weights: Floats) -> float:
        odds = rows @ weights
        misfit = counts @ (np.logaddexp(0, odds) - odds * truth)
        return float(misfit + pull * np.square(weights - prior).sum() / 2)

    weights, lowest = prior, loss(prior)
    for _ in range(_NEWTON_STEPS):
        chances = _sigmoid(rows @ weights)
        curvature = (rows.T * (counts * chances * (1 - chances))) @ rows + pull * np.eye(len(prior))
        slope = rows.T @ (counts * (chances - truth)) + pull * (weights - prior)
        step = np.linalg.solve(curvature, slope)
        while (reached := loss(weights - step)) > lowest and np.abs(step).max() > 1e-6:
            step /= 2
        weights, lowest = weights - step, reached
        if np.abs(step).max() < 1e-3:
            break
    return weights


def _knots(odds: Floats, truth: Bools, counts: Floats) -> Floats:
    """Groups with equal numbers of true examples, each moved to the share that it really had."""
    count = min(_MOST_KNOTS, int(truth.sum()) // _TRUE_FOR_EACH_KNOT)
    if count < 2:
        return np.zeros((2, 1))
    edges = np.unique(np.quantile(odds[truth], np.arange(1, count) / count))
    groups = np.unique(edges.searchsorted(odds), return_inverse=True)[1]
    sizes = np.bincount(groups, counts)
    said, seen = (
        np.log((sums + 0.5) / (sizes - sums + 0.5))
        for sums in (np.bincount(groups, counts * x) for x in (_sigmoid(odds), truth))
    )
    said = np.maximum.accumulate(said)
    return np.stack([said, np.maximum.accumulate(seen) - said])


def _sigmoid(odds: Floats) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -odds))
    return chances
