"""From the user's files to a graph."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import DataError, NameLookupError
from linkcast.graph.columns import Table
from linkcast.graph.describing import read_descriptions, vocabulary_of
from linkcast.graph.facts import distinct_facts
from linkcast.graph.graph import Graph, Split
from linkcast.graph.numbering import FactReader
from linkcast.graph.rdf_types import with_rdf_types
from linkcast.graph.sources import find_sources
from linkcast.graph.splitting import split_graph
from linkcast.graph.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """A graph as its files give it, and what was dropped on the way."""

    graph: Graph
    keeps_split: bool
    repeated_rows: int
    in_two_splits: int
    left_out: Counter[str]


def read_graph(
    data: Sequence[Path],
    *,
    seed: int = 0,
    columns: str | None = None,
    symmetric: Sequence[str] = (),
    target: str | None = None,
) -> Graph:
    """Read files or a folder, and split them. Neither depends on the order of the rows."""
    reading = read_files(data, columns)
    graph = declared(reading.graph, symmetric, target)
    return split_graph(graph, seed, keep=reading.keeps_split)


def declared(graph: Graph, symmetric: Sequence[str], target: str | None) -> Graph:
    named = graph.relations.find_all(symmetric, "symmetric").tolist()
    return dataclasses.replace(
        graph,
        symmetric=tuple(sorted({*graph.symmetric, *named})),
        target=graph.target if target is None else graph.relations.find(target, "target"),
    )


def read_files(data: Sequence[Path], columns: str | None, base: Graph | None = None) -> Reading:
    """With a `base`, the files hold changes to it, and may describe its names too."""
    sources = find_sources(data, are_changes=base is not None)
    if sources.unused:
        logger.warning("Not used: %s", ", ".join(path.name for path in sources.unused))
    reader = FactReader(columns, base)
    # Where a fact is in two splits the earlier one keeps it, so no test fact is trained on.
    files = sorted(sources.facts, key=lambda file: file[1])
    parts = [reader.read(path, is_held_out=split != Split.TRAIN) for path, split in files]
    given = np.repeat(np.array([x for _, x in files], dtype=np.uint8), list(map(len, parts)))
    if not (base or np.any(given == Split.TRAIN)):
        raise DataError(f"{files[0][0]}: holds no facts.")
    for what, count in (+reader.left_out).items():
        logger.info("Left out %s %s.", f"{count:,}", what)
    rows = np.concatenate([np.empty((0, 3), dtype=np.int32), *parts])
    del parts

    vocabularies = []
    for numbering, paths, existing, ends in (
        (reader.entities, sources.entities + reader.node_files, base and base.entities, [0, 2]),
        (reader.relations, sources.relations, base and base.relations, [1]),
    ):
        old = existing or Vocabulary([], [], [])
        names = numbering.names()
        described = read_descriptions(paths, names, old)
        for name in reader.labels.keys() & chain(names, old.ids) if reader.labels else ():
            label, kind = described.get(name, ("", ""))
            described[name] = label or reader.labels[name][-1], kind
        names += described.keys() - names if base else ()
        vocabulary, positions = vocabulary_of(names, described, old)
        vocabularies.append(vocabulary)
        for end in ends:
            rows[:, end] = positions[rows[:, end]]
    entities, relations = vocabularies

    first, group = distinct_facts(rows, len(entities), len(relations))
    leaked = len(np.unique(group[given[first][group] != given]))
    if leaked:
        logger.warning("%d held-out facts are also in an earlier split, which keeps them.", leaked)
    graph = Graph(entities, relations, rows[first], given[first])
    graph = graph if base else with_rdf_types(graph)
    false = [_negatives(graph, path, split, columns) for path, split in sources.negatives]
    graph = dataclasses.replace(graph, negatives=np.concatenate([graph.negatives, *false]))
    return Reading(graph, sources.keeps_split, len(rows) - len(first), leaked, +reader.left_out)


def _negatives(graph: Graph, path: Path, split: Split, columns: str | None) -> Ints:
    """Distinct, and by id. A model cannot score a name that is in no fact."""
    names, parts = (graph.entities, graph.relations, graph.entities), [graph.negatives[:, :3]]
    for block in Table(path, columns=columns, entities=graph.entities).blocks():
        parts.append(np.stack(list(map(Vocabulary.positions, names, block.columns)), axis=1))
    rows = np.concatenate(parts)
    usable = np.unique(rows[(rows >= 0).all(axis=1)], axis=0)
    if len(rows) and not len(usable):
        raise DataError(f"{path}: none of its triples has the ids and the columns of the facts.")
    if unknown := np.count_nonzero((rows < 0).any(axis=1)):
        logger.warning("%s: left out %d triples with a name that is in no fact.", path, unknown)
    return np.insert(usable, 3, split, axis=1)


def read_facts_of(graph: Graph, path: Path, columns: str | None = None) -> Ints:
    """The distinct facts of a file that uses only the graph's names."""
    table, facts = Table(path, columns=columns, entities=graph.entities, true_only=True), []
    for block in table.blocks():
        for number, *names in zip(block.numbers, *block.columns, strict=True):
            try:
                facts.append(graph.find(*names))
            except NameLookupError as error:
                raise table.source.error(number, str(error)) from error
    if not facts:
        raise DataError(f"{path}: holds no facts.")
    return np.unique(np.array(facts, dtype=np.int32), axis=0)
