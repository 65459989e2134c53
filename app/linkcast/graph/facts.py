"""Facts as arrays, and the index that answers "what is already known?".

A fact is a row (head, relation, tail). Asked from either end it is a row (entity, directed
relation, answer): relation r is 2r when asked for its tail and 2r + 1 when asked for its head.
"""

from collections.abc import Sequence
from functools import cached_property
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


def renumbered(rows: Ints, entities: Ints, relations: Ints) -> Ints:
    """Triples at these new positions, less any at -1. Further columns are kept."""
    moved = rows.copy()
    for end, positions in enumerate((entities, relations, entities)):
        moved[:, end] = positions[rows[:, end]]
    return moved if moved.min(initial=0) >= 0 else moved[(moved >= 0).all(axis=1)]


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
        self.entities = entities
        self.directed = 2 * relations
        self._keys = pack(both_directions(facts), entities, self.directed)
        self._keys.sort()

    def contains(self, entities: Ints, relations: Ints, answers: Ints) -> Bools:
        """Whether each answer is known. The three arrays broadcast."""
        return isin_sorted(self._first_key(entities, relations) + answers, self._keys)

    def answers(self, entities: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """How many answers each query has, and all of them, query after query, ascending."""
        starts, counts = self.spans(entities, relations)
        return counts, self.answers_at(concatenated_ranges(starts, counts))

    def answers_of_each(self, entities: Ints, relations: Ints) -> list[Ints]:
        first, keys = self._first_key(entities, relations), self._keys
        starts, ends = keys.searchsorted(first), keys.searchsorted(first + self.entities)
        spans = zip(first.tolist(), starts.tolist(), ends.tolist(), strict=True)
        return [keys[start:end] - key for key, start, end in spans]

    def spans(self, entities: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """The place of each query's first answer, for `answers_at`, and how many it has."""
        first = self._first_key(entities, relations)
        starts = self._keys.searchsorted(first)
        return starts, self._keys.searchsorted(first + self.entities) - starts

    def answers_at(self, places: Ints | slice) -> Ints:
        return self._keys[places] % self.entities

    def links(self, entity: int) -> tuple[Ints, Ints]:
        """The directed relation and the other end of each fact of one entity, in that order."""
        return self.links_of_each(np.array([entity]))[1:]

    def links_of_each(self, entities: Ints) -> tuple[Ints, Ints, Ints]:
        """As `links`, after the place in `entities` that each belongs to."""
        counts = self.degrees(entities)
        keys = self._keys[concatenated_ranges(self._starts[entities], counts)]
        relations, others = np.divmod(keys % (self.directed * self.entities), self.entities)
        return np.arange(len(entities)).repeat(counts), relations, others

    def degrees(self, entities: Ints) -> Ints:
        return self._starts[entities + 1] - self._starts[entities]

    def queries(self) -> tuple[Ints, Ints]:
        """The entity and directed relation of each distinct query that has an answer."""
        return np.divmod(self._distinct_queries(), self.directed)

    def sample_queries(self, count: int) -> tuple[Ints, Ints]:
        """Up to `count` of `queries`, always the same ones, in no order."""
        every = self._distinct_queries()
        chosen = np.random.default_rng(0).choice(every, min(count, len(every)), replace=False)
        return np.divmod(chosen, self.directed)

    def _distinct_queries(self) -> Ints:
        keys: Ints = self._keys // self.entities
        return keys[np.diff(keys, prepend=-1) > 0]

    @cached_property
    def _starts(self) -> Ints:
        """The place of each entity's first key, and then the end."""
        return self._keys.searchsorted(np.arange(self.entities + 1) * self.directed * self.entities)

    def _first_key(self, entities: Ints, relations: Ints) -> Ints:
        return (entities.astype(np.int64) * self.directed + relations) * self.entities
