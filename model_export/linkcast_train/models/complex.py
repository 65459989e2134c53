"""ComplEx (Trouillon et al., 2016). A vector holds its real parts, then its imaginary parts."""

import torch
from torch import Tensor, nn

from linkcast_train.models.bilinear import Bilinear
from linkcast_train.settings import Settings


class ComplEx(Bilinear):
    def __init__(self, settings: Settings, entities: int, directed_relations: int) -> None:
        super().__init__(settings, entities, directed_relations)
        relation = torch.randn(directed_relations, settings.dim)
        self.relation = nn.Parameter(relation * settings.init_scale)

    def blocks(self) -> Tensor:
        real, imaginary = self.relation.chunk(2, dim=1)
        return torch.stack([real, imaginary, -imaginary, real], dim=1).unflatten(1, (2, 2))

    def cubed_magnitudes(self, vectors: Tensor) -> Tensor:
        squares = vectors.square().unflatten(1, (2, -1)).sum(1)
        # The floor keeps the root's gradient finite at zero.
        return (squares * squares.clamp(min=1e-20).sqrt()).sum(1)
