"""MDCE (Du et al., Sci Sin Inform 52, 2022): one relation's kernels at several dilations.

Convolution, batch norm, fusion and batch norm are all linear in the head's patches, so they are
multiplied into one kernel for each relation, and only the fused maps are ever built. The batch
statistics that this needs follow exactly from the second moments of the patches.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linkcast_train.models.convolution import TAPS, Convolutional
from linkcast_train.settings import Settings


class MDCE(Convolutional):
    def __init__(self, settings: Settings, entities: int, directed_relations: int) -> None:
        super().__init__(settings, entities, directed_relations, branches=settings.branches)
        self.convolution_norm = nn.BatchNorm1d(settings.branches * settings.kernels)
        self.fusion = nn.Linear(settings.branches * settings.kernels, settings.kernels, bias=False)
        self.fusion_norm = nn.BatchNorm1d(settings.kernels)

    def feature_maps(self, patches: Tensor, relations: Tensor) -> Tensor:
        if not self.training:
            return self._fused_kernels(self.relation, None).index_select(0, relations) @ patches
        moments = (patches @ patches.detach().mT).to(self.relation.dtype)
        present, slots = relations, None
        if not relations.is_cuda:  # On a GPU, finding the distinct ones costs more than it saves.
            present, slots = relations.unique(return_inverse=True)
            sums = moments.new_zeros(len(present), *moments.shape[1:])
            moments = sums.index_add(0, slots, moments)
        moments = moments / (len(patches) * self.settings.dim)
        # The same values, with the gradient of both factors for the cost of one.
        moments = moments + moments.mT - moments.detach()
        with torch.autocast(patches.device.type, enabled=False):
            kernels = self._fused_kernels(self.relation.index_select(0, present), moments)
        if slots is not None:
            kernels = kernels.index_select(0, slots)
        # Whole maps are dropped, which is to drop their kernels.
        return (kernels * self.feature_dropout(torch.ones_like(kernels[:, :, :1]))) @ patches

    def _fused_kernels(self, kernels: Tensor, moments: Tensor | None) -> Tensor:
        """Indexed by relation, fused channel and tap; the last tap carries the constant."""
        branches = self.settings.branches
        statistics = None
        if moments is not None:
            taps = [slice(TAPS * branch, TAPS * (branch + 1)) for branch in range(branches)]
            parts = [_statistics(kernels, moments[:, x, x], moments[:, -1, x]) for x in taps]
            statistics = torch.cat(parts, dim=1)
        scale, shift = _affine(self.convolution_norm, statistics)
        weights = (self.fusion.weight * scale).chunk(branches, dim=1)
        constant = (self.fusion.weight @ shift)[:, None].expand(kernels.shape[0], -1, 1)
        fused = torch.cat([*(weight @ kernels for weight in weights), constant], dim=2)

        if moments is not None:
            statistics = _statistics(fused, moments, moments[:, -1])
        scale, shift = _affine(self.fusion_norm, statistics)
        return fused * scale[:, None] + functional.pad(shift[:, None], (TAPS * branches, 0))


def _statistics(kernels: Tensor, second_moments: Tensor, first_moments: Tensor) -> Tensor:
    """The mean and variance, over the batch, of each channel that the kernels would give."""
    mean = (kernels * first_moments[:, None]).sum((0, 2))
    square = ((kernels @ second_moments) * kernels).sum((0, 2))
    return torch.stack([mean, (square - mean.square()).clamp(min=0)])


def _affine(norm: nn.BatchNorm1d, statistics: Tensor | None) -> tuple[Tensor, Tensor]:
    """The scale and shift that `norm` applies, given a batch's statistics or using its own."""
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    if statistics is not None:
        for running, seen in zip((mean, variance), statistics.detach(), strict=True):
            running.lerp_(seen, norm.momentum or 0.0)
        mean, variance = statistics
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return scale, norm.bias - mean * scale
