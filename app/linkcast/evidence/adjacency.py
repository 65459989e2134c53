"""Known facts laid out for walking: an entity's groups, and a group's answers, lie side by side."""

import numpy as np

from linkcast.arrays import Ints, concatenated_ranges
from linkcast.graph.facts import KnownFacts


class Adjacency:
    """A group is an entity's facts of one directed relation."""

    def __init__(self, known: KnownFacts) -> None:
        self.known = known
        entities, relations = known.queries()
        self.starts, self.counts = known.spans(entities, relations)
        self.relations = relations.astype(np.int32)
        self.others = known.answers_at(slice(None)).astype(np.int32)
        self.degrees = known.degrees(np.arange(known.entities))
        self._first_groups = entities.searchsorted(np.arange(known.entities + 1))

    def groups(self, entities: Ints) -> tuple[Ints, Ints]:
        """The place in `entities` that each group belongs to, and the groups."""
        firsts = self._first_groups[entities]
        counts = self._first_groups[entities + 1] - firsts
        return np.arange(len(entities)).repeat(counts), concatenated_ranges(firsts, counts)

    def answers(self, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
        """The place in `starts` that each answer belongs to, and the answers."""
        owners = np.arange(len(starts)).repeat(counts)
        return owners, self.others[concatenated_ranges(starts, counts)]
