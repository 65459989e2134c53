"""A graph: its names, its distinct facts and the split that each fact belongs to."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.facts import KnownFacts, with_mirrors
from linkcast.graph.vocabulary import Vocabulary


class Split(IntEnum):
    """The values are stored in bundles."""

    TRAIN = 0
    VALID = 1
    TEST = 2


@dataclass(frozen=True)
class Graph:
    entities: Vocabulary
    relations: Vocabulary
    facts: Ints
    splits: Ints
    # Relations for which (h, r, t) says (t, r, h) too.
    symmetric: tuple[int, ...] = ()
    # The one relation that training is validated on, if there is one.
    target: int | None = None
    # Triples known to be false, each followed by its split.
    negatives: Ints = field(default_factory=lambda: np.empty((0, 4), dtype=np.int32))

    def find(self, head: str, relation: str, tail: str) -> tuple[int, int, int]:
        find = self.entities.find
        return find(head, "head"), self.relations.find(relation, "relation"), find(tail, "tail")

    def one_way(self, facts: Ints) -> Ints:
        """With each fact of a symmetric relation turned to lead from its lower end."""
        turned = np.isin(facts[:, 1], self.symmetric) & (facts[:, 0] > facts[:, 2])
        return np.where(turned[:, None], facts[:, ::-1], facts)

    def facts_of(self, *splits: Split) -> Ints:
        return self.facts[np.isin(self.splits, splits)]

    def negatives_of(self, split: Split) -> Ints:
        rows: Ints = self.negatives[self.negatives[:, 3] == split, :3]
        return rows

    def index(self, facts: Ints) -> KnownFacts:
        """Of these facts and their mirrors."""
        return KnownFacts(
            with_mirrors(facts, self.symmetric), len(self.entities), len(self.relations)
        )

    @property
    def last_split(self) -> Split:
        return Split(self.splits.max())

    def difference(self, other: "Graph") -> str | None:
        """Why models of the two can be neither joined nor compared, if that is so."""
        names = [(x.entities.ids, x.relations.ids) for x in (self, other)]
        if names[0] != names[1] or not np.array_equal(self.facts, other.facts):
            return "were trained on different graphs"
        if self.symmetric != other.symmetric:
            return "declare different relations symmetric"
        if not np.array_equal(self.splits, other.splits):
            return (
                "split the graph differently, so one trained on the other's test facts. "
                "Train them with one --seed, or from a folder with a split"
            )
        return None

    def describe(self) -> str:
        train, valid, test = np.bincount(self.splits, minlength=len(Split))
        return (
            f"{len(self.entities):,} entities, {len(self.relations):,} relations; "
            f"{train:,} training, {valid:,} validation and {test:,} test facts"
        )
