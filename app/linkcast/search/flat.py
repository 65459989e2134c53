"""FAISS's exhaustive search, in place on the mapped table."""

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints

_BLAS_FROM_QUERIES = 4


class FlatSearch:
    max_depth = 2_048

    def __init__(self, table: Floats) -> None:
        self._table = table
        longest = np.sqrt(np.einsum("ij,ij->i", table, table).max())
        # Two orders of summing d float32 products differ by at most d * eps * |q| * |t|.
        self._rounding = (table.shape[1] + 2) * np.finfo(np.float32).eps * longest

    def shortlist(self, queries: Floats, depth: int) -> tuple[Ints, Floats]:
        # Left alone, FAISS reads the table once for each query in batches of several hundred.
        faiss.cvar.distance_compute_blas_threshold = _BLAS_FROM_QUERIES * queries.shape[1]
        scores, entities = faiss.knn(queries, self._table, depth, faiss.METRIC_INNER_PRODUCT)
        lengths = np.sqrt(np.einsum("ij,ij->i", queries, queries))
        return entities, scores[:, -1] + self._rounding * lengths
