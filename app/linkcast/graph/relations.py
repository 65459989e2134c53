"""Each relation's size, and the types that it links."""

from dataclasses import dataclass

import numpy as np

from linkcast.graph.graph import Graph


@dataclass
class RelationSummary:
    """The types at each end are those of one fact in twenty or more, the commonest first."""

    relation: str
    label: str
    facts: int
    symmetric: bool
    head_types: list[str]
    tail_types: list[str]


def summarise_relations(graph: Graph) -> list[RelationSummary]:
    names, kinds = np.unique(np.array(graph.entities.types, dtype=object), return_inverse=True)
    sizes = np.bincount(graph.facts[:, 1], minlength=len(graph.relations))
    ends: list[list[list[str]]] = [[[] for _ in sizes], [[] for _ in sizes]]
    for found, end in zip(ends, (0, 2), strict=True):
        keys = graph.facts[:, 1].astype(np.int64) * len(names) + kinds[graph.facts[:, end]]
        keys, counts = np.unique(keys, return_counts=True)
        for x in np.argsort(-counts, kind="stable"):
            relation, kind = divmod(int(keys[x]), len(names))
            if names[kind] and 20 * counts[x] >= sizes[relation]:
                found[relation].append(names[kind])
    relations = graph.relations
    return [
        RelationSummary(
            name, relations.label(x), size, x in graph.symmetric, ends[0][x], ends[1][x]
        )
        for x, (name, size) in enumerate(zip(relations.ids, sizes.tolist(), strict=True))
    ]
