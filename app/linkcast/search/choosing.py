"""Choosing the back end for a table."""

import logging
from collections.abc import Callable, Sequence

from linkcast.arrays import Floats, Ints
from linkcast.engine import Engine
from linkcast.search import approximate
from linkcast.search.flat import FlatSearch
from linkcast.search.gpu import GpuSearch
from linkcast.search.protocol import Search, Wanted

logger = logging.getLogger(__name__)

# Gives this many real queries, or all that there are, with each one's known answers.
Sample = Callable[[int], tuple[Floats, Sequence[Ints]]]

_INT8_FROM_NUMBERS = 2**21
_INT8_FROM_ENTITIES = 2_048
TRIAL_QUERIES = 32
TUNING_QUERIES = 2_048


def open_search(table: Floats, engine: Engine, sample: Sample) -> Search:
    if engine.device == "cuda":
        return GpuSearch(table)
    if engine.search == "flat":
        return FlatSearch(table)
    exact = _fastest_exact(table, engine.threads, sample)
    if engine.search == "auto":
        return exact
    if len(table) < approximate.FEWEST_ENTITIES:
        logger.info("The table is too small to gain from --search approximate, so it is exact.")
        return exact
    return approximate.ApproximateSearch(table, exact, *sample(TUNING_QUERIES))


def _fastest_exact(table: Floats, threads: int, sample: Sample) -> Search:
    if table.size < _INT8_FROM_NUMBERS or len(table) < _INT8_FROM_ENTITIES:
        return FlatSearch(table)
    from linkcast.search.int8 import Int8Search  # Half a second, which a small table is spared.

    search, (queries, known) = Int8Search(table, threads), sample(TRIAL_QUERIES)
    # On some tables the bound rules out too little, and each such query costs a pass of its own.
    found = search.top(queries, [Wanted(10, None, excluded) for excluded in known])
    return FlatSearch(table) if sum(x is None for x in found) > len(found) // 8 else search
