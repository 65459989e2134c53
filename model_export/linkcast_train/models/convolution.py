"""Models that convolve the head, laid out as an image, with kernels cut from the relation."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from linkcast_train.models.base import Dropout, Model
from linkcast_train.settings import Settings

TAPS = 9


def image_shape(dim: int) -> tuple[int, int]:
    """The squarest layout: 10 by 20 for 200."""
    height = max(rows for rows in range(1, math.isqrt(dim) + 1) if dim % rows == 0)
    return height, dim // height


class Convolutional(Model):
    """A subclass gives `feature_maps`. Gathering patches for one batched product, in place of a
    grouped convolution, is faster and exports with a dynamic batch."""

    patch_index: Tensor

    def __init__(
        self, settings: Settings, entities: int, directed_relations: int, *, branches: int = 1
    ) -> None:
        super().__init__(settings, entities, directed_relations)
        dim, kernels = settings.dim, settings.kernels
        relation = torch.randn(directed_relations, kernels, TAPS)
        self.relation = nn.Parameter(relation * settings.init_scale)
        self.before = nn.Sequential(nn.BatchNorm1d(dim), Dropout(settings.input_dropout))
        self.feature_dropout = Dropout(settings.feature_dropout)
        self.projection = nn.Linear(kernels * dim, dim, bias=False)
        self.after = nn.Sequential(Dropout(settings.hidden_dropout), nn.BatchNorm1d(dim), nn.ReLU())
        self.register_buffer("patch_index", _patch_index(dim, branches), persistent=False)

    def feature_maps(self, patches: Tensor, relations: Tensor) -> Tensor:
        """From (query, tap, pixel) to (query, channel, pixel). The last tap is always 1."""
        raise NotImplementedError

    def patches(self, heads: Tensor) -> Tensor:
        pixels = functional.pad(functional.pad(self.before(heads), (0, 1)), (0, 1), value=1.0)
        if torch.is_autocast_enabled(heads.device.type):
            pixels = pixels.to(torch.get_autocast_dtype(heads.device.type))
        patches = pixels.gather(1, self.patch_index.expand(pixels.shape[0], -1))
        return patches.unflatten(1, (-1, self.settings.dim))

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        maps = self.feature_maps(self.patches(heads), relations)
        return self.after(self.projection(maps.flatten(1)).to(heads.dtype))


def _patch_index(dim: int, branches: int) -> Tensor:
    """The pixel under each tap at each place. Pixel `dim` is the padding, and `dim + 1` is 1."""
    height, width = image_shape(dim)
    image = functional.pad(torch.arange(dim).view(height, width), (branches,) * 4, value=dim)
    taps = [
        image[branches + down * dilation :, branches + right * dilation :][:height, :width]
        for dilation in range(1, branches + 1)
        for down in (-1, 0, 1)
        for right in (-1, 0, 1)
    ]
    return torch.stack([*taps, torch.full((height, width), dim + 1)]).flatten()
