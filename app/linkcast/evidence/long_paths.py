"""Finding paths of four and five known facts, by walking from both ends until the walks meet."""

import numpy as np

from linkcast.evidence.paths import Paths, meetings
from linkcast.graph.facts import KnownFacts

# For each step. Hubs are the first to be left out.
_MOST_WALKS = 3_000


def long_paths_between(known: KnownFacts, head: int, tail: int) -> Paths:
    """No path visits an entity twice."""
    ours, theirs = (
        _longer(known, _longer(known, Paths(np.empty((1, 0), int), np.array([[end]]))))
        for end in (head, tail)
    )
    found = []
    for walks, room in ((ours, 1), (_longer(known, ours), 0)):
        a, b = meetings(walks.through[:, -1], theirs.through[:, -1])
        visited = np.c_[walks.through[a], theirs.through[b, 1::-1]]
        padding = np.full((len(a), room), -1)
        rows = np.c_[walks.steps[a], theirs.steps[b, ::-1] ^ 1, padding, visited[:, 1:-1], padding]
        found.append(rows[np.diff(np.sort(visited, axis=1), axis=1).all(axis=1)])
    rows = np.concatenate(found)
    return Paths(rows[:, :5], rows[:, 5:])


def _longer(known: KnownFacts, walks: Paths) -> Paths:
    """Here `through` holds the ends too."""
    degrees = known.degrees(walks.through[:, -1])
    order = np.argsort(degrees, kind="stable")
    going = order[np.cumsum(degrees[order]) <= _MOST_WALKS]
    owners, relations, reached = known.links_of_each(walks.through[going, -1])
    steps, visited = (part[going[owners]] for part in walks)
    is_new = (visited != reached[:, None]).all(axis=1)
    return Paths(np.c_[steps, relations][is_new], np.c_[visited, reached][is_new])
