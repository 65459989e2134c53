"""Finding the paths of up to three known facts between two entities."""

from typing import NamedTuple

import numpy as np

from linkcast.arrays import Bools, Ints, concatenated_ranges
from linkcast.graph.facts import KnownFacts

# The most facts that one search for three-step paths looks at. Hubs are the first to be left out.
_MOST_FACTS = 30_000
_MOST_PATHS = 50_000


class Paths(NamedTuple):
    """Each path's directed relations, and the entities between its ends, padded with -1."""

    steps: Ints
    through: Ints


class _Links(NamedTuple):
    relations: Ints
    others: Ints

    def only(self, kept: Bools | Ints) -> "_Links":
        return _Links(self.relations[kept], self.others[kept])


def paths_between(
    known: KnownFacts,
    head: int,
    tail: int,
    first: Bools | None = None,
    last: Bools | None = None,
    most: int = _MOST_PATHS,
) -> Paths:
    """No path visits an entity twice, so none of two steps or more holds a fact between its ends.

    `first` and `last` say which directed relations may start and end a path of three steps, and
    `most` how many of those are found.
    """
    leaving, arriving = _Links(*known.links(head)), _Links(*known.links(tail))
    direct = leaving.relations[leaving.others == tail]
    leaving, arriving = (
        x.only((x.others != head) & (x.others != tail)) for x in (leaving, arriving)
    )
    a, b = meetings(leaving.others, arriving.others)
    two = leaving.relations[a], arriving.relations[b] ^ 1, -1, leaving.others[a], -1
    if first is not None and last is not None:
        leaving = leaving.only(first[leaving.relations])
        arriving = arriving.only(last[arriving.relations ^ 1])
    if known.degrees(leaving.others).sum() <= known.degrees(arriving.others).sum():
        start, middle, end, near, far = _three_steps(known, leaving, arriving, most)
    else:
        end, middle, start, far, near = _three_steps(known, arriving, leaving, most)
        middle = middle ^ 1
    parts = (direct, -1, -1, -1, -1), two, (start, middle, end ^ 1, near, far)
    rows = np.concatenate([np.stack(np.broadcast_arrays(*part), axis=1) for part in parts])
    return Paths(rows[:, :3], rows[:, 3:])


def _three_steps(known: KnownFacts, ours: _Links, theirs: _Links, most: int) -> tuple[Ints, ...]:
    """The relations from our end, in the middle and from their end; then the two entities."""
    degrees = known.degrees(ours.others)
    order = np.argsort(degrees, kind="stable")
    ours = ours.only(order[np.cumsum(degrees[order]) <= _MOST_FACTS])
    owners, relations, reached = known.links_of_each(ours.others)
    a, b = meetings(reached, theirs.others, most)
    kept = reached[a] != ours.others[owners[a]]
    a, b = a[kept], b[kept]
    return (
        ours.relations[owners[a]],
        relations[a],
        theirs.relations[b],
        ours.others[owners[a]],
        reached[a],
    )


def meetings(ours: Ints, theirs: Ints, most: int = _MOST_PATHS) -> tuple[Ints, Ints]:
    """Every pair of places at which the two arrays hold the same entity, up to `most`."""
    order = np.argsort(theirs, kind="stable")
    shared = np.flatnonzero(np.isin(ours, theirs, kind="table"))
    starts, ends = (theirs[order].searchsorted(ours[shared], side) for side in ("left", "right"))
    kept = slice(np.cumsum(ends - starts).searchsorted(most) + 1)
    shared, starts, ends = shared[kept], starts[kept], ends[kept]
    return shared.repeat(ends - starts), order[concatenated_ranges(starts, ends - starts)]
