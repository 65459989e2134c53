"""Updating a model's parameters, each kind at its own rate."""

from typing import Any

import torch

from linkcast_train.models import Model


class Optimizer:
    def __init__(self, model: Model) -> None:
        settings, rate = model.settings, model.settings.learning_rate
        shared = [x for name, x in model.named_parameters() if name not in ("table", "relation")]
        vectors = [model.relation] if settings.negatives else [model.relation, model.table]
        groups: list[dict[str, Any]] = [
            {"params": vectors},
            # Every query moves these, where an entity's vector is seldom asked about.
            {"params": [x for x in shared if x.ndim > 1], "lr": rate * settings.matrix_rate_factor},
            {"params": [x for x in shared if x.ndim == 1]},
        ]
        kind = torch.optim.AdamW if settings.optimizer == "adam" else torch.optim.Adagrad
        fused = settings.optimizer == "adam" or not model.table.is_cuda
        self._parts: list[torch.optim.Optimizer] = [
            kind(groups, lr=rate, weight_decay=settings.weight_decay, fused=fused)
        ]
        if settings.negatives:
            # Adagrad has no momentum, so the rows that a batch did not touch need no update.
            self._parts.append(torch.optim.Adagrad([model.table], lr=rate))
        self._rates = [group["lr"] for part in self._parts for group in part.param_groups]

    def step(self, rate_factor: float) -> None:
        groups = (group for part in self._parts for group in part.param_groups)
        for group, rate in zip(groups, self._rates, strict=True):
            group["lr"] = rate * rate_factor
        with torch.sparse.check_sparse_tensor_invariants(False):
            for part in self._parts:
                part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)
