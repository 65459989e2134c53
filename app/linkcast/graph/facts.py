"""Facts as arrays, and the index that answers "what is already known?".

A fact is a row (head, relation, tail). Asked from either end it is a row (entity, directed
relation, answer): relation r is 2r when asked for its tail and 2r + 1 when asked for its head.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from linkcast.arrays import Bools, Ints, concatenated_ranges, isin_sorted
from linkcast.errors import DataError

Relation = TypeVar("Relation", int, Ints)


def directed(relation: Relation, *, for_head: bool) -> Relation:
    return 2 * relation + int(for_head)


def both_directions(facts: Ints) -> Ints:
    """Each fact asked for its tail, then each fact asked for its head."""
    rows = np.concatenate([facts, facts[:, ::-1]])
    rows[:, 1] *= 2
    rows[len(facts) :, 1] += 1
    return rows


def pack(rows: Ints, entities: int, relations: int) -> Ints:
    """One integer for each row, ordered as the rows are."""
    if entities * entities * relations >= 2**63:
        raise DataError(f"A graph of {entities:,} entities with this many relations is too large.")
    return (rows[:, 0].astype(np.int64) * relations + rows[:, 1]) * entities + rows[:, 2]


def distinct_facts(rows: Ints, entities: int, relations: int) -> tuple[Ints, Ints]:
    """Where each distinct row first is, in ascending order of the rows, and which each row is."""
    _, first, group = np.unique(pack(rows, entities, relations), True, True)
    return first, group


def with_mirrors(facts: Ints, symmetric: Sequence[int]) -> Ints:
    """These distinct facts, and the mirrors that they lack."""
    if not symmetric:
        return facts
    own = facts[np.isin(facts[:, 1], symmetric)]
    sizes = int(facts.max(initial=0)) + 1, max(symmetric) + 1
    lacking = ~isin_sorted(pack(own[:, ::-1], *sizes), np.sort(pack(own, *sizes)))
    return np.concatenate([facts, own[lacking, ::-1]])


class KnownFacts:
    """The known answers of every (entity, directed relation), in one sorted array."""

    def __init__(self, facts: Ints, entities: int, relations: int) -> None:
        self._entities = entities
        self._directed = 2 * relations
        self._keys = pack(both_directions(facts), entities, self._directed)
        self._keys.sort()

    def contains(self, entities: Ints, relations: Ints, answers: Ints) -> Bools:
        """Whether each answer is known. The three arrays broadcast."""
        return isin_sorted(self._first_key(entities, relations) + answers, self._keys)

    def answers(self, entities: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """How many answers each query has, and all of them, query after query, ascending."""
        first = self._first_key(entities, relations)
        starts = self._keys.searchsorted(first)
        counts = self._keys.searchsorted(first + self._entities) - starts
        return counts, self._keys[concatenated_ranges(starts, counts)] % self._entities

    def answers_of_each(self, entities: Ints, relations: Ints) -> list[Ints]:
        first, keys = self._first_key(entities, relations), self._keys
        starts, ends = keys.searchsorted(first), keys.searchsorted(first + self._entities)
        spans = zip(first.tolist(), starts.tolist(), ends.tolist(), strict=True)
        return [keys[start:end] - key for key, start, end in spans]

    def links(self, entity: int) -> tuple[Ints, Ints]:
        """The directed relation and the other end of each fact of one entity, in that order."""
        first = entity * self._directed * self._entities
        start, end = self._keys.searchsorted([first, first + self._directed * self._entities])
        return np.divmod(self._keys[start:end] - first, self._entities)

    def queries(self) -> tuple[Ints, Ints]:
        """The entity and directed relation of each distinct query that has an answer."""
        return np.divmod(np.unique(self._keys // self._entities), self._directed)

    def sample_queries(self, count: int) -> tuple[Ints, Ints]:
        """Up to `count` of `queries`, always the same ones, in no order."""
        is_first = np.diff(self._keys // self._entities, prepend=-1) > 0
        firsts = np.flatnonzero(is_first)
        chosen = np.random.default_rng(0).choice(firsts, min(count, len(firsts)), replace=False)
        return np.divmod(self._keys[chosen] // self._entities, self._directed)

    def _first_key(self, entities: Ints, relations: Ints) -> Ints:
        return (entities.astype(np.int64) * self._directed + relations) * self._entities
