"""Fitting the ranker. Each network leaves out a part of the queries, and is judged there."""

import math
import time
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linkcast.arrays import Bools, Floats, Ints
from linkcast.evidence.ranker import Ranker

_NETWORKS = 3
_WIDTHS = 64, 32
_EPOCHS = 6
_FEWEST_STEPS = 200
_BATCH = 64
_RATE = 5e-3
_DECAY = 0.05
# A network starts from this share of the model's log-probability, which is the first feature.
_TRUST = 0.7
# Beside the loss on each list's order, so that scores also compare across queries.
_POINTWISE = 0.3
# From 0, which is cross-entropy, to 1, at which a fact far down its list counts for nothing.
_TOP_HEAVY = 0.3


class Lessons(NamedTuple):
    """Validation queries, how many held-out facts each has, and their pools."""

    entities: Ints
    relations: Ints
    facts: Ints
    scores: Floats
    features: Floats
    is_candidate: Bools
    is_asker: Bools
    truth: Bools

    def standings(self, ranker: Ranker, rows: Ints) -> Floats:
        parts = np.array_split(rows, len(rows) // _BATCH + 1)
        return np.concatenate([ranker(self.relations[x], self.features[x]) for x in parts])

    def reciprocal_ranks(self, scores: Floats) -> Floats:
        """Summed over each query's held-out facts, which do not count as each other's rivals."""
        queries, places = np.nonzero(self.truth)
        rivals = np.where(self.is_candidate & ~self.truth, scores, -np.inf)[queries]
        ranks = 1 + np.count_nonzero(rivals >= scores[queries, places, None], axis=1)
        return np.bincount(queries, 1 / ranks, len(scores)).astype(np.float64)


class _Network(nn.Module):
    def __init__(self, sample: Tensor, directed: int) -> None:
        super().__init__()
        self.means, self.scales = sample.mean(0), sample.std(0) + 0.05
        self.first, self.second = nn.Linear(len(self.means), _WIDTHS[0]), nn.Linear(*_WIDTHS)
        self.last = nn.Linear(_WIDTHS[1], 1)
        self.own = nn.Parameter(torch.zeros(directed, _WIDTHS[0]))

    def forward(self, relations: Tensor, features: Tensor) -> Tensor:
        hidden = self.first((features - self.means) / self.scales)
        hidden = (hidden + self.own.index_select(0, relations)[:, None]).relu()
        scores: Tensor = self.last(self.second(hidden).relu())[..., 0] + _TRUST * features[..., 0]
        return scores


def fit_ranker(lessons: Lessons, directed: int, deadline: float) -> tuple[Ranker, Floats]:
    """Also gives each query's scores from the one network that did not learn from it."""
    torch.manual_seed(0)
    owners = np.unique(lessons.entities, return_inverse=True)[1]
    left_out = np.random.default_rng(0).permutation(owners.max() + 1)[owners] % _NETWORKS
    sample = torch.from_numpy(lessons.features[:2_000][lessons.is_candidate[:2_000]])
    networks, standings = [], np.empty_like(lessons.scores)
    for part in range(_NETWORKS):
        networks.append(_Network(sample, directed))
        seconds = (deadline - time.monotonic()) / (_NETWORKS - part)
        _train(networks[-1], lessons, np.flatnonzero(left_out != part), seconds)
        rows = np.flatnonzero(left_out == part)
        standings[rows] = lessons.standings(_exported(networks[-1:]), rows)
    return _exported(networks), standings


def _train(network: _Network, lessons: Lessons, rows: Ints, seconds: float) -> None:
    columns = lessons.relations, lessons.features, lessons.is_candidate, lessons.truth
    steps = max(_EPOCHS * len(rows) // _BATCH, _FEWEST_STEPS)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    random, started = np.random.default_rng(0), time.monotonic()
    batches: list[Ints] = []
    for step in range(steps):
        # The clock counts only in its second half, so that a run with time to spare is repeatable.
        progress = max(step / steps, 2 * (time.monotonic() - started) / max(seconds, 1e-9) - 1)
        if progress >= 1:
            break
        batches = batches or np.array_split(random.permutation(rows), math.ceil(len(rows) / _BATCH))
        batch = batches.pop()
        relations, features, is_candidate, truth = (torch.from_numpy(x[batch]) for x in columns)
        optimizer.param_groups[0]["lr"] = _RATE * min(10 * (step + 1) / steps, 1 - progress)
        optimizer.zero_grad()
        _loss(network(relations, features), is_candidate, truth).backward()
        optimizer.step()


def _loss(scores: Tensor, is_candidate: Tensor, truth: Tensor) -> Tensor:
    rivals = scores.masked_fill(truth | ~is_candidate, -1e4).logsumexp(1, keepdim=True)
    pointwise = functional.binary_cross_entropy_with_logits(
        scores, truth.float(), is_candidate.float(), reduction="sum"
    )
    listwise = (1 - (-_TOP_HEAVY * functional.softplus(rivals - scores)).exp()) / _TOP_HEAVY
    return (listwise * truth).sum() + _POINTWISE * pointwise


@torch.no_grad()
def _exported(networks: list[_Network]) -> Ranker:
    """With the scaling of the features folded into the first layer."""
    means, scales = networks[0].means, networks[0].scales
    first = torch.cat([x.first.weight for x in networks]) / scales
    arrays = {
        "straight": _TRUST * torch.eye(len(means))[0],
        "first": first.T,
        "first_bias": torch.cat([x.first.bias for x in networks]) - first @ means,
        "own": torch.cat([x.own for x in networks], dim=1),
        "second": torch.stack([x.second.weight.T for x in networks]),
        "second_bias": torch.stack([x.second.bias[None] for x in networks]),
        "last": torch.stack([x.last.weight.T for x in networks]),
        "last_bias": torch.stack([x.last.bias for x in networks]).mean(0),
    }
    return Ranker(**{name: x.contiguous().numpy() for name, x in arrays.items()})
