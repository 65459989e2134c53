"""Running an exported query encoder with ONNX Runtime."""

import os

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.errors import NumericalError
from linkcast.machine import usable_cores

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_MOST_ROWS = 256
_BYTES_PER_RUN = 2**26


class Encoder:
    """Turns head vectors and directed relations into query vectors; thread-safe."""

    def __init__(self, model: bytes, relations: int, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or usable_cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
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
