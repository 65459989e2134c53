"""A graph: its names, its distinct facts and the split that each fact belongs to."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.facts import KnownFacts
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

    def facts_of(self, *splits: Split) -> Ints:
        return self.facts[np.isin(self.splits, splits)]

    def index(self, facts: Ints) -> KnownFacts:
        return KnownFacts(facts, len(self.entities), len(self.relations))

    def describe(self) -> str:
        train, valid, test = np.bincount(self.splits, minlength=len(Split))
        return (
            f"{len(self.entities):,} entities, {len(self.relations):,} relations; "
            f"{train:,} training, {valid:,} validation and {test:,} test facts"
        )
