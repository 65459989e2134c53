"""From a bundle's member back to torch."""

import safetensors.torch
import torch
from torch import Tensor

from linkcast.bundle.contents import Member
from linkcast_train.models import MODELS, Model
from linkcast_train.settings import Settings


def weights_of(member: Member) -> dict[str, Tensor]:
    """All but the entity table."""
    return safetensors.torch.load(bytes(member.parameters))


def restored(member: Member) -> Model:
    settings, weights = Settings(**member.settings), weights_of(member)
    model = MODELS[settings.model](settings, len(member.table), len(weights["relation"]))
    model.load_state_dict({**weights, "table": torch.tensor(member.table)})
    return model.eval()
