"""Models that score hᵀ R W t, with R block diagonal and W optional.

With n blocks of size k, block b acts on coordinates b, b + n, ..., b + (k - 1)n. That reorders
the papers' coordinates, which changes no score, and lets one vector operation cover all blocks.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linkcast_train.models.base import Dropout, Model
from linkcast_train.settings import Settings

# From this many numbers in a relation's blocks, a copy for each query costs more than a loop.
LARGE_RELATION = {"cpu": 16_384, "cuda": 131_072}


class Bilinear(Model):
    """A subclass gives `relation`, and `blocks` if those parameters are not the blocks."""

    def __init__(
        self, settings: Settings, entities: int, directed_relations: int, *, mixing: bool = False
    ) -> None:
        super().__init__(settings, entities, directed_relations)
        norm = nn.BatchNorm1d if settings.batch_norm else nn.Identity
        self.before = nn.Sequential(norm(settings.dim), Dropout(settings.input_dropout))
        self.after = nn.Sequential(norm(settings.dim), Dropout(settings.hidden_dropout))
        # W is stored less the identity, so that weight decay pulls it towards no mixing.
        self.mixing = nn.Parameter(torch.zeros(settings.dim, settings.dim)) if mixing else None

    def blocks(self) -> Tensor:
        """Indexed by directed relation, row, column and block."""
        return self.relation

    @property
    def has_fixed_shapes(self) -> bool:
        return self.relation.shape[1:].numel() < LARGE_RELATION[self.relation.device.type]

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        return self.after(self._mix(self._times(self.before(heads), relations)))

    def dura(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        forward = self._mix(self._times(heads, relations))
        backward = self._times(self._mix(tails, transpose=True), relations, transpose=True)
        return torch.cat([heads, tails, forward, backward], dim=1).square().sum(1)

    def relation_loss(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        if self.settings.batch_norm:
            return super().relation_loss(heads, relations, tails)
        # The score is linear in R, so one product scores every relation.
        blocks = self.blocks()
        size, count = blocks.shape[2:]
        tails = self._mix(tails, transpose=True)
        pairs = heads.reshape(-1, size, 1, count) * tails.reshape(-1, 1, size, count)
        scores = pairs.flatten(1) @ blocks.flatten(1).T
        return functional.cross_entropy(scores, relations, reduction="none")

    def _mix(self, vectors: Tensor, *, transpose: bool = False) -> Tensor:
        if self.mixing is None:
            return vectors
        return vectors + vectors @ (self.mixing.T if transpose else self.mixing)

    def _times(self, vectors: Tensor, relations: Tensor, *, transpose: bool = False) -> Tensor:
        """Each vector times its relation's R."""
        blocks = self.blocks().transpose(1, 2) if transpose else self.blocks()
        size, count = blocks.shape[2:]
        vectors = vectors.reshape(-1, size, count)
        if self.has_fixed_shapes or torch.compiler.is_exporting():
            return (vectors[:, :, None] * blocks.index_select(0, relations)).sum(1).flatten(1)
        order = relations.argsort(stable=True)
        sizes = relations.bincount(minlength=len(blocks)).tolist()
        groups = vectors.index_select(0, order).split(sizes)
        products = [
            torch.einsum("qib,ijb->qjb", group, block)
            for group, block in zip(groups, blocks.unbind(), strict=True)
            if len(group)
        ]
        return torch.cat(products).flatten(1).index_select(0, order.argsort())
