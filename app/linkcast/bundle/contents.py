"""What a bundle holds, in memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import BaseModel

from linkcast.arrays import Bools, Floats
from linkcast.evidence.learned import Learned
from linkcast.evidence.rules import Rules
from linkcast.graph.graph import Graph


class Replay(BaseModel):
    """A few queries, with the trainer's best answers and their scores."""

    entities: list[int]
    directed_relations: list[int]
    answers: list[list[int]]
    scores: list[list[float]]


@dataclass(frozen=True)
class Member:
    """One trained model."""

    settings: dict[str, Any]
    validation: dict[str, float]
    history: list[dict[str, float]]
    encoder: bytes
    table: Floats
    # Safetensors of every parameter but the table, which is stored once.
    parameters: memoryview
    replay: Replay
    # Metrics on the facts that were held out, if the model has since learned them.
    before_refit: dict[str, float] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return str(self.settings.get("model", "unknown"))

    @property
    def vectors(self) -> Floats:
        """The table, less any tail bias."""
        return self.table[:, : self.settings.get("dim")]


@dataclass(frozen=True)
class Bundle:
    name: str
    version: str
    graph: Graph
    members: list[Member]
    rules: Rules = field(default_factory=Rules)
    learned: Learned = field(default_factory=Learned)

    @property
    def id(self) -> dict[str, str]:
        return {"name": self.name, "version": self.version}


def agree(found: Floats, expected: Floats) -> Bools:
    """Whether each row is the same but for rounding, which scales with its largest value."""
    scale = np.abs(expected).max(axis=1, keepdims=True)
    close: Bools = np.all(np.abs(found - expected) <= 1e-3 * scale + 1e-4, axis=1)
    return close
