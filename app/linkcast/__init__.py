"""Link prediction for knowledge graphs. Importing this loads neither torch nor FAISS."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linkcast.answers import (
    Entity,
    Evidence,
    ExplainedPrediction,
    Explanation,
    Fact,
    Neighbour,
    Prediction,
    RelationPrediction,
    Score,
)
from linkcast.errors import (
    AmbiguousNameError,
    BundleError,
    InputError,
    LinkcastError,
    NameLookupError,
    UnknownNameError,
)
from linkcast.loading import load
from linkcast.training import train, update

if TYPE_CHECKING:
    from linkcast.frames import Data, Rows

__all__ = [
    "AmbiguousNameError",
    "BundleError",
    "Entity",
    "Evidence",
    "ExplainedPrediction",
    "Explanation",
    "Fact",
    "InputError",
    "LinkcastError",
    "NameLookupError",
    "Neighbour",
    "Prediction",
    "RelationPrediction",
    "Score",
    "UnknownNameError",
    "inspect",
    "load",
    "train",
    "update",
]


def inspect(
    data: "Data",
    *,
    entities: "Rows | None" = None,
    columns: str | None = None,
    symmetric: Sequence[str] = (),
    target: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """What `linkcast inspect --json` prints, for paths or frames."""
    from linkcast.frames import as_files
    from linkcast.inspecting import inspect_graph

    with as_files(facts=data, entities=entities) as paths:
        return inspect_graph(paths["facts"] + paths["entities"], columns, symmetric, target, seed)
