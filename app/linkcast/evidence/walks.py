"""Following a relation's rules from an entity, the most promising walks first, within a budget."""

from typing import NamedTuple

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.evidence.adjacency import Adjacency
from linkcast.evidence.rules import Rules

# For each query and step: the walks that go on, the facts that they follow, and those of one group.
_MOST_WALKS = 60
_MOST_FACTS = 600
_MOST_OF_A_GROUP = 100


class Reached(NamedTuple):
    """Walks that end a rule. `chances` are those of a random walk along the rule's steps."""

    rows: Ints
    entities: Ints
    confidences: Floats
    chances: Floats
    crowds: Floats


class _Tree:
    """Rules that start alike share their first nodes. Directed relation r's root is node r."""

    def __init__(self, rules: Rules, directed: int) -> None:
        nodes, keys, count = rules.rows[:, 0].astype(np.int64), [], directed
        visits = []
        for steps in rules.bodies.T:
            going = steps >= 0
            visits.append((nodes[going], rules.confidence[going]))
            level, which = np.unique(nodes[going] * directed + steps[going], return_inverse=True)
            nodes[going] = count + which
            keys.append(level)
            count += len(level)
        self.keys = np.r_[np.concatenate(keys), np.iinfo(np.int64).max]
        # Of the rule that ends at each node, and of the best one that goes on from it.
        self.confidences, self.promises = np.zeros((2, count), dtype=np.float32)
        self.confidences[nodes] = rules.confidence
        for passed, confidences in visits:
            np.maximum.at(self.promises, passed, confidences)
        self.merits = np.maximum(self.confidences, self.promises)


class Walker:
    def __init__(self, rules: Rules, adjacency: Adjacency) -> None:
        self._adjacency, self._directed = adjacency, adjacency.known.directed
        self._tree = _Tree(rules.both_ways(), self._directed)
        self._steps = int((rules.bodies >= 0).sum(axis=1).max(initial=1))
        self._damping = (1 / np.sqrt(adjacency.degrees.clip(1))).astype(np.float32)

    def walk(self, entities: Ints, relations: Ints) -> list[Reached]:
        """What each number of steps reaches. A query's result does not depend on the others."""
        graph, tree, reached = self._adjacency, self._tree, []
        rows: Ints = np.arange(len(entities))
        nodes, visited = relations, [entities]
        chances: Floats = np.ones(len(rows), dtype=np.float32)
        crowds = chances
        for step in range(self._steps):
            walks, groups = graph.groups(visited[-1])
            keys = (nodes.astype(np.int64) * self._directed)[walks] + graph.relations[groups]
            children = tree.keys.searchsorted(keys)
            kept: Ints = np.flatnonzero(tree.keys[children] == keys)
            walks, groups, nodes = walks[kept], groups[kept], children[kept] + self._directed

            counts: Ints = graph.counts[groups]
            chances = np.divide(chances[walks], counts, dtype=np.float32)
            counts = counts.clip(max=_MOST_OF_A_GROUP)
            merits: Floats = tree.merits[nodes] * chances**0.5
            kept = _affordable(rows[walks], merits, counts, _MOST_FACTS)
            owners, ends = graph.answers(graph.starts[groups[kept]], counts[kept])
            owners = kept[owners]
            walks = walks[owners]
            rows = rows[walks]
            kept = np.logical_and.reduce([ends != earlier[walks] for earlier in visited])
            rows, ends, walks, owners = rows[kept], ends[kept], walks[kept], owners[kept]
            nodes, chances, crowds = nodes[owners], chances[owners], crowds[walks]
            reached.append(Reached(rows, ends, tree.confidences[nodes], chances, crowds))
            if step + 1 == self._steps:
                break
            crowds = crowds * self._damping[ends]
            merits = tree.promises[nodes] * np.sqrt(chances * crowds)
            kept = np.flatnonzero(merits)
            kept = kept[_affordable(rows[kept], merits[kept], np.ones_like(kept), _MOST_WALKS)]
            visited = [*(earlier[walks[kept]] for earlier in visited), ends[kept]]
            rows, nodes, chances, crowds = rows[kept], nodes[kept], chances[kept], crowds[kept]
        return reached


def _affordable(rows: Ints, merits: Floats, costs: Ints, budget: int) -> Ints:
    """The places of each row's items, best first, until their costs reach the budget."""
    # The first bits of a positive float order it, and one sort of integers is the fastest.
    coarse = 0xFFFF - (merits.astype(np.float32).view(np.uint32) >> 15).astype(np.int64)
    order = np.sort(rows << 48 | coarse << 32 | np.arange(len(rows))) & 0xFFFFFFFF
    spent, totals = np.cumsum(costs[order]), np.bincount(rows, costs).astype(np.int64)
    affordable: Ints = order[spent <= (np.cumsum(totals) - totals + budget)[rows[order]]]
    return affordable
