"""Triples that are probably false, made from facts by changing one end."""

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.facts import KnownFacts

_TRIES = 8


def corrupted(rows: Ints, known: KnownFacts, types: list[str]) -> tuple[Ints, Ints]:
    """Rows of (entity, directed relation, answer), and the same with another answer of its type.

    An answer with no type is replaced by one that answers the relation elsewhere. `known` holds
    the rows; one is left out of both results if only known facts could be made from it.
    """
    names, kinds = np.unique(np.array(types, dtype=object), return_inverse=True)
    askers, asked = known.queries()
    # Each group of peers is a type, or else a directed relation.
    groups = np.r_[kinds, len(names) + (asked ^ 1)]
    order = np.argsort(groups, kind="stable")
    groups, peers = groups[order], np.r_[np.arange(len(kinds)), askers][order]
    own = kinds[rows[:, 2]]
    own = np.where(names[own] == "", len(names) + rows[:, 1], own)
    starts, ends = (groups.searchsorted(own, side)[:, None] for side in ("left", "right"))
    drawn = peers[np.random.default_rng(0).integers(starts, ends, (len(rows), _TRIES))]
    is_new = ~known.contains(rows[:, :1], rows[:, 1:2], drawn)
    false = np.c_[rows[:, :2], drawn[np.arange(len(rows)), is_new.argmax(axis=1)]]
    return rows[is_new.any(axis=1)], false[is_new.any(axis=1)]
