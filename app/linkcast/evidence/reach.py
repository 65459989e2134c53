"""What a batch of queries' walks add up to, for each entity that they reach."""

from collections.abc import Sequence

import numpy as np

from linkcast.arrays import Floats, Ints, sorted_with_order
from linkcast.evidence.walks import Reached

# Walks of one, two, three and more steps are summed apart.
_LENGTHS = 4


class Reach:
    def __init__(self, walks: Sequence[Reached], queries: int, entities: int) -> None:
        self._entities = entities
        lengths = np.arange(len(walks)).clip(max=_LENGTHS - 1).repeat([len(x.rows) for x in walks])
        rows, ends, confidences, chances, crowds = map(np.concatenate, zip(*walks, strict=True))
        keys, order = sorted_with_order(rows * entities + ends)
        is_first = np.diff(keys, prepend=-1) > 0
        # The last key stands for every entity that no walk reaches.
        self._keys = np.append(keys[is_first], np.iinfo(np.int64).max)
        self._owners = np.cumsum(is_first) - 1
        self._lengths, self._confidences = lengths[order], confidences[order]
        self._chances, self._crowds = chances[order], crowds[order]
        worth = self._confidences * np.sqrt(self._chances * self._crowds)
        self._merits = np.bincount(self._owners, worth, len(self._keys)).astype(np.float32)
        self._bounds = self._keys.searchsorted(np.arange(queries + 1) * entities)

    def of(self, row: int) -> tuple[Ints, Floats]:
        """The entities that one query reaches, ascending, and the merit of each."""
        span = slice(*self._bounds[row : row + 2])
        return self._keys[span] - row * self._entities, self._merits[span]

    def features(self, pools: Ints) -> Floats:
        """For each query's candidates, a last axis of what reaches them. -1 is no candidate."""
        keys = (np.arange(len(pools))[:, None] * self._entities + pools).ravel()
        places = self._keys.searchsorted(keys)
        places[(self._keys[places] != keys) | (pools.ravel() < 0)] = -1
        slots = np.full(len(self._keys), -1)
        slots[places] = np.arange(len(keys))
        slots = slots[self._owners]
        kept = np.flatnonzero(slots >= 0)
        cells, size = slots[kept] * _LENGTHS + self._lengths[kept], len(keys) * _LENGTHS
        confidences = self._confidences[kept]
        best = np.zeros(size, dtype=np.float32)
        np.maximum.at(best, cells, confidences)
        sums = [
            np.bincount(cells, x, size).astype(np.float32)
            for x in (confidences, *(confidences * x[kept] for x in (self._chances, self._crowds)))
        ]
        by_length = np.concatenate(
            [x.reshape(*pools.shape, _LENGTHS) for x in (best, *sums)], axis=2
        )
        merits = self._merits[places].reshape(*pools.shape, 1)
        return np.concatenate([merits, by_length], axis=2)
