"""Bringing a sharded table together for the bundle, without holding it in memory."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from linkcast_train.sharding import Shard

_NUMBERS_AT_ONCE = 2**22


@torch.no_grad()
def whole_table(table: Tensor, shard: Shard, beside: Path) -> Tensor | None:
    """On the CPU; of several processes, the first gets it, mapped from a file with no name."""
    if shard.ranks == 1:
        return table.detach().cpu()
    shape, step = (shard.entities, table.shape[1]), _NUMBERS_AT_ONCE // table.shape[1] + 1
    blocks = (
        shard.vectors(table, entities.to(table.device)).cpu()
        for entities in torch.arange(shard.entities).split(step)
    )
    if shard.rank:
        for _ in blocks:
            pass
        return None
    with tempfile.TemporaryFile(dir=beside.resolve().parent) as file:
        file.writelines(block.numpy().data for block in blocks)
        file.flush()
        return torch.from_numpy(np.memmap(file, np.float32, "r+", shape=shape))
