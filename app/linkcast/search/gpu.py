"""FAISS's exhaustive search on a GPU.

There it ignores selectors, gives 2,048 results at most and is not thread-safe. So filters are
applied to its shortlist, and a query that needs a deeper one is scored on the CPU.
"""

import threading
from functools import cache
from typing import Any

import faiss

from linkcast.arrays import Floats, Ints
from linkcast.errors import DeviceError
from linkcast.search.flat import FlatSearch

_SCRATCH_BYTES = 2**29
# All indexes share one GPU's resources, and so one lock.
_LOCK = threading.RLock()


class GpuSearch(FlatSearch):
    name = "gpu"

    def __init__(self, table: Floats) -> None:
        super().__init__(table)
        try:
            with _LOCK:
                self._index = _new_index(table.shape[1])
                self._index.add(table)
        except RuntimeError as error:
            raise DeviceError(f"FAISS cannot put the table on the GPU: {error}") from error

    def __del__(self) -> None:
        with _LOCK:  # Freeing it changes the shared resources too.
            self._index = None

    def _search(self, queries: Floats, depth: int) -> tuple[Floats, Ints]:
        with _LOCK:
            found: tuple[Floats, Ints] = self._index.search(queries, depth)
        return found


def _new_index(dim: int) -> Any:
    return faiss.GpuIndexFlatIP(_resources(), dim)


@cache
def _resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(_SCRATCH_BYTES)
    return resources
