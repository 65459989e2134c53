"""The gradient of one batch: its queries against their tails, plus the penalties."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from linkcast_train.batches import Batch, Examples
from linkcast_train.losses import LOSSES, Labels, Softmax
from linkcast_train.models import Model

SCORES_PER_CHUNK = 2**24
MIN_CHUNK = 256
_LOSS_ROWS = 16


class Objective(Protocol):
    def backward(self, batch: Batch) -> Tensor:
        """Set every parameter's gradient, and estimate the batch's loss without penalties."""


class AllTails:
    """Scores each query against the whole table, a chunk of queries at a time."""

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        settings, table = model.settings, model.table.detach()
        self._model = model
        self._loss = LOSSES[settings.loss](settings.label_smoothing)
        rows = min(settings.batch_size + 1, max(MIN_CHUNK, SCORES_PER_CHUNK // len(table)))
        # Reused, because fresh memory of this size costs a page fault for every 4 kB.
        self._scores = table.new_empty(rows, len(table), dtype=dtype)
        self._table = table if dtype == table.dtype else torch.empty_like(table, dtype=dtype)
        self._gradient = torch.empty_like(table)
        self._product = torch.empty_like(self._table)

    def backward(self, batch: Batch) -> Tensor:
        model = self._model
        model.zero_grad()
        queries, penalty = _encode(model, batch, self._table.dtype)
        with torch.no_grad():
            if self._table.dtype != model.table.dtype:
                self._table.copy_(model.table)
            query_gradient, loss = self._score(queries.to(self._table.dtype), batch)
        model.table.grad = self._gradient
        ((queries * query_gradient).sum() + penalty).backward()
        return loss

    def _score(self, queries: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Fill the table's gradient; return that of the queries, and the loss."""
        weights = (batch.weights / len(queries))[:, None]
        weighted = (queries * weights).to(queries.dtype)
        query_gradient = torch.empty_like(queries)
        for start in range(0, len(queries), len(self._scores)):
            rows = slice(start, min(start + len(self._scores), len(queries)))
            scores = torch.mm(queries[rows], self._table.T, out=self._scores[: rows.stop - start])
            if not start:
                sample = slice(0, min(_LOSS_ROWS, rows.stop))
                loss = self._loss.values(scores[sample].float(), _labels(batch, sample)).mean()
            self._loss.to_gradient(scores, _labels(batch, rows))
            torch.mm(scores, self._table, out=query_gradient[rows])
            torch.mm(scores.T, weighted[rows], out=self._product)
            (self._gradient.add_ if start else self._gradient.copy_)(self._product)
        return query_gradient * weights, loss


class SampledTails:
    """Softmax over the batch's own tails and a uniform sample, touching only those rows."""

    def __init__(self, model: Model, examples: Examples, dtype: torch.dtype) -> None:
        self._model, self._dtype, self._loss = model, dtype, Softmax(0.0)
        self._share = examples.tails.bincount(minlength=len(model.table)) / len(examples.tails)

    def backward(self, batch: Batch) -> Tensor:
        model, negatives = self._model, self._model.settings.negatives
        model.zero_grad()
        queries, penalty = _encode(model, batch, self._dtype)
        sampled = torch.randint(len(model.table), (negatives,), device=queries.device)
        candidates = torch.cat([batch.tails, sampled])
        # Less the log of how often a tail is expected here, the sum estimates the full softmax's.
        expected = len(queries) * self._share[candidates] + negatives / len(model.table)
        scores = functional.linear(
            queries.to(self._dtype),
            model.rows(candidates).to(self._dtype),
            -expected.log().to(self._dtype),
        )
        labels, gradient = _own_columns(len(queries), queries.device), scores.detach()
        sample = gradient[:_LOSS_ROWS].float()
        loss = self._loss.values(sample, _own_columns(len(sample), queries.device)).mean()
        self._loss.to_gradient(gradient, labels)
        torch.autograd.backward([scores, penalty], [gradient.div_(len(queries)), None])
        return loss


def _own_columns(count: int, device: torch.device) -> Labels:
    own = torch.arange(count, device=device)
    return Labels(own, own, torch.ones_like(own))


def _labels(batch: Batch, rows: slice) -> Labels:
    offsets = batch.offsets[rows.start : rows.stop + 1]
    counts = offsets.diff()
    return Labels(torch.repeat_interleave(counts), batch.tails[offsets[0] : offsets[-1]], counts)


def _encode(model: Model, batch: Batch, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The batch's query vectors, and the weighted mean of its penalties."""
    settings, relations = model.settings, batch.relations
    with torch.autocast(relations.device.type, dtype, enabled=dtype != torch.float32):
        heads = model.rows(batch.heads)
        queries = model(heads, relations)
        penalty = torch.zeros_like(batch.weights, requires_grad=True).clone()
        if settings.n3 or settings.dura or settings.relation_prediction:
            heads, tails = (x[:, : settings.dim] for x in (heads, model.rows(batch.drawn_tails)))
            if settings.n3:
                cubed = model.cubed_magnitudes
                of_relations = cubed(model.relation).index_select(0, relations)
                penalty += settings.n3 * (cubed(heads) + of_relations + cubed(tails))
            if settings.dura:
                penalty += settings.dura * model.dura(heads, relations, tails)
            if weight := settings.relation_prediction:
                penalty += weight * model.relation_loss(heads, relations, tails)
    return queries, (penalty * batch.weights).mean()
