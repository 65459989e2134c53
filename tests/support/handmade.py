"""Bundles with chosen vectors, built without the trainer, and brute force to check them by."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from linkcast.bundle.contents import Member, Replay
from linkcast.bundle.writing import write_bundle
from linkcast.graph.graph import Graph
from linkcast.graph.vocabulary import Vocabulary


@dataclass
class Handmade:
    """Scores sum(head * weights[directed relation] * tail). Entity i is `e<i>`, unpadded."""

    table: np.ndarray
    weights: np.ndarray
    facts: list
    splits: list | None = None
    labels: dict | None = None
    symmetric: tuple = ()

    def __post_init__(self):
        self.table, self.weights = self.table.astype("f4"), self.weights.astype("f4")
        self.ids = sorted(f"e{i}" for i in range(len(self.table)))
        self.relations = [f"r{i}" for i in range(len(self.weights) // 2)]
        self.types = ["even" if int(name[1:]) % 2 == 0 else "odd" for name in self.ids]
        self.known = {*self.facts, *(x[::-1] for x in self.facts if x[1] in self.symmetric)}

    def graph(self):
        place = {name: i for names in (self.ids, self.relations) for i, name in enumerate(names)}
        labels = [(self.labels or {}).get(name, "") for name in self.ids]
        blank = [""] * len(self.relations)
        return Graph(
            Vocabulary(self.ids, labels, self.types),
            Vocabulary(self.relations, blank, blank),
            np.array([[place[name] for name in fact] for fact in self.facts]),
            np.array(self.splits or [0] * len(self.facts)),
            tuple(map(self.relations.index, self.symmetric)),
        )

    def member(self):
        scores = self.scores("e0", "r0")
        best = np.argsort(-scores)[:2]
        replay = Replay(
            entities=[0],
            directed_relations=[0],
            answers=[best.tolist()],
            scores=[scores[best].tolist()],
        )
        return Member({}, {}, [], self._encoder(), self.table, memoryview(b"none"), replay)

    def write(self, path, **options):
        write_bundle(path, self.graph(), [self.member()], **options)
        return path

    def scores(self, entity, relation, for_head=False):
        weights = self.weights[2 * self.relations.index(relation) + for_head]
        query = self.table[self.ids.index(entity)] * weights
        return (self.table.astype("f8") * query.astype("f8")).sum(axis=1)

    def brute_force(self, query, scores=None):
        """(entity, score, known) for a tail or head query, from the promises alone."""
        for_head, relation = "tail" in query, query["relation"]
        entity = query["tail" if for_head else "head"]
        scores = self.scores(entity, relation, for_head) if scores is None else scores
        candidates = set(query.get("candidates", self.ids)) - set(query.get("exclude", []))
        for barred in query.get("exclude_relations", []):
            candidates -= {
                x for x in candidates if {(x, barred, entity), (entity, barred, x)} & self.known
            }
        rows = []
        for name, kind, score in zip(self.ids, self.types, scores, strict=True):
            known = (
                (name, relation, entity) if for_head else (entity, relation, name)
            ) in self.known
            hidden = known and query.get("filter_known", True)
            if name in candidates and kind in query.get("types", [kind]) and not hidden:
                rows.append((name, float(score), known))
        return sorted(rows, key=lambda row: (-row[1], row[0]))[: query.get("k", 10)]

    def _encoder(self):
        rows = ["batch", self.table.shape[1]]
        graph = helper.make_graph(
            [
                helper.make_node("Gather", ["weights", "relations"], ["chosen"]),
                helper.make_node("Mul", ["heads", "chosen"], ["queries"]),
            ],
            "handmade",
            [
                helper.make_tensor_value_info("heads", TensorProto.FLOAT, rows),
                helper.make_tensor_value_info("relations", TensorProto.INT64, ["batch"]),
            ],
            [helper.make_tensor_value_info("queries", TensorProto.FLOAT, rows)],
            [numpy_helper.from_array(self.weights, "weights")],
        )
        opsets = [helper.make_opsetid("", 18)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def whole_numbers(entities=60, seed=0, **options):
    """Small integers, whose scores are exact in float32 and often tie."""
    random = np.random.default_rng(seed)
    facts = {(f"e{h}", f"r{r}", f"e{t}") for h, r, t in random.integers([20, 3, 20], size=(200, 3))}
    table, weights = random.integers(-3, 4, (entities, 6)), random.integers(-2, 3, (6, 6))
    return Handmade(table, weights, sorted(facts), **options)


def as_rows(predictions):
    """From Python's or HTTP's predictions to brute force's rows."""
    rows = [x if isinstance(x, dict) else vars(x) for x in predictions]
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    return [(row["entity"], row["score"], row["known"]) for row in rows]
