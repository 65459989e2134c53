"""What a search back end is asked, and what it gives."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from linkcast.arrays import Bools, Floats, Ints, isin_sorted


class Wanted(NamedTuple):
    """The k best of `allowed` (None for all) that are not `excluded`. Both arrays ascend."""

    k: int
    allowed: Ints | None
    excluded: Ints

    def remaining(self, entities: int) -> Ints:
        if self.allowed is not None:
            return self.allowed[~isin_sorted(self.allowed, self.excluded)]
        return np.delete(np.arange(entities), self.excluded)

    def admits(self, entities: Ints) -> Bools:
        admitted = ~isin_sorted(entities, self.excluded)
        return admitted if self.allowed is None else admitted & isin_sorted(entities, self.allowed)


class Found(NamedTuple):
    """By score descending, then by entity. The scores are `pair_scores`'s."""

    entities: Ints
    scores: Floats


def best_of(entities: Ints, scores: Floats, k: int) -> Found:
    """The k highest scores; of equal ones, those that come first in `entities`."""
    if len(scores) > k:
        contenders = scores >= np.partition(scores, -k)[-k]
        entities, scores = entities[contenders], scores[contenders]
    order = np.argsort(-scores, kind="stable")[:k]
    return Found(entities[order], scores[order])


class Search(Protocol):
    name: str

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found | None]:
        """Each query's answers, or None to have every entity that remains scored for it."""
