"""An entity table and its search back end: all that a scorer needs of either."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import faiss

from linkcast.arrays import Floats, Ints, all_finite
from linkcast.engine import Engine
from linkcast.errors import NumericalError
from linkcast.search.approximate import ApproximateSearch
from linkcast.search.choosing import Sample, open_search
from linkcast.search.exact import pair_scores, top_k
from linkcast.search.protocol import Found, Wanted

# Numbers in a table that takes less time to search than waking threads does on a busy host.
_SMALL = 2**21


class Table(Protocol):
    def describe(self) -> dict[str, Any]:
        """The device and search in use and, if it is approximate, its measured recall."""

    def rows(self, entities: Ints) -> Floats: ...

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found]: ...

    def scores(self, queries: Floats, rows: Ints, entities: Ints) -> Floats:
        """Of `entities[i]` for `queries[rows[i]]`, bit for bit as `top` gives it."""

    def all_scores(self, queries: Floats) -> Floats:
        """To float32 rounding."""


OpenTable = Callable[[Floats, Engine, Sample], Table]


class LocalTable:
    def __init__(self, table: Floats, engine: Engine, sample: Sample) -> None:
        if not all_finite(table):
            raise NumericalError("The bundle's table.npy holds NaN or infinity.")
        self._table, self._engine = table, engine
        self._set_threads()
        self._search = open_search(table, engine, sample)

    def describe(self) -> dict[str, Any]:
        search = self._search
        measured = {"recall_at_10": search.recall} if isinstance(search, ApproximateSearch) else {}
        return {"device": self._engine.device, "search": search.name, **measured}

    def rows(self, entities: Ints) -> Floats:
        return self._table[entities]

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found]:
        self._set_threads()
        return top_k(self._search, self._table, queries, wanted)

    def scores(self, queries: Floats, rows: Ints, entities: Ints) -> Floats:
        self._set_threads()
        return pair_scores(queries, rows, self._table, entities)

    def all_scores(self, queries: Floats) -> Floats:
        return queries @ self._table.T

    def _set_threads(self) -> None:
        """FAISS keeps this for each calling thread."""
        faiss.omp_set_num_threads(self._engine.threads if self._table.size > _SMALL else 1)
