"""Running an exported query encoder with ONNX Runtime."""

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.engine import Engine
from linkcast.errors import NumericalError
from linkcast.runtime import open_session, session_options

_MOST_ROWS = 256
_BYTES_PER_RUN = 2**26


class Encoder:
    """Turns head vectors and directed relations into query vectors; thread-safe."""

    def __init__(self, model: bytes, relations: int, engine: Engine) -> None:
        self._session = open_session(model, session_options(engine.threads), engine.device)
        # Each row gathers its relation's parameters, which may be as large as a d-by-d matrix.
        self._rows = min(_MOST_ROWS, _BYTES_PER_RUN * 2 * relations // len(model) + 1)

    def __call__(self, heads: Floats, relations: Ints) -> Floats:
        queries = np.empty_like(heads)
        for start in range(0, len(heads), self._rows):
            rows = slice(start, start + self._rows)
            inputs = {"heads": heads[rows], "relations": relations[rows].astype(np.int64)}
            queries[rows] = self._session.run(["queries"], inputs)[0]
        if not np.isfinite(queries).all():
            raise NumericalError("The encoder gives a query vector that is NaN or infinite.")
        return queries
