"""Holding facts out of training."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import DataError
from linkcast.graph.facts import distinct_facts
from linkcast.graph.graph import Graph, Split

logger = logging.getLogger(__name__)

_SHARE = 0.05
_SHARE_OF_TARGET = 0.1
_MOST_HELD_OUT = 25_000


def split_graph(graph: Graph, seed: int, *, keep: bool) -> Graph:
    """Make validation and test facts or, to `keep` the given split, only what training needs.

    A fact of a symmetric relation and its mirror are one link, which stays in one split.
    """
    links, splits = graph.facts, graph.splits.copy()
    link_of_fact: Ints | slice = slice(None)
    if graph.symmetric:
        rows = graph.one_way(links)
        first, link_of_fact = distinct_facts(rows, len(graph.entities), len(graph.relations))
        links, splits = rows[first], splits[first]
        np.minimum.at(splits, link_of_fact, graph.splits)
        if moved := np.count_nonzero(splits[link_of_fact] != graph.splits):
            logger.warning("%d held-out facts join their mirrors in an earlier split.", moved)
    is_valid = splits == Split.VALID
    if not keep:
        splits = hold_out(links, [Split.VALID, Split.TEST], seed, graph.target)
    elif not np.any(is_valid if graph.target is None else is_valid & (links[:, 1] == graph.target)):
        train = splits == Split.TRAIN
        splits[train] = hold_out(links[train], [Split.VALID], seed, graph.target)
    if graph.target is not None and graph.target not in links[splits == Split.VALID, 1]:
        raise DataError(
            f"--target {graph.relations.ids[graph.target]!r} has no fact to spare for validation."
        )
    return dataclasses.replace(graph, splits=splits[link_of_fact])


def hold_out(facts: Ints, splits: Sequence[Split], seed: int, target: int | None = None) -> Ints:
    """Give each of `splits` a share of every relation's facts, or of the `target`'s alone.

    Every entity and relation keeps a training fact, so a graph with none to spare holds none out.
    """
    order = np.random.default_rng(seed).permutation(len(facts))
    if target is not None:  # Last, so that entities keep a fact of another relation.
        order = order[np.argsort(facts[order, 1] == target, kind="stable")]
    shuffled = facts[order]
    spare = np.ones(len(facts), dtype=bool) if target is None else shuffled[:, 1] == target
    spare[_first_rows(shuffled[:, 0], shuffled[:, 2])] = False
    spare[_first_rows(shuffled[:, 1])] = False

    candidates, relations = order[spare], shuffled[spare, 1]
    by_relation = np.argsort(relations.astype(np.min_scalar_type(facts[:, 1].max())), kind="stable")
    candidates, relations = candidates[by_relation], relations[by_relation]
    counts = np.bincount(relations)
    place = np.arange(len(candidates)) - np.repeat(np.cumsum(counts) - counts, counts)
    sizes = np.bincount(facts[:, 1], minlength=(target or 0) + 1).clip(1)
    share = min(_SHARE, _MOST_HELD_OUT / len(facts))
    if target is not None:
        share = min(_SHARE_OF_TARGET, _MOST_HELD_OUT / sizes[target])
    chosen = place < len(splits) * np.ceil(share * sizes).astype(np.int32)[relations]

    assigned = np.full(len(facts), Split.TRAIN, dtype=np.uint8)
    # Taking turns gives each split its part of a relation that has few facts to spare.
    assigned[candidates[chosen]] = np.array(splits)[place[chosen] % len(splits)]
    return assigned


def _first_rows(*columns: Ints) -> Ints:
    """For each value, the first row that has it in any of the columns."""
    rows = np.arange(len(columns[0]))
    first = np.full(max(column.max() for column in columns) + 1, len(rows))
    for column in columns:
        np.minimum.at(first, column, rows)
    found: Ints = first[first < len(rows)]
    return found
