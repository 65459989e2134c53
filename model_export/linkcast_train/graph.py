"""The part of a graph that training may see."""

import hashlib
from dataclasses import dataclass

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.facts import KnownFacts, with_mirrors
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

    `entities` and `relations` give each number's position in the whole graph. `train` holds the
    mirrors of symmetric relations.
    """

    entities: Ints
    relations: Ints
    train: Ints
    valid: Ints
    symmetric: tuple[int, ...] = ()
    target: int | None = None

    @classmethod
    def of(cls, graph: Graph) -> "TrainingGraph":
        seen = graph.splits != Split.TEST
        facts, is_train = graph.facts[seen], graph.splits[seen] == Split.TRAIN
        entities, facts[:, [0, 2]] = _renumber(facts[:, [0, 2]])
        relations, facts[:, 1] = _renumber(facts[:, 1])
        symmetric = tuple(np.flatnonzero(np.isin(relations, graph.symmetric)).tolist())
        target = relations.tolist().index(graph.target) if graph.target in relations else None
        train = with_mirrors(facts[is_train], symmetric)
        return cls(entities, relations, train, facts[~is_train], symmetric, target)

    def index(self, facts: Ints) -> KnownFacts:
        return KnownFacts(
            with_mirrors(facts, self.symmetric), len(self.entities), len(self.relations)
        )

    def size(self) -> GraphSize:
        queries = len(self.index(self.train).queries()[0])
        return GraphSize(len(self.entities), len(self.relations), len(self.train), queries)

    def digest(self) -> str:
        facts = "".join(hashlib.sha256(x.tobytes()).hexdigest() for x in (self.train, self.valid))
        return f"{facts}{self.symmetric}{self.target}"


def _renumber(positions: Ints) -> tuple[Ints, Ints]:
    used = np.bincount(positions.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[positions]
