"""The part of a graph that training may see."""

import hashlib
from dataclasses import dataclass

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.facts import KnownFacts
from linkcast.graph.graph import Graph, Split


@dataclass(frozen=True)
class GraphSize:
    entities: int
    relations: int
    facts: int
    # Distinct (entity, directed relation) pairs: the rows of an epoch.
    queries: int


@dataclass(frozen=True)
class TrainingGraph:
    """Training and validation facts, numbered as if the test facts did not exist.

    `entities` and `relations` give each number's position in the whole graph.
    """

    entities: Ints
    relations: Ints
    train: Ints
    valid: Ints

    @classmethod
    def of(cls, graph: Graph) -> "TrainingGraph":
        seen = graph.splits != Split.TEST
        facts, is_train = graph.facts[seen], graph.splits[seen] == Split.TRAIN
        entities, facts[:, [0, 2]] = _renumber(facts[:, [0, 2]])
        relations, facts[:, 1] = _renumber(facts[:, 1])
        return cls(entities, relations, facts[is_train], facts[~is_train])

    def index(self, facts: Ints) -> KnownFacts:
        return KnownFacts(facts, len(self.entities), len(self.relations))

    def size(self) -> GraphSize:
        queries = len(self.index(self.train).queries()[0])
        return GraphSize(len(self.entities), len(self.relations), len(self.train), queries)

    def digest(self) -> str:
        return "".join(hashlib.sha256(x.tobytes()).hexdigest() for x in (self.train, self.valid))


def _renumber(positions: Ints) -> tuple[Ints, Ints]:
    used = np.bincount(positions.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[positions]
