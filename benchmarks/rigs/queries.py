"""Requests drawn from a graph's own facts."""

import numpy as np


def distinct_queries(graph, given="head", hubs_first=False):
    """Each (entity, relation) that has an answer, shuffled or by its number of answers."""
    columns = [0, 1] if given == "head" else [2, 1]
    pairs, counts = np.unique(graph.facts[:, columns], axis=0, return_counts=True)
    order = np.argsort(-counts) if hubs_first else np.random.default_rng(0).permutation(len(pairs))
    entities, relations = graph.entities.ids, graph.relations.ids
    return [{given: entities[x], "relation": relations[r]} for x, r in pairs[order[:200_000]]]


def skewed(queries, count=300_000):
    """The n-th query is asked in proportion to 1 / n."""
    weights = 1 / np.arange(1, len(queries) + 1)
    chosen = np.random.default_rng(0).choice(len(queries), count, p=weights / weights.sum())
    return [queries[x] for x in chosen]


def screens(graph, count=20, size=1_000):
    entities, relations = graph.entities.ids, graph.relations.ids
    return [
        {
            "triples": [
                {"head": entities[h], "relation": relations[r], "tail": entities[t]}
                for h, r, t in facts
            ]
        }
        for facts in np.random.default_rng(0).choice(graph.facts, (count, size))
    ]
