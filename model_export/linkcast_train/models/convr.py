"""ConvR (Jiang, Wang and Wang, 2019): one branch, a ReLU after the convolution, no fusion."""

from torch import Tensor, nn

from linkcast_train.models.convolution import TAPS, Convolutional
from linkcast_train.settings import Settings


class ConvR(Convolutional):
    def __init__(self, settings: Settings, entities: int, directed_relations: int) -> None:
        super().__init__(settings, entities, directed_relations)
        self.convolution_norm = nn.BatchNorm1d(settings.kernels)

    def feature_maps(self, patches: Tensor, relations: Tensor) -> Tensor:
        maps = self.relation.index_select(0, relations) @ patches[:, :TAPS]
        return self.feature_dropout(self.convolution_norm(maps).relu())
