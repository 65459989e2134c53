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
    from linkcast.engine import DeviceName, SearchName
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


def load(
    bundle: str | os.PathLike[str],
    *,
    threads: int | None = None,
    search: "SearchName" = "auto",
    device: "DeviceName" = "auto",
) -> "Predictor":
    """Verify a bundle and open it for queries, on `threads` cores (by default, all).

    `search` and `device` are as the options of `linkcast serve`.
    """
    from linkcast.extras import require

    require("cpu")
    from linkcast.bundle.reading import read_bundle
    from linkcast.devices import choose_engine
    from linkcast.predictor import Predictor

    engine = choose_engine(threads, search, device)
    return Predictor(read_bundle(Path(bundle).expanduser()), engine)
