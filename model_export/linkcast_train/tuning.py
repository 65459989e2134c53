"""Searching for settings on validation facts, inside a time budget."""

import logging
import time
from pathlib import Path
from typing import Any

import optuna
import torch
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from linkcast.errors import InputError, NumericalError
from linkcast.files import replacing
from linkcast.toml_text import as_toml
from linkcast_train.graph import TrainingGraph
from linkcast_train.hardware import prepare_device
from linkcast_train.loop import Trainer
from linkcast_train.memory import check_memory
from linkcast_train.recipes import Plan, config_values
from linkcast_train.settings import CONVOLUTIONAL, Settings

logger = logging.getLogger(__name__)

# No trial may take more than this share of the budget, so that there are several.
_TRIAL_SHARE = 1 / 12
_SECONDS_TO_FINISH = 2.0


def tune_settings(
    plan: Plan, fixed: set[str], out: Path, device_name: str, deadline: float
) -> float:
    """Write the best settings to `out`, anew after each better trial; return their MRR.

    The first trial has the defaults, so the result is no worse than they are in as much time.
    """
    if not len(plan.trained.valid):
        raise InputError("The graph has no fact to spare for validation, so it cannot be tuned.")
    device, start = prepare_device(device_name), plan.settings
    check_memory(plan.trained, start, device)
    space = {name: values for name, values in _space(start).items() if name not in fixed}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=start.seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({name: getattr(start, name) for name in space})

    seconds = (deadline - time.monotonic()) * _TRIAL_SHARE
    best, longest = 0.0, seconds
    while seconds > 0 and time.monotonic() + longest + _SECONDS_TO_FINISH < deadline:
        began, trial = time.monotonic(), study.ask(space)
        settings = Settings(**start.model_dump() | trial.params)
        mrr = _validation_mrr(plan.trained, settings, device, seconds)
        study.tell(trial, mrr)
        logger.info(
            "Trial %d: validation MRR %.4f with %s", trial.number + 1, mrr, _brief(trial.params)
        )
        if mrr > best:
            best = mrr
            _write(out, config_values(plan.graph, settings.model_dump()), mrr)
        if trial.number:  # The first also pays for imports, which the rest do not.
            longest = max(longest, time.monotonic() - began)
    if not best:
        raise InputError("No trial finished. Raise --time-limit.", field="time_limit")
    return best


def _space(start: Settings) -> dict[str, BaseDistribution]:
    """Ranges around the defaults."""
    space: dict[str, BaseDistribution] = {
        "learning_rate": FloatDistribution(
            start.learning_rate / 4, start.learning_rate * 4, log=True
        ),
        "input_dropout": FloatDistribution(0, 0.5),
        "hidden_dropout": FloatDistribution(0, 0.6),
    }
    for penalty in ("n3", "dura", "weight_decay"):
        if weight := getattr(start, penalty):
            space[penalty] = FloatDistribution(weight / 8, weight * 8, log=True)
    if start.model in CONVOLUTIONAL:
        space["feature_dropout"] = FloatDistribution(0, 0.6)
    else:
        space["relation_prediction"] = FloatDistribution(0, 4)
    if start.model == "sparsemult":
        sizes = {size for size in (2, 4, 8) if start.dim % size == 0} | {start.block_size}
        space["block_size"] = CategoricalDistribution(sorted(sizes))
    return space


def _validation_mrr(
    graph: TrainingGraph, settings: Settings, device: torch.device, seconds: float
) -> float:
    trainer = Trainer(graph, settings, device)
    try:
        for _ in trainer.epochs(seconds):
            pass
    except NumericalError:
        return 0.0
    return trainer.metrics["mrr"]


def _brief(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in values.items())


def _write(out: Path, values: dict[str, Any], mrr: float) -> None:
    with replacing(out) as partial:
        note = f"# From linkcast tune: validation MRR {mrr:.4f}\n"
        partial.write_text(note + as_toml(values))
