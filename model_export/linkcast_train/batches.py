"""Training queries, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from linkcast.graph.facts import both_directions
from linkcast_train.graph import TrainingGraph
from linkcast_train.settings import Settings


@dataclass(frozen=True)
class Batch:
    """Queries with their weights, which average 1, and one answer drawn for each."""

    heads: Tensor
    relations: Tensor
    weights: Tensor
    drawn_tails: Tensor
    # Every answer, query after query: query i has tails[offsets[i] : offsets[i + 1]].
    tails: Tensor
    offsets: Tensor


class Examples:
    """The training queries, held on the device."""

    def __init__(self, graph: TrainingGraph, settings: Settings, device: torch.device) -> None:
        if not settings.negatives:
            # Against all tails, each distinct query is asked once, with all of its answers.
            known = graph.index(graph.train)
            heads, relations = known.queries()
            counts, tails = known.answers(heads, relations)
        else:
            heads, relations, tails = both_directions(graph.train).T
            counts = np.ones_like(heads)
        self.heads, self.relations, self.tails, self.counts = (
            torch.from_numpy(column).to(device) for column in (heads, relations, tails, counts)
        )
        self._starts = self.counts.cumsum(0) - self.counts
        self._weights = self.counts.float().clamp(max=settings.max_query_weight)
        if settings.loss == "binary":
            self._weights /= self.counts  # That loss already has a term for each answer.
        self._weights /= self._weights.mean()

    def __len__(self) -> int:
        return len(self.heads)

    def steps(self, batch_size: int) -> int:
        # Batch norm needs two rows, so no batch is left with one.
        return min(-(-len(self) // batch_size), len(self) // 2)

    def shuffled(self, batch_size: int) -> Iterator[Batch]:
        order = torch.randperm(len(self), device=self.heads.device)
        for chosen in order.tensor_split(self.steps(batch_size)):
            counts, starts = self.counts[chosen].long(), self._starts[chosen]
            offsets = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
            places = (starts - offsets[:-1]).repeat_interleave(counts)
            places += torch.arange(len(places), device=places.device)
            drawn = starts + torch.randint_like(counts, 2**31) % counts
            yield Batch(
                self.heads[chosen].long(),
                self.relations[chosen].long(),
                self._weights[chosen],
                self.tails[drawn].long(),
                self.tails[places].long(),
                offsets,
            )
