"""Looking up a graph's entities, relations and facts, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkcast.answers import Entity, Fact
from linkcast.graph.facts import KnownFacts
from linkcast.graph.graph import Graph
from linkcast.graph.relations import RelationSummary, summarise_relations
from linkcast.queries import EntitySearch, FactSearch, Paged, RelationSearch

# The items of a page under their kind's name, and the `total`.
Page = dict[str, Any]

_MOST_EXAMPLES = 20_000


@dataclass
class RelationOfEntity(RelationSummary):
    """With how many of its facts have the entity at each end."""

    as_head: int
    as_tail: int


class Lookups:
    def __init__(self, graph: Graph, known: KnownFacts) -> None:
        self._graph, self._known = graph, known

    def entities(self, query: EntitySearch) -> Page:
        names = self._graph.entities
        allowed = None if query.type is None else names.of_types([query.type], "type")
        found: Sequence[int] = range(len(names)) if allowed is None else allowed.data
        if query.q.strip():
            found = names.search.find(query.q, allowed)
        return {"entities": list(map(self._entity, found[_span(query)])), "total": len(found)}

    def relations(self, query: RelationSearch) -> Page:
        names = self._graph.relations
        found = names.search.find(query.q) if query.q.strip() else range(len(names))
        listed = [self._summaries[x] for x in found]
        if query.entity is not None:
            directed, _ = self._known.links(self._graph.entities.find(query.entity, "entity"))
            counts = np.bincount(directed, minlength=2 * len(names)).reshape(-1, 2).tolist()
            listed = [
                RelationOfEntity(**vars(summary), as_head=counts[x][0], as_tail=counts[x][1])
                for x, summary in zip(found, listed, strict=True)
                if any(counts[x])
            ]
        return {"relations": listed[_span(query)], "total": len(listed)}

    def facts(self, query: FactSearch) -> Page:
        """As they were given, by relation: those that lead from the entity, then those to it."""
        entities, relations = self._graph.entities, self._graph.relations
        entity = entities.find(query.entity, "entity")
        directed, others = self._stored.links(entity)
        kept = (directed % 2 == 0) | (others != entity)  # A self-loop is listed once.
        if query.end is not None:
            directed, others = self._known.links(entity)
            kept = directed % 2 == (query.end == "tail")
        if query.relation is not None:
            kept &= directed // 2 == relations.find(query.relation, "relation")
        found = np.flatnonzero(kept)
        page = found[_span(query)]
        links = zip(directed[page].tolist(), others[page].tolist(), strict=True)
        facts = [self.as_given(entity, *link) for link in links]
        return {"entity": self._entity(entity), "facts": facts, "total": len(found)}

    def example(self) -> Fact:
        """A fact whose query is worth asking: it has a few answers, and a well-known head."""
        facts, target = self._graph.facts, self._graph.target
        facts = facts[facts[:, 1] == target] if target is not None else facts
        facts = facts[:: len(facts) // _MOST_EXAMPLES + 1]
        answers = self._known.spans(facts[:, 0], 2 * facts[:, 1])[1]
        if (is_open := (answers >= 3) & (answers <= 8)).any():
            facts = facts[is_open]
        facts = facts[facts[:, 1] == np.bincount(facts[:, 1]).argmax()]
        head, relation, tail = facts[self._known.degrees(facts[:, 0]).argmax()].tolist()
        return self._fact(head, 2 * relation, tail)

    def as_given(self, entity: int, directed: int, other: int) -> Fact:
        """The fact behind a known link, which for a symmetric relation may be its mirror."""
        is_mirror = self._graph.symmetric and not self._stored.contains(
            *np.c_[[entity, directed, other]]
        )
        return self._fact(entity, directed ^ bool(is_mirror), other)

    def _entity(self, entity: int) -> Entity:
        names = self._graph.entities
        return Entity(names.ids[entity], names.label(entity), names.types[entity])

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
