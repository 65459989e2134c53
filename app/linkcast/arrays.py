"""Short names for the array types that the project passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def all_finite(values: Floats) -> bool:
    """Without the second array, as large as the first, that `np.isfinite` would build."""
    return bool(np.isfinite(values.min()) and np.isfinite(values.max()))


def concatenated_ranges(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` for each pair, joined."""
    ends = np.cumsum(counts)
    joined: Ints = np.arange(counts.sum()) + np.repeat(starts - ends + counts, counts)
    return joined


def isin_sorted(values: Ints, ascending: Ints) -> Bools:
    """`np.isin` without its cost of sorting."""
    if not len(ascending):
        return np.zeros(values.shape, dtype=bool)
    found: Bools = ascending.take(ascending.searchsorted(values), mode="clip") == values
    return found
