"""Entities' types, as a graph's `rdf:type` facts give them."""

import dataclasses
from collections import defaultdict

from linkcast.graph.graph import Graph

_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"


def with_rdf_types(graph: Graph, before: Graph | None = None) -> Graph:
    """For entities that have no type, or only the one that the facts gave them `before`."""
    old, new = _types(before) if before else {}, _types(graph)
    if not (old or new):
        return graph
    types = [
        new.get(name, "") if kind in ("", old.get(name)) else kind
        for name, kind in zip(graph.entities.ids, graph.entities.types, strict=True)
    ]
    return dataclasses.replace(graph, entities=dataclasses.replace(graph.entities, types=types))


def _types(graph: Graph) -> dict[str, str]:
    (relation,), ids = graph.relations.positions([_TYPE]), graph.entities.ids
    found = defaultdict(list)
    for head, _, tail in graph.facts[graph.facts[:, 1] == relation].tolist():
        if not ids[tail].startswith("_:"):
            found[ids[head]].append(ids[tail])
    return {name: "|".join(sorted(kinds)) for name, kinds in found.items()}
