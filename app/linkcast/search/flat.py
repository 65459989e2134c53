"""FAISS's exhaustive search, in place on the mapped table: the reference."""

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.search.exact import summing_error
from linkcast.search.shortlist import ShortlistSearch

_BLAS_FROM_QUERIES = 4


class FlatSearch(ShortlistSearch):
    name = "flat"

    def __init__(self, table: Floats) -> None:
        super().__init__(table)
        self._rounding = summing_error(table.shape[1]) * _lengths(table).max()

    def shortlist(self, queries: Floats, depth: int) -> tuple[Ints, Floats]:
        scores, entities = self._search(queries, depth)
        underflow = queries.shape[1] * np.finfo(np.float32).tiny
        return entities, scores[:, -1] + self._rounding * _lengths(queries) + underflow

    def _search(self, queries: Floats, depth: int) -> tuple[Floats, Ints]:
        # Left alone, FAISS reads the table once for each query in batches of several hundred.
        faiss.cvar.distance_compute_blas_threshold = _BLAS_FROM_QUERIES * queries.shape[1]
        return faiss.knn(queries, self._table, depth, faiss.METRIC_INNER_PRODUCT)


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return lengths
