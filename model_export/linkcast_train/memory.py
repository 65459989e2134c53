"""Refusing, before it starts, a run that cannot fit."""

import os

import torch

from linkcast.errors import InputError
from linkcast.machine import usable_memory
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import MODELS
from linkcast_train.models.bilinear import LARGE_RELATION
from linkcast_train.objectives import chunk_rows
from linkcast_train.settings import CONVOLUTIONAL, Settings
from linkcast_train.sharding import Shard

_ONNX_LIMIT = 2**31 - 2**24
_RUNTIME = 2**29
_BYTES_PER_FACT = 400
# Of scores for every entity, which validation holds in each process.
_WHOLE_ROWS = 64


def check_memory(graph: TrainingGraph, settings: Settings, device: torch.device) -> None:
    with torch.device("meta"):
        model = MODELS[settings.model](settings, 0, 2 * len(graph.relations))
    rows = len(Shard.of(len(graph.entities)).rows)
    table, encoder = rows * model.table.shape[1], sum(x.numel() for x in model.parameters())
    if 4 * encoder > _ONNX_LIMIT:
        raise InputError(
            f"The encoder would take {4 * encoder / 1e9:.1f} GB, and ONNX holds 2 GB. "
            "Lower dim, block_size or kernels."
        )

    batch = min(settings.batch_size, 2 * len(graph.train))
    if settings.model in CONVOLUTIONAL:
        per_query = settings.dim * (settings.kernels + 9 * settings.branches)
    else:
        per_query = max(settings.dim, min(model.relation[0].numel(), LARGE_RELATION[device.type]))
    state = 2 if settings.optimizer == "adam" else 1
    if settings.negatives:
        # Weights, Adagrad's sums, and the best weights.
        table_copies, scores = 3, batch * (batch + settings.negatives)
    else:
        # Weights, gradient, the products' working copies, and the best weights.
        table_copies = 4 + state
        scores = chunk_rows(len(graph.entities), batch, device) * rows
    numbers = table_copies * table + (6 + state) * encoder + scores + 4 * batch * per_query
    numbers += _WHOLE_ROWS * len(graph.entities)
    needed = 4 * numbers + _BYTES_PER_FACT * len(graph.train) + _RUNTIME
    if device.type == "cpu" and rows < len(graph.entities):
        needed *= int(os.environ["LOCAL_WORLD_SIZE"])
    usable = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else usable_memory()
    if needed > usable:
        raise InputError(
            f"This run needs about {needed / 1e9:.1f} GB of {device.type} memory, and "
            f"{usable / 1e9:.1f} GB is free. Lower dim or batch_size"
            + ("." if settings.negatives else ", or sample the tails with negatives = 1024.")
        )
