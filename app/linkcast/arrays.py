"""The array types that the project passes around, and the few operations that NumPy lacks."""

import mmap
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


def drop_pages(values: Floats) -> None:
    """Give back the memory of the mapped file that an array views. It can still be read."""
    base: object = values
    while isinstance(base, np.ndarray):
        base = base.base
    if isinstance(base, memoryview) and base.readonly and isinstance(base.obj, mmap.mmap):
        base.obj.madvise(mmap.MADV_DONTNEED)


def sorted_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """As a stable `argsort`, several times faster. A key and its place must fit in 63 bits."""
    bits = len(keys).bit_length()
    packed = np.sort(keys.astype(np.int64) << bits | np.arange(len(keys)))
    return packed >> bits, packed & (1 << bits) - 1
