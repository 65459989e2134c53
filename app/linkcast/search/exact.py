"""Exact scores, and the filtered top k in an order that depends on no back end, k or batch."""

from collections.abc import Sequence

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.search.protocol import Found, Search, Wanted, best_of

# A filter that allows less than this share of the table is cheaper to score than to search for.
_NARROW = 0.05


def pair_scores(queries: Floats, rows: Ints, table: Floats, entities: Ints) -> Floats:
    """`queries[rows[i]] · table[entities[i]]`. Every model score that is served is summed here."""
    rows, entities = (np.ascontiguousarray(x, dtype=np.int64) for x in (rows, entities))
    scores = np.empty(entities.shape, dtype=np.float32)
    pointers = map(faiss.swig_ptr, (queries, rows, table, entities, scores))
    faiss.pairwise_indexed_inner_product(table.shape[1], scores.size, *pointers)  # type: ignore[attr-defined]
    return scores


def summing_error(dim: int) -> float:
    """Two orders of summing q·t in float32 differ by at most this, times |q| |t|."""
    return (dim + 8) * float(np.finfo(np.float32).eps)


def top_k(search: Search, table: Floats, queries: Floats, wanted: Sequence[Wanted]) -> list[Found]:
    """Search where that pays and settles the answer; else score all that remain."""
    narrow = _NARROW * len(table)
    wide = [row for row, x in enumerate(wanted) if x.allowed is None or len(x.allowed) >= narrow]
    searched = search.top(queries[wide], [wanted[row] for row in wide]) if wide else []
    found = dict(zip(wide, searched, strict=True))
    return [found.get(row) or _from_all(table, queries, row, x) for row, x in enumerate(wanted)]


def _from_all(table: Floats, queries: Floats, row: int, want: Wanted) -> Found:
    entities = want.remaining(len(table))
    scores = pair_scores(queries, np.full(len(entities), row), table, entities)
    return best_of(entities, scores, want.k)
