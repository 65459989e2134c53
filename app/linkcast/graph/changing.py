"""Adding facts to a graph and retracting others."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import DataError, NameLookupError
from linkcast.graph.columns import Table
from linkcast.graph.describing import shared_id
from linkcast.graph.facts import distinct_facts, pack, renumbered
from linkcast.graph.graph import Graph, Split
from linkcast.graph.rdf_types import with_rdf_types
from linkcast.graph.reading import read_files
from linkcast.graph.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def changed_graph(
    base: Graph, added: Sequence[Path], retracted: Sequence[Path], columns: str | None = None
) -> Graph:
    """New facts are for training. One that the graph has, even as a mirror, keeps its split."""
    graph = _joined(base, read_files(added, columns, base).graph) if added else base
    gained = len(graph.facts) - len(base.facts)
    keys = _link_keys(graph, graph.facts)
    gone = np.zeros(len(keys), dtype=bool)
    for path in retracted:
        gone |= np.isin(keys, _retracted_keys(graph, keys, path, columns))
    if not np.any(graph.splits[~gone] == Split.TRAIN):
        raise DataError("The retractions leave no fact to train on.")
    graph = _with_facts(graph, graph.facts[~gone], graph.splits[~gone])
    logger.info("Added %s facts and retracted %s.", f"{gained:,}", f"{gone.sum():,}")
    return with_rdf_types(graph, before=base)


def all_for_training(graph: Graph) -> Graph:
    return dataclasses.replace(graph, splits=np.zeros_like(graph.splits))


def _joined(base: Graph, new: Graph) -> Graph:
    if np.any(new.splits != Split.TRAIN):
        raise DataError("New facts are all for training, so they cannot come as a split folder.")
    entity_ids, relation_ids = set(base.entities.ids), set(base.relations.ids)
    swapped = (entity_ids - relation_ids).intersection(new.relations.ids)
    if swapped and (relation_ids - entity_ids).intersection(new.entities.ids):
        raise DataError(
            f"The entity {min(swapped)!r} stands where a relation should, so the new facts' "
            "columns seem to be in another order. Give the order with --columns."
        )
    entities, relations = _union(base.entities, new.entities), _union(base.relations, new.relations)
    old, added = (_moved(x, entities, relations) for x in (base, new))
    rows = np.concatenate([old.facts, added.facts])
    splits = np.concatenate([old.splits, added.splits])
    _, first, link = np.unique(_link_keys(old, rows), True, True)
    kept, _ = distinct_facts(rows, len(entities), len(relations))
    return dataclasses.replace(old, facts=rows[kept], splits=splits[first][link][kept])


def _union(old: Vocabulary, new: Vocabulary) -> Vocabulary:
    """A label or type that is given again replaces the old one."""
    described = dict(zip(old.ids, zip(old.labels, old.types, strict=True), strict=True))
    owners = dict(zip(old.labels, old.ids, strict=True))
    for name, label, kind in zip(new.ids, new.labels, new.types, strict=True):
        if name not in described and name in owners and not (label or kind):
            raise DataError(
                f"{name!r} is the label of {owners[name]!r}, and new facts must use ids. If it is "
                "something new, give it a label in a file named entities.* or relations.*."
            )
        earlier = described.get(name, ("", ""))
        described[name] = label or earlier[0], kind or earlier[1]
    ids = sorted(described)
    labels, types = ([described[name][part] for name in ids] for part in (0, 1))
    spaces = {x: y for x, y in zip(old.ids, old.spaces, strict=False) if y}
    for name, space in zip(new.ids, new.spaces, strict=False):
        if space and spaces.setdefault(name, space) != space:
            raise shared_id(name)
    return Vocabulary(ids, labels, types, [spaces.get(x, "") for x in ids] if spaces else [])


def _moved(graph: Graph, entities: Vocabulary, relations: Vocabulary) -> Graph:
    """The same facts, numbered by other vocabularies, which hold all the names in them."""
    places = entities.positions(graph.entities.ids), relations.positions(graph.relations.ids)
    facts, false = (renumbered(x, *places) for x in (graph.facts, graph.negatives))
    symmetric = places[1][list(graph.symmetric)]
    target = -1 if graph.target is None else int(places[1][graph.target])
    kept = tuple(symmetric[symmetric >= 0].tolist())
    named = None if target < 0 else target
    return Graph(entities, relations, facts, graph.splits, kept, named, false)


def _with_facts(graph: Graph, facts: Ints, splits: Ints) -> Graph:
    """Without the names that are in none of these facts."""
    entities = graph.entities.subset(np.flatnonzero(np.bincount(facts[:, ::2].ravel())))
    relations = graph.relations.subset(np.flatnonzero(np.bincount(facts[:, 1])))
    return _moved(dataclasses.replace(graph, facts=facts, splits=splits), entities, relations)


def _link_keys(graph: Graph, facts: Ints) -> Ints:
    return pack(graph.one_way(facts), len(graph.entities), len(graph.relations))


def _retracted_keys(graph: Graph, keys: Ints, path: Path, columns: str | None) -> Ints:
    """A list that is kept from week to week holds facts that are already gone."""
    numbers, facts, absent = [], [], []
    table = Table(path, columns=columns, entities=graph.entities)
    for block in table.blocks():
        for number, *names in zip(block.numbers, *block.columns, strict=True):
            try:
                facts.append(graph.find(*names))
                numbers.append(number)
            except NameLookupError as error:
                if error.code != "unknown_name":
                    raise table.source.error(number, str(error)) from error
                absent.append(number)
    found = _link_keys(graph, np.array(facts, dtype=np.int32).reshape(-1, 3))
    absent += np.array(numbers)[~np.isin(found, keys)].tolist()
    if absent:
        message = f"not a fact of the graph; {len(absent):,} such rows retract nothing."
        logger.warning("%s", table.source.error(min(absent), message))
    return found
