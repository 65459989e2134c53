"""Entities' vectors, with their ids."""

import numpy as np
import polars as pl

from linkcast.arrays import Floats
from linkcast.graph.vocabulary import Vocabulary


def embedding_table(entities: Vocabulary, vectors: list[Floats], *, wide: bool) -> pl.DataFrame:
    """An ensemble's vectors are joined end to end. `wide` gives each number a column."""
    joined = vectors[0] if len(vectors) == 1 else np.concatenate(vectors, axis=1)
    table = pl.DataFrame({"id": entities.ids, "label": entities.shown, "type": entities.types})
    if wide:
        return table.hstack(
            pl.from_numpy(joined, [f"v{x}" for x in range(joined.shape[1])], orient="row")
        )
    return table.with_columns(pl.Series("vector", np.ascontiguousarray(joined)))
