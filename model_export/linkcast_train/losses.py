"""Losses against every tail. Each turns scores into their own gradient, in place.

That takes a few passes over the largest array of a step, where autograd takes a dozen.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Labels:
    """The row and column of each true answer, and how many answers each row has."""

    rows: Tensor
    columns: Tensor
    counts: Tensor


class Loss(Protocol):
    def values(self, scores: Tensor, labels: Labels) -> Tensor:
        """Each row's loss."""

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        """Overwrite the scores with the gradient of their row's loss."""


@dataclass(frozen=True)
class Softmax:
    """Cross-entropy against equal shares for the row's answers."""

    smoothing: float

    def values(self, scores: Tensor, labels: Labels) -> Tensor:
        return scores.logsumexp(1) - _dot_targets(
            scores, labels, self._shares(labels), self.smoothing
        )

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        torch.softmax(scores, 1, out=scores)
        _subtract_targets(scores, labels, self._shares(labels), self.smoothing)

    def _shares(self, labels: Labels) -> Tensor:
        return (1 - self.smoothing) / labels.counts[labels.rows]


@dataclass(frozen=True)
class Binary:
    """Binary cross-entropy, summed over the tails."""

    smoothing: float

    def values(self, scores: Tensor, labels: Labels) -> Tensor:
        softplus = functional.softplus(scores).sum(1)
        return softplus - _dot_targets(scores, labels, 1 - self.smoothing, self.smoothing)

    def to_gradient(self, scores: Tensor, labels: Labels) -> None:
        _subtract_targets(scores.sigmoid_(), labels, 1 - self.smoothing, self.smoothing)


LOSSES: dict[str, type[Softmax] | type[Binary]] = {"softmax": Softmax, "binary": Binary}


def _dot_targets(scores: Tensor, labels: Labels, share: Tensor | float, spread: float) -> Tensor:
    """The targets are `share` at each answer, plus `spread` divided among all the tails."""
    at_answers = scores[labels.rows, labels.columns] * share
    return (spread * scores.mean(1)).index_add(0, labels.rows, at_answers)


def _subtract_targets(scores: Tensor, labels: Labels, share: Tensor | float, spread: float) -> None:
    answers = labels.rows, labels.columns
    scores[answers] = (scores[answers].float() - share).to(scores.dtype)
    if spread:
        scores.sub_(spread / scores.shape[1])
