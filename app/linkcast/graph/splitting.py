"""Holding facts out of training."""

from collections.abc import Sequence

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.graph import Split

_SHARE = 0.05
_MOST_HELD_OUT = 25_000


def hold_out(facts: Ints, splits: Sequence[Split], seed: int) -> Ints:
    """Give each of `splits` a share of every relation's facts; the rest are for training.

    Every entity and relation keeps a training fact, so a graph with none to spare holds none out.
    """
    order = np.random.default_rng(seed).permutation(len(facts))
    shuffled = facts[order]
    spare = np.ones(len(facts), dtype=bool)
    spare[np.unique(shuffled[:, [0, 2]], return_index=True)[1] // 2] = False
    spare[np.unique(shuffled[:, 1], return_index=True)[1]] = False

    candidates = order[spare]
    candidates = candidates[np.argsort(facts[candidates, 1], kind="stable")]
    relations = facts[candidates, 1]
    place = np.arange(len(candidates)) - np.searchsorted(relations, relations)
    share = min(_SHARE, _MOST_HELD_OUT / len(facts))
    quota = np.ceil(share * np.bincount(facts[:, 1]))[relations]

    assigned = np.full(len(facts), Split.TRAIN, dtype=np.uint8)
    for turn, split in enumerate(splits):
        # Taking turns gives each split its part of a relation that has few facts to spare.
        chosen = (place % len(splits) == turn) & (place // len(splits) < quota)
        assigned[candidates[chosen]] = split
    return assigned
