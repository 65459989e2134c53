"""Measuring a model in training on its validation facts, and keeping the weights that do best."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from linkcast.arrays import Floats, Ints
from linkcast.ranking import filtered_ranks, summarise
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import Model
from linkcast_train.sharding import Shard

_MOST_FACTS = 3_000
_FEWEST_FACTS = 500
_MOST_SCORES = 3 * 10**8
_STANDARD_ERRORS = 1.5


@torch.no_grad()
def score_all(model: Model, entities: Ints, relations: Ints, shard: Shard | None = None) -> Floats:
    """Every entity's float32 score for each query."""
    shard = shard or Shard(len(model.table))
    heads, asked = (
        torch.tensor(x, device=model.table.device).long() for x in (entities, relations)
    )
    scores = shard.all_columns(model(shard.vectors(model.table, heads), asked) @ model.table.T)
    if scores.is_cuda:  # Pinned memory is reused, and takes the copy several times faster.
        scores = torch.empty_like(scores, device="cpu", pin_memory=True).copy_(scores)
    return scores.numpy()


class Validation:
    """A fixed sample of the validation facts, filtered by training and validation facts alone."""

    def __init__(self, graph: TrainingGraph) -> None:
        most = np.clip(_MOST_SCORES // (2 * len(graph.entities)), _FEWEST_FACTS, _MOST_FACTS)
        valid = graph.valid
        if graph.target is not None:
            valid = valid[valid[:, 1] == graph.target]
        self.facts = np.random.default_rng(0).permutation(valid)[:most]
        self._known = graph.index(np.concatenate([graph.train, graph.valid]))

    def ranks(self, model: Model) -> Floats:
        if not len(self.facts):
            return np.empty(0)
        model.eval()
        score = partial(score_all, model, shard=Shard.of(self._known.entities))
        return filtered_ranks(score, self.facts, self._known)


@dataclass
class Best:
    """The latest weights that validation cannot tell from its best, with their metrics.

    On a small graph the highest figure is mostly luck, and later weights have had a lower rate.
    """

    weights: dict[str, Tensor] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    peak: list[float] = field(default_factory=list)

    def consider(self, model: Model, ranks: Floats) -> bool:
        """Return whether these ranks are the best so far."""
        gains = 1 / ranks - (self.peak or 0)
        if gains.mean() >= -_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
            self.weights.clear()  # Before the copy, so that there are never two.
            self.weights = {name: x.clone() for name, x in model.state_dict().items()}
            self.metrics = summarise(ranks)
        improved = bool(gains.mean() > 0)
        if improved:
            self.peak = (1 / ranks).tolist()
        return improved
