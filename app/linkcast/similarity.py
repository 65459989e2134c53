"""Nearest entities by cosine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from linkcast.arrays import Floats
from linkcast.search.protocol import Found, Wanted, best_of


class Similarity:
    """`vectors` has each member's. An ensemble's cosine is the mean of its members'."""

    def __init__(self, vectors: list[Floats]) -> None:
        self._vectors = vectors

    def nearest(self, entity: int, want: Wanted) -> Found:
        return self.nearest_to([table[entity] for table in self._vectors], want)

    def nearest_to(self, points: Sequence[Floats], want: Wanted) -> Found:
        # Row by row, so that equal vectors get equal cosines.
        parts = [
            np.vecdot(table, point / _lengths(point)) / lengths
            for table, point, lengths in zip(self._vectors, points, self._lengths, strict=True)
        ]
        others = want.remaining(len(parts[0]))
        return best_of(others, np.mean(parts, axis=0).clip(-1, 1)[others], want.k)

    @cached_property
    def _lengths(self) -> list[Floats]:
        return list(map(_lengths, self._vectors))


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.vecdot(vectors, vectors)).clip(np.finfo(np.float32).tiny)
    return lengths
