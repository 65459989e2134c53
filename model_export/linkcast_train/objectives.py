"""The gradient of one batch: its queries against their tails, plus the penalties."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from linkcast.arrays import Ints
from linkcast_train.batches import Batch, Examples
from linkcast_train.losses import LOSSES, Labels, Softmax
from linkcast_train.models import Model
from linkcast_train.sharding import Shard

_SCORES_PER_CHUNK = {"cpu": 2**24, "cuda": 2**27}
_MIN_CHUNK = 256
# A GPU's matrix units are several times slower on sizes that are not multiples of this.
_ALIGNMENT = {"cpu": 1, "cuda": 8}
_LOSS_ROWS = 16


class Objective(Protocol):
    def backward(self, batch: Batch) -> Tensor:
        """Set every parameter's gradient, and estimate the batch's loss without penalties."""


def chunk_rows(entities: int, batch_size: int, device: torch.device) -> int:
    """How many queries are scored against the whole table at once."""
    return min(batch_size + 1, max(_MIN_CHUNK, _SCORES_PER_CHUNK[device.type] // entities))


def self_margins(model: Model, facts: Ints) -> Tensor | None:
    """For relations with no self-loop. The model must then keep a query's own entity well down.

    Inner products favour it where answers resemble their query, and it is only one rival of many.
    """
    if not model.settings.self_margin:
        return None
    margins = model.table.new_full((len(model.relation) // 2, 2), model.settings.self_margin)
    margins[torch.from_numpy(facts[facts[:, 0] == facts[:, 2], 1]).long()] = 0
    return margins.flatten()


class AllTails:
    """Scores each query against the whole table, a chunk of queries at a time.

    No shape here depends on a batch's values, so that a GPU can record the step.
    """

    def __init__(
        self,
        model: Model,
        dtype: torch.dtype,
        shard: Shard | None = None,
        margins: Tensor | None = None,
    ) -> None:
        """`margins` are added to the score of a query's own entity, by directed relation."""
        settings, table = model.settings, model.table.detach()
        self._margins = None if margins is None else margins.to(dtype)
        self._model, self._shard = model, shard or Shard(len(table))
        self._loss = LOSSES[settings.loss](settings.label_smoothing, self._shard)
        padded = [size + -size % _ALIGNMENT[table.device.type] for size in table.shape]
        rows = chunk_rows(self._shard.entities, settings.batch_size, table.device)
        # Reused, because fresh memory of this size costs a page fault for every 4 kB.
        self._scores = table.new_empty(rows, padded[0], dtype=dtype)
        self._is_copy = dtype != table.dtype or padded != list(table.shape)
        self._table = table.new_zeros(padded, dtype=dtype) if self._is_copy else table
        self._gradient = torch.empty_like(table)
        self._product = torch.empty_like(self._table)

    def backward(self, batch: Batch) -> Tensor:
        model, table = self._model, self._model.table.detach()
        model.zero_grad()
        named = _named_entities(model, batch)
        vectors = self._shard.vectors(table, named).requires_grad_()
        queries, penalty = _encode(model, batch, vectors, self._table.dtype)
        with torch.no_grad():
            if self._is_copy:
                self._table[: len(table), : table.shape[1]].copy_(table)
            query_gradient, loss = self._score(queries.to(self._table.dtype), batch)
        ((queries * query_gradient).sum() + penalty).backward()
        assert vectors.grad is not None
        places, rows = self._shard.owned(named)
        model.table.grad = self._gradient.index_add_(0, rows, vectors.grad[places])
        return loss

    def _score(self, queries: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Fill the table's gradient; return that of the queries, and the loss."""
        entities, width = self._gradient.shape
        queries = functional.pad(queries, (0, self._table.shape[1] - width))
        weights = (batch.weights / len(queries))[:, None]
        weighted = (queries * weights).to(queries.dtype)
        query_gradient = torch.empty_like(queries)
        for start in range(0, len(queries), len(self._scores)):
            rows = slice(start, min(start + len(self._scores), len(queries)))
            scores = torch.mm(queries[rows], self._table.T, out=self._scores[: rows.stop - start])
            if self._margins is not None:
                held, columns = self._shard.owned(batch.heads[rows])
                askers = torch.arange(len(scores), device=scores.device)[held]
                scores[askers, columns] += self._margins[batch.relations[rows][held]]
            labels = _labels(batch, rows, self._shard)
            if not start:
                sample = slice(min(_LOSS_ROWS, rows.stop))
                drawn, counts = batch.drawn_tails[sample], labels.counts[sample]
                whole = self._shard.all_columns(scores[sample, :entities].float())
                loss = self._loss.estimate(whole, drawn, counts).mean()
            self._loss.to_gradient(scores[:, :entities], labels)
            torch.mm(scores, self._table, out=query_gradient[rows])
            torch.mm(scores.T, weighted[rows], out=self._product)
            keep = self._gradient.add_ if start else self._gradient.copy_
            keep(self._product[:entities, :width])
        return self._shard.summed(query_gradient[:, :width] * weights), loss


class SampledTails:
    """Softmax over the batch's own tails and a uniform sample, touching only those rows."""

    def __init__(
        self, model: Model, examples: Examples, dtype: torch.dtype, shard: Shard | None = None
    ) -> None:
        self._model, self._dtype, self._shard = model, dtype, shard or Shard(len(model.table))
        self._share = examples.tails.bincount(minlength=self._shard.entities) / len(examples.tails)
        self._loss = Softmax(0.0)

    def backward(self, batch: Batch) -> Tensor:
        model, negatives = self._model, self._model.settings.negatives
        model.zero_grad()
        vectors = self._rows(_named_entities(model, batch))
        queries, penalty = _encode(model, batch, vectors, self._dtype)
        sampled = torch.randint(len(self._share), (negatives,), device=queries.device)
        candidates = torch.cat([batch.tails, sampled])
        # Less the log of how often a tail is expected here, the sum estimates the full softmax's.
        expected = len(queries) * self._share[candidates] + negatives / len(self._share)
        scores = functional.linear(
            queries.to(self._dtype),
            self._rows(candidates).to(self._dtype),
            -expected.log().to(self._dtype),
        )
        own, gradient = torch.arange(len(queries), device=queries.device), scores.detach()
        counts, sample = torch.ones_like(own), slice(_LOSS_ROWS)
        loss = self._loss.estimate(gradient[sample].float(), own[sample], counts[sample]).mean()
        self._loss.to_gradient(gradient, Labels(own, own, counts))
        torch.autograd.backward([scores, penalty], [gradient.div_(len(queries)), None])
        return loss

    def _rows(self, entities: Tensor) -> Tensor:
        return self._shard.vectors(self._model.table, entities)


def _labels(batch: Batch, rows: slice, shard: Shard) -> Labels:
    """The answers of these rows, repeated until they are as many as the batch has room for."""
    offsets = batch.offsets[rows.start : rows.stop + 1]
    places = torch.arange(len(batch.tails), device=offsets.device)
    places = offsets[0] + places % (offsets[-1] - offsets[0])
    owners = torch.searchsorted(offsets[1:], places, right=True)
    held, columns = shard.owned(batch.tails[places])
    return Labels(owners[held], columns, offsets.diff())


def _is_penalised(model: Model) -> bool:
    return bool(model.settings.n3 or model.settings.dura or model.settings.relation_prediction)


def _named_entities(model: Model, batch: Batch) -> Tensor:
    """The heads, then the drawn tails if a penalty needs them."""
    return torch.cat([batch.heads, batch.drawn_tails]) if _is_penalised(model) else batch.heads


def _encode(
    model: Model, batch: Batch, vectors: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The batch's query vectors, and the weighted mean of its penalties."""
    settings, relations = model.settings, batch.relations
    with torch.autocast(relations.device.type, dtype, enabled=dtype != torch.float32):
        ends = vectors.split(len(relations))
        queries = model(ends[0], relations)
        penalty = torch.zeros_like(batch.weights, requires_grad=True).clone()
        if _is_penalised(model):
            heads, tails = (x[:, : settings.dim] for x in ends)
            if settings.n3:
                cubed = model.cubed_magnitudes
                of_relations = cubed(model.relation).index_select(0, relations)
                penalty += settings.n3 * (cubed(heads) + of_relations + cubed(tails))
            if settings.dura:
                penalty += settings.dura * model.dura(heads, relations, tails)
            if weight := settings.relation_prediction:
                penalty += weight * model.relation_loss(heads, relations, tails)
    return queries, (penalty * batch.weights).mean()
