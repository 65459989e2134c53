"""From the names in a query to numbers."""

from typing import NamedTuple

import numpy as np

from linkcast.arrays import isin_sorted
from linkcast.graph.facts import KnownFacts, directed
from linkcast.graph.graph import Graph
from linkcast.queries import HeadQuery, TailQuery
from linkcast.search.protocol import Wanted

_NOTHING = np.empty(0, dtype=np.int64)


class Asked(NamedTuple):
    """`relation` is directed. `wanted` has every filter but that of known facts."""

    entity: int
    relation: int
    wanted: Wanted
    filter_known: bool
    rerank: bool


def resolve(query: TailQuery | HeadQuery, graph: Graph, known: KnownFacts) -> Asked:
    entities, relations = graph.entities, graph.relations
    if isinstance(query, TailQuery):
        entity, for_head = entities.find(query.head, "head"), False
    else:
        entity, for_head = entities.find(query.tail, "tail"), True
    relation = directed(relations.find(query.relation, "relation"), for_head=for_head)
    allowed = None if query.types is None else entities.of_types(query.types)
    if query.candidates is not None:
        listed = entities.find_all(query.candidates, "candidates")
        allowed = listed if allowed is None else listed[isin_sorted(listed, allowed)]
    excluded = entities.find_all(query.exclude, "exclude") if query.exclude else _NOTHING
    if query.exclude_relations:
        barred = relations.find_all(query.exclude_relations, "exclude_relations")
        by, linked = known.links(entity)
        excluded = np.union1d(excluded, linked[isin_sorted(by // 2, barred)])
    wanted = Wanted(query.k, allowed, excluded)
    return Asked(entity, relation, wanted, query.filter_known, query.rerank)
