"""Vectors rounded to int8, with a proven limit on what that does to their products.

In units of their scales, let q = q̂ + δ and t = t̂ + ε, where q̂ and t̂ are whole. Then
q·t - q̂·t̂ = q·ε + δ·t̂, which by Cauchy and Schwarz is at most |q| |ε| + |δ| |t̂|.
"""

from typing import NamedTuple

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.search.exact import summing_error

_TINY = np.finfo(np.float32).tiny


class Rounding(NamedTuple):
    """For each group of vectors: its scale and, in that unit, its longest vector and error."""

    scales: Floats
    lengths: Floats
    errors: Floats


def largest_values(vectors: Floats) -> Floats:
    largest: Floats = np.maximum(vectors.max(axis=-1), -vectors.min(axis=-1))
    return largest


def quantise(vectors: Floats, group: int, limit: int) -> tuple[Ints, Rounding]:
    """Round to whole numbers within ±`limit`, with one scale for each `group` rows."""
    grouped = vectors.reshape(len(vectors) // group, -1)
    scales = np.maximum(largest_values(grouped) / np.float32(limit), _TINY)
    scaled = (grouped / scales[:, None]).reshape(vectors.shape)
    lengths, whole = _longest(scaled, group), np.rint(scaled)
    scaled -= whole
    return whole.astype(np.int8), Rounding(scales.astype(float), lengths, _longest(scaled, group))


def least_products(scores: Floats, queries: Rounding, table: Rounding, dim: int) -> Floats:
    """For each query and group, the whole product below which the score is below the query's."""
    # Float32 sums both the scores and the lengths here, and a product may underflow.
    rounding = summing_error(dim)
    whole_lengths = table.lengths + table.errors
    slack = queries.lengths[:, None] * (table.errors + rounding * whole_lengths)
    slack += queries.errors[:, None] * whole_lengths
    in_units = (scores.astype(float) - dim * float(_TINY)) / queries.scales
    least: Floats = in_units[:, None] / table.scales - (1 + rounding) * slack
    return least


def _longest(rows: Floats, group: int) -> Floats:
    squares = np.vecdot(rows, rows).reshape(-1, group).max(axis=1)
    longest: Floats = np.sqrt(squares, dtype=float)
    return longest
