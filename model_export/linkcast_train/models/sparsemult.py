"""SparseMult (Xie and Liu, CCKS 2021), and its two ends: DistMult and RESCAL."""

import torch
from torch import nn

from linkcast_train.models.bilinear import Bilinear
from linkcast_train.settings import Settings


class SparseMult(Bilinear):
    def __init__(self, settings: Settings, entities: int, directed_relations: int) -> None:
        size, mixing = self.form(settings)
        super().__init__(settings, entities, directed_relations, mixing=mixing)
        blocks = torch.randn(directed_relations, size, size, settings.dim // size)
        self.relation = nn.Parameter(blocks * settings.init_scale)

    @staticmethod
    def form(settings: Settings) -> tuple[int, bool]:
        """The block size, and whether there is a W."""
        return settings.block_size, settings.mixing


class DistMult(SparseMult):
    @staticmethod
    def form(settings: Settings) -> tuple[int, bool]:
        return 1, False


class RESCAL(SparseMult):
    @staticmethod
    def form(settings: Settings) -> tuple[int, bool]:
        return settings.dim, False
