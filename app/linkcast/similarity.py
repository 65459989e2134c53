"""Nearest entities by cosine."""

from functools import cached_property

import numpy as np

from linkcast.arrays import Floats


class Similarity:
    """`vectors` has each member's. An ensemble's cosine is the mean of its members'."""

    def __init__(self, vectors: list[Floats]) -> None:
        self.vectors = vectors

    def cosines(self, entity: int) -> Floats:
        # Row by row, so that equal vectors get equal cosines.
        parts = [
            np.vecdot(table, table[entity] / lengths[entity]) / lengths
            for table, lengths in zip(self.vectors, self._lengths, strict=True)
        ]
        cosines: Floats = np.mean(parts, axis=0).clip(-1, 1)
        return cosines

    @cached_property
    def _lengths(self) -> list[Floats]:
        return [np.sqrt(np.vecdot(x, x)).clip(np.finfo(np.float32).tiny) for x in self.vectors]
