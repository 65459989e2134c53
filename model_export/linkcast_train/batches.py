"""Training queries, in batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from linkcast.arrays import Ints
from linkcast.graph.facts import both_directions
from linkcast_train.graph import TrainingGraph
from linkcast_train.settings import Settings

# Batches are made many at a time, since making one has a GPU wait for the host.
_BATCHES_AT_ONCE = 128


class Batch(NamedTuple):
    """Queries with their weights, which average 1, and one answer drawn for each."""

    heads: Tensor
    relations: Tensor
    weights: Tensor
    drawn_tails: Tensor
    # Every answer, query after query: query i has tails[offsets[i] : offsets[i + 1]].
    offsets: Tensor
    tails: Tensor


class Examples:
    """The training queries, held on the device."""

    def __init__(self, graph: TrainingGraph, settings: Settings, device: torch.device) -> None:
        if not settings.negatives:
            known = graph.index(graph.train)
            heads, relations = known.queries()
            answers, tails = known.answers(heads, relations)
            query, counts = _pieces(answers, settings.answers_per_row or len(tails))
            heads, relations, answers = heads[query], relations[query], answers[query]
            weights = np.minimum(answers, settings.max_query_weight) / answers
            if settings.loss == "softmax":  # The binary loss already has a term for each answer.
                weights *= counts
        else:
            heads, relations, tails = both_directions(graph.train).T
            counts, weights = np.ones_like(heads), np.ones(len(heads), dtype=np.float32)
        self.heads, self.relations, self.tails, self.counts = (
            torch.from_numpy(column).to(device) for column in (heads, relations, tails, counts)
        )
        self._starts = self.counts.cumsum(0) - self.counts
        self._weights = torch.from_numpy(weights / weights.mean()).to(device, torch.float32)

    def __len__(self) -> int:
        return len(self.heads)

    def steps(self, batch_size: int) -> int:
        # Batch norm needs two rows, so no batch is left with one.
        return min(-(-len(self) // batch_size), len(self) // 2)

    def shuffled(self, batch_size: int) -> Iterator[Batch]:
        order = torch.randperm(len(self), device=self.heads.device)
        steps = self.steps(batch_size)
        edges = np.arange(steps + 1) * len(self) // steps
        for first in range(0, steps, _BATCHES_AT_ONCE):
            rows = edges[first : first + _BATCHES_AT_ONCE + 1]
            yield from _split(self._gather(order[rows[0] : rows[-1]]), (rows - rows[0]).tolist())

    def _gather(self, chosen: Tensor) -> Batch:
        counts, starts = self.counts[chosen].long(), self._starts[chosen]
        offsets = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
        places = (starts - offsets[:-1]).repeat_interleave(counts)
        places += torch.arange(len(places), device=places.device)
        drawn = starts + torch.randint_like(counts, 2**31) % counts
        return Batch(
            self.heads[chosen].long(),
            self.relations[chosen].long(),
            self._weights[chosen],
            self.tails[drawn].long(),
            offsets,
            self.tails[places].long(),
        )


def _pieces(answers: Ints, most: int) -> tuple[Ints, Ints]:
    """Cut each query's answers into rows of `most` or fewer: each row's query, and its length."""
    rows = -(-answers // most)
    query = np.repeat(np.arange(len(answers)), rows)
    place = np.arange(len(query)) - (np.cumsum(rows) - rows)[query]
    return query, (answers[query] + place) // rows[query]


def _split(whole: Batch, rows: list[int]) -> Iterator[Batch]:
    answers = whole.offsets[rows].tolist()
    for start, stop, first, last in zip(rows, rows[1:], answers, answers[1:], strict=False):
        yield Batch(
            whole.heads[start:stop],
            whole.relations[start:stop],
            whole.weights[start:stop],
            whole.drawn_tails[start:stop],
            whole.offsets[start : stop + 1] - first,
            whole.tails[first:last],
        )
