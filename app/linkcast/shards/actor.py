"""One shard, as it runs inside Ray: some rows of the table, behind the usual search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.devices import choose_engine
from linkcast.engine import Cluster
from linkcast.errors import ShardLostError
from linkcast.machine import usable_cores
from linkcast.search.protocol import Found, Wanted
from linkcast.search.table import LocalTable
from linkcast.similarity import Similarity


class Shard:
    """It starts empty, as it does after a restart, and the front end fills it."""

    def __init__(self, rows: int, width: int, dim: int | None) -> None:
        self._rows = np.empty((rows, width), dtype=np.float32)
        self._similarity = Similarity([self._rows[:, :dim]])
        self._filled = 0
        self._table: LocalTable | None = None

    def is_open(self) -> bool:
        return self._table is not None

    def fill(self, start: int, block: Floats) -> None:
        if start not in (0, self._filled):
            raise ShardLostError("A shard restarted while it was being filled.")
        self._filled = start + len(block)
        self._rows[start : self._filled] = block

    def open(
        self, cluster: Cluster, threads: int, queries: Floats, known: Sequence[Ints]
    ) -> dict[str, Any]:
        if self._filled < len(self._rows):
            raise ShardLostError("A shard restarted before it was opened.")
        engine = choose_engine(min(threads, usable_cores()), cluster.search, cluster.device)
        self._table = LocalTable(self._rows, engine, lambda n: (queries[:n], known[:n]))
        return self._table.describe()

    def ask(self, method: str, *arguments: Any) -> Any:
        if self._table is None:
            raise ShardLostError("A shard has restarted, and is not yet filled.")
        return getattr(self if method == "nearest" else self._table, method)(*arguments)

    def nearest(self, row: Floats, dim: int | None, want: Wanted) -> Found:
        return self._similarity.nearest_to([row[:dim]], want)
