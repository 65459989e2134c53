"""What every model shares: the entity table, the tail bias and the penalties' building blocks."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from linkcast_train.settings import Settings

_RIVAL_RELATIONS = 3
_ROWS_AT_ONCE = 2**14


def first_table(settings: Settings, entities: int, rows: range) -> nn.Parameter:
    """These rows of an untrained table. All are drawn, so that shards are parts of one table."""
    table = torch.empty(len(rows), settings.dim + settings.tail_bias)
    for start in range(0, entities, _ROWS_AT_ONCE):
        block = torch.empty(min(_ROWS_AT_ONCE, entities - start), table.shape[1])
        own = block.normal_(std=settings.init_scale)[max(rows.start - start, 0) :]
        place = table[max(start - rows.start, 0) :][: len(own)]
        place.copy_(own[: len(place)])
    table[:, settings.dim :] = 0
    return nn.Parameter(table)


class Model(nn.Module):
    """A subclass gives `relation`, with a row for each directed relation, and `query`."""

    relation: nn.Parameter

    def __init__(self, settings: Settings, entities: int, directed_relations: int) -> None:
        super().__init__()
        self.settings = settings
        self.table = first_table(settings, entities, range(entities))

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        """The query vector of each head vector and directed relation."""
        raise NotImplementedError

    def forward(self, heads: Tensor, relations: Tensor) -> Tensor:
        """The exported encoder: from rows of the table to vectors that score rows of the table."""
        queries = self.query(heads[:, : self.settings.dim], relations)
        return functional.pad(queries, (0, 1), value=1.0) if self.settings.tail_bias else queries

    @property
    def has_fixed_shapes(self) -> bool:
        """Whether, on a GPU, the shapes in a step are the same for all batches of one size."""
        return True

    def cubed_magnitudes(self, vectors: Tensor) -> Tensor:
        """Each row's part of the N3 penalty."""
        return vectors.abs().pow(3).flatten(1).sum(1)

    def dura(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        raise NotImplementedError

    def relation_loss(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Each triple's cross-entropy of its relation given its ends.

        Every rival costs a pass through the encoder, so a few are drawn.
        """
        count = len(self.relation)
        shifts = torch.randint(1, count, (_RIVAL_RELATIONS + 1, len(heads)), device=heads.device)
        shifts[0] = 0
        with self._keeping_statistics():
            asked = ((relations + shifts) % count).flatten()
            queries = self.query(heads.repeat(len(shifts), 1), asked)
        scores = (queries.view(len(shifts), *tails.shape) * tails).sum(2)
        return -scores.log_softmax(0)[0]

    @contextmanager
    def _keeping_statistics(self) -> Iterator[None]:
        """Batch norm's running statistics must describe real queries alone."""
        norms = [(x, x.momentum) for x in self.modules() if isinstance(x, nn.BatchNorm1d)]
        for norm, _ in norms:
            norm.momentum = 0.0
        yield
        for norm, momentum in norms:
            norm.momentum = momentum


class Dropout(nn.Module):
    """Dropout at the nearest 256th, from random bytes. Torch's draws a double for each value."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._dropped = round(256 * rate)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self._dropped:
            return values
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
        mask = draws.ge_(self._dropped).view(values.shape).to(values.dtype)
        return values * mask.mul_(256 / (256 - self._dropped))
