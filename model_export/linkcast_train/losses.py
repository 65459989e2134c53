"""Losses against every tail. Each turns scores into their own gradient, in place.

That takes a few passes over the largest array of a step, where autograd takes a dozen. With a
`shard`, the scores are those of its entities alone.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from linkcast_train.sharding import Shard


@dataclass(frozen=True)
class Labels:
    """The row and column of each true answer, which may repeat, and each row's number of them."""

    rows: Tensor
    columns: Tensor
    counts: Tensor


class Loss(Protocol):
    def estimate(self, scores: Tensor, drawn: Tensor, counts: Tensor) -> Tensor:
        """Each row's loss, without bias, from one answer drawn among its `counts`."""

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        """Overwrite the scores with the gradient of their row's loss."""


@dataclass(frozen=True)
class Softmax:
    """Cross-entropy against equal shares for the row's answers."""

    smoothing: float
    shard: Shard | None = None

    def estimate(self, scores: Tensor, drawn: Tensor, counts: Tensor) -> Tensor:
        return scores.logsumexp(1) - _dot_targets(scores, drawn, 1 - self.smoothing, self.smoothing)

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        if self.shard and self.shard.ranks > 1:
            peaks = self.shard.each(scores.amax(1, keepdim=True)).amax(0)
            sums = scores.sub_(peaks).exp_().sum(1, keepdim=True, dtype=torch.float32)
            scores.div_(self.shard.summed(sums))
        elif scores.is_contiguous():
            torch.softmax(scores, 1, out=scores)
        else:
            scores.copy_(scores.softmax(1))
        shares = (1 - self.smoothing) / labels.counts[labels.rows]
        _subtract_targets(scores, labels, shares, self.smoothing, self.shard)


@dataclass(frozen=True)
class Binary:
    """Binary cross-entropy, summed over the tails."""

    smoothing: float
    shard: Shard | None = None

    def estimate(self, scores: Tensor, drawn: Tensor, counts: Tensor) -> Tensor:
        softplus = functional.softplus(scores).sum(1)
        return softplus - _dot_targets(scores, drawn, (1 - self.smoothing) * counts, self.smoothing)

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        _subtract_targets(scores.sigmoid_(), labels, 1 - self.smoothing, self.smoothing, self.shard)


LOSSES: dict[str, type[Softmax] | type[Binary]] = {"softmax": Softmax, "binary": Binary}


def _dot_targets(scores: Tensor, drawn: Tensor, share: Tensor | float, spread: float) -> Tensor:
    """The targets are `share` at the drawn answer, plus `spread` divided among all the tails."""
    return scores.gather(1, drawn[:, None])[:, 0] * share + spread * scores.mean(1)


def _subtract_targets(
    scores: Tensor, labels: Labels, share: Tensor | float, spread: float, shard: Shard | None
) -> None:
    answers = labels.rows, labels.columns
    scores[answers] = (scores[answers].float() - share).to(scores.dtype)
    if spread:
        scores.sub_(spread / (shard.entities if shard else scores.shape[1]))
