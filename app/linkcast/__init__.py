"""Link prediction for knowledge graphs. Importing this loads neither torch nor FAISS."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from linkcast.answers import Prediction, RelationPrediction, Score
from linkcast.errors import (
    AmbiguousNameError,
    BundleError,
    InputError,
    LinkcastError,
    NameLookupError,
    UnknownNameError,
)

if TYPE_CHECKING:
    from linkcast.predictor import Predictor

__all__ = [
    "AmbiguousNameError",
    "BundleError",
    "InputError",
    "LinkcastError",
    "NameLookupError",
    "Prediction",
    "RelationPrediction",
    "Score",
    "UnknownNameError",
    "load",
]


def load(bundle: str | os.PathLike[str], *, threads: int | None = None) -> "Predictor":
    """Verify a bundle and open it for queries, on `threads` cores (by default, all)."""
    from linkcast.extras import require

    require("cpu")
    from linkcast.bundle.reading import read_bundle
    from linkcast.predictor import Predictor

    return Predictor(read_bundle(Path(bundle).expanduser()), threads)
