"""Looking up a graph's entities, relations and facts, a page at a time."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from linkcast.answers import Entity, Fact
from linkcast.graph.facts import KnownFacts
from linkcast.graph.graph import Graph
from linkcast.graph.profiling import RelationSummary, summarise_relations
from linkcast.queries import EntitySearch, FactSearch, Paged, RelationSearch

T = TypeVar("T")
# The items of a page, and how many there are in all.
Page = tuple[list[T], int]


class Lookups:
    def __init__(self, graph: Graph, known: KnownFacts) -> None:
        self._graph, self._known = graph, known

    def entities(self, query: EntitySearch) -> Page[Entity]:
        names = self._graph.entities
        allowed = None if query.type is None else names.of_types([query.type], "type")
        found: Sequence[int] = range(len(names)) if allowed is None else allowed.data
        if query.q.strip():
            found = names.search.find(query.q, allowed)
        page = found[_span(query)]
        return [Entity(names.ids[x], names.label(x), names.types[x]) for x in page], len(found)

    def relations(self, query: RelationSearch) -> Page[RelationSummary]:
        names = self._graph.relations
        found = names.search.find(query.q) if query.q.strip() else range(len(names))
        return [self._summaries[x] for x in found[_span(query)]], len(found)

    def facts(self, query: FactSearch) -> Page[Fact]:
        """As they were given, by relation: those that lead from the entity, then those to it."""
        entities, relations = self._graph.entities, self._graph.relations
        entity = entities.find(query.entity, "entity")
        directed, others = self._stored.links(entity)
        kept = (directed % 2 == 0) | (others != entity)  # A self-loop is listed once.
        if query.relation is not None:
            kept &= directed // 2 == relations.find(query.relation, "relation")
        found = np.flatnonzero(kept)
        page = found[_span(query)]
        links = zip(directed[page].tolist(), others[page].tolist(), strict=True)
        return [self._fact(entity, *link) for link in links], len(found)

    def as_given(self, entity: int, directed: int, other: int) -> Fact:
        """The fact behind a known link, which for a symmetric relation may be its mirror."""
        is_mirror = self._graph.symmetric and not self._stored.contains(
            *np.c_[[entity, directed, other]]
        )
        return self._fact(entity, directed ^ bool(is_mirror), other)

    def _fact(self, entity: int, directed: int, other: int) -> Fact:
        entities, relations = self._graph.entities, self._graph.relations
        relation, (head, tail) = directed // 2, (other, entity) if directed % 2 else (entity, other)
        ids = entities.ids[head], relations.ids[relation], entities.ids[tail]
        return Fact(*ids, entities.label(head), relations.label(relation), entities.label(tail))

    @cached_property
    def _summaries(self) -> list[RelationSummary]:
        return summarise_relations(self._graph)

    @cached_property
    def _stored(self) -> KnownFacts:
        graph = self._graph
        if not graph.symmetric:
            return self._known
        return KnownFacts(graph.facts, len(graph.entities), len(graph.relations))


def _span(query: Paged) -> slice:
    return slice(query.offset, query.offset + query.limit)
