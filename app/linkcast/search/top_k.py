"""The exact, filtered top k, in an order that does not depend on k or on the batch."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints, isin_sorted
from linkcast.search.protocol import Search

# Room in a shortlist for near ties at the k-th place.
_SPARE = 6
# A filter that allows less than this share of the table is cheaper to score than to search for.
_NARROW = 0.1


class Wanted(NamedTuple):
    """The k best of `allowed` (None for all) that are not `excluded`. Both arrays ascend."""

    k: int
    allowed: Ints | None
    excluded: Ints

    def remaining(self, entities: int) -> Ints:
        keep = np.full(entities, self.allowed is None)
        if self.allowed is not None:
            keep[self.allowed] = True
        keep[self.excluded] = False
        return np.flatnonzero(keep)


class Found(NamedTuple):
    entities: Ints
    scores: Floats


def pair_scores(queries: Floats, rows: Ints, table: Floats, entities: Ints) -> Floats:
    """`queries[rows[i]] · table[entities[i]]`. Every score that a user sees is summed here."""
    rows, entities = (np.ascontiguousarray(x, dtype=np.int64) for x in (rows, entities))
    scores = np.empty(entities.shape, dtype=np.float32)
    pointers = map(faiss.swig_ptr, (queries, rows, table, entities, scores))
    faiss.pairwise_indexed_inner_product(table.shape[1], scores.size, *pointers)  # type: ignore[attr-defined]
    return scores


def best_of(entities: Ints, scores: Floats, k: int) -> Found:
    """The k highest scores; of equal ones, those that come first in `entities`."""
    if len(scores) > k:
        contenders = scores >= np.partition(scores, -k)[-k]
        entities, scores = entities[contenders], scores[contenders]
    order = np.argsort(-scores, kind="stable")[:k]
    return Found(entities[order], scores[order])


def top_k(search: Search, table: Floats, queries: Floats, wanted: Sequence[Wanted]) -> list[Found]:
    """Search a shortlist where it can be shown to hold the answer; else score all that remain."""
    depths = [want.k + len(want.excluded) + _SPARE for want in wanted]
    # Queries of like depth share a search, so that one hub does not deepen the whole batch.
    groups = defaultdict(list)
    for row, (want, depth) in enumerate(zip(wanted, depths, strict=True)):
        is_wide = want.allowed is None or len(want.allowed) >= _NARROW * len(table)
        if is_wide and depth <= search.max_depth:
            groups[max(depth.bit_length() // 2, 3)].append(row)

    found: dict[int, Found | None] = {}
    for rows in groups.values():
        depth = min(max(depths[row] for row in rows), len(table))
        answers = _from_shortlist(search, table, queries[rows], [wanted[x] for x in rows], depth)
        found.update(zip(rows, answers, strict=True))
    return [found.get(row) or _from_all(table, queries, row, x) for row, x in enumerate(wanted)]


def _from_shortlist(
    search: Search, table: Floats, queries: Floats, wanted: list[Wanted], depth: int
) -> list[Found | None]:
    entities, bounds = search.shortlist(queries, depth)
    entities.sort(axis=1)
    rows = np.arange(len(queries))[:, None]
    scores = pair_scores(queries, rows.repeat(depth, axis=1), table, entities)

    excluded = np.concatenate([x.excluded + row * len(table) for row, x in enumerate(wanted)])
    dropped = isin_sorted(entities + rows * len(table), excluded)
    for row, want in enumerate(wanted):
        if want.allowed is not None:
            dropped[row] |= ~isin_sorted(entities[row], want.allowed)
    scores[dropped] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")
    entities, scores = entities[rows, order], scores[rows, order]

    if depth == len(table):
        bounds[:] = -np.inf
    certain = (scores > bounds[:, None]).sum(axis=1).tolist()
    return [
        Found(entities[row, : min(want.k, count)], scores[row, : min(want.k, count)])
        if count >= want.k or depth == len(table)
        else None
        for row, (want, count) in enumerate(zip(wanted, certain, strict=True))
    ]


def _from_all(table: Floats, queries: Floats, row: int, want: Wanted) -> Found:
    entities = want.remaining(len(table))
    scores = pair_scores(queries, np.full(len(entities), row), table, entities)
    return best_of(entities, scores, want.k)
