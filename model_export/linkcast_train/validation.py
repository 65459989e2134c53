"""Measuring a model in training on its validation facts."""

import numpy as np
import torch

from linkcast.arrays import Floats, Ints
from linkcast.ranking import filtered_ranks, summarise
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import Model

_MOST_FACTS = 3_000
_FEWEST_FACTS = 500
_MOST_SCORES = 3 * 10**8


@torch.no_grad()
def score_all(model: Model, entities: Ints, relations: Ints) -> Floats:
    """Every entity's float32 score for each query."""
    heads, asked = (
        torch.tensor(x, device=model.table.device).long() for x in (entities, relations)
    )
    scores: Floats = (model(model.table[heads], asked) @ model.table.T).cpu().numpy()
    return scores


class Validation:
    """A fixed sample of the validation facts, filtered by training and validation facts alone."""

    def __init__(self, graph: TrainingGraph) -> None:
        most = np.clip(_MOST_SCORES // (2 * len(graph.entities)), _FEWEST_FACTS, _MOST_FACTS)
        self.facts = np.random.default_rng(0).permutation(graph.valid)[:most]
        self._known = graph.index(np.concatenate([graph.train, graph.valid]))

    def metrics(self, model: Model) -> dict[str, float]:
        """Empty where the graph has no validation facts."""
        if not len(self.facts):
            return {}
        model.eval()
        ranks = filtered_ranks(
            lambda *query: score_all(model, *query), self.facts, self._known, len(model.table)
        )
        return summarise(ranks)
