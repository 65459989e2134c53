"""The best new links of one relation, across the whole graph."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linkcast.arrays import Ints
from linkcast.errors import InputError
from linkcast.graph.facts import directed
from linkcast.graph.graph import Graph
from linkcast.predictor import Predictor
from linkcast.progress import showing_progress
from linkcast.screening.tables import Tables

MOST_LINKS = 1_000_000
_SCORES_AT_ONCE = 2**23


def best_links(
    predictor: Predictor,
    relation: str,
    k: int,
    head_types: Sequence[str] | None = None,
    tail_types: Sequence[str] | None = None,
    exclude_relations: Sequence[str] = (),
) -> pl.DataFrame:
    """By the score of (head, relation, ?). A symmetric link comes once, by its better direction."""
    if type(k) is not int or not 1 <= k <= MOST_LINKS:
        raise InputError(f"k: must be a whole number from 1 to {MOST_LINKS:,}.", field="k")
    graph = predictor.graph
    number = graph.relations.find(relation, "relation")
    own = graph.facts[graph.facts[:, 1] == number]
    is_symmetric = number in graph.symmetric
    heads, tails = (
        _candidates(graph, types, own[:, ::2] if is_symmetric else own[:, end], field)
        for types, end, field in ((head_types, 0, "head_types"), (tail_types, 2, "tail_types"))
    )
    others = graph.relations.find_all(exclude_relations, "exclude_relations")
    barred = np.r_[2 * number, 2 * others, 2 * others + 1]
    # Room for each link's mirror, and for rounding to swap those at the edge.
    facts = _contenders(predictor, number, heads, tails, barred, 2 * k + 100)
    scores, *_ = predictor.score_facts(facts, "tail")
    order = np.lexsort((facts[:, 2], facts[:, 0], -scores))
    order = order[np.sort(np.unique(graph.one_way(facts[order]), axis=0, return_index=True)[1])][:k]
    ranks = np.arange(1, len(order) + 1)
    return Tables(predictor).triples(facts[order], rank=ranks, score=scores[order])


def _candidates(graph: Graph, types: Sequence[str] | None, seen: Ints, field: str) -> Ints:
    """Unless told otherwise, entities of the types that the relation has at this end."""
    entities = graph.entities
    if types is not None:
        return entities.of_types(types, field)
    usual = {entities.types[x] for x in np.unique(seen)}
    return np.flatnonzero([kind in usual for kind in entities.types])


def _contenders(
    predictor: Predictor, relation: int, heads: Ints, tails: Ints, barred: Ints, count: int
) -> Ints:
    entities, done = len(predictor.graph.entities), 0
    keys, scores, floor = np.empty(0, np.int64), np.empty(0, np.float32), -np.inf
    step = _SCORES_AT_ONCE // entities + 1
    with showing_progress(lambda: (done / len(heads), f"{done:,} heads")) as on_step:
        for part in (heads[x : x + step] for x in range(0, len(heads), step)):
            block = predictor.scorer.score_all(
                part, np.full_like(part, directed(relation, for_head=False))
            )
            rows = np.arange(len(part))
            block[rows, part] = -np.inf
            for other in barred:
                counts, linked = predictor.known.answers(part, np.full_like(part, other))
                block[rows.repeat(counts), linked] = -np.inf
            block = block[:, tails] if len(tails) < entities else block
            row, column = np.divmod(np.flatnonzero(block > floor), len(tails))
            keys = np.r_[keys, part[row].astype(np.int64) * entities + tails[column]]
            scores = np.r_[scores, block[row, column]]
            if len(scores) > count:
                floor = np.partition(scores, -count)[-count]
                kept = (scores > floor) | (
                    (scores == floor) & (np.cumsum(scores == floor) <= count)
                )
                keys, scores = keys[kept], scores[kept]
            done += len(part)
            on_step()
    return np.stack([keys // entities, np.full_like(keys, relation), keys % entities], axis=1)
