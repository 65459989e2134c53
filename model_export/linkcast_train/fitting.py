"""One run, inside its time limit: from a plan to an exported member."""

import logging
import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from linkcast.bundle.contents import Member
from linkcast.errors import InputError
from linkcast.progress import showing_progress
from linkcast_train.checkpoints import Checkpoints
from linkcast_train.export import Exporter
from linkcast_train.gathering import whole_table
from linkcast_train.hardware import prepare_device, product_dtype
from linkcast_train.loop import Trainer
from linkcast_train.recipes import Plan
from linkcast_train.warm_start import WarmStart

logger = logging.getLogger(__name__)

_SECONDS_TO_FINISH = 2.0
_EXPORTED_BYTES_PER_SECOND = 1e8
# A checkpoint holds up to four copies of the weights, and the export must still follow it.
_CHECKPOINT_IN_EXPORTS = 5


@dataclass(frozen=True)
class Job:
    """How a run is carried out. `deadline` is on the clock of `time.monotonic`."""

    out: Path
    device: str = "auto"
    deadline: float = math.inf
    resume: bool = False
    overwrite: bool = False
    refit: bool = False


def fit(
    plan: Plan,
    job: Job,
    checkpoints: Checkpoints | None = None,
    start: WarmStart | None = None,
    share: float = 1.0,
) -> Member:
    """Under torchrun, this returns in the first process alone. The others have then finished."""
    graph, trained, settings = plan.graph, plan.trained, plan.settings
    device = prepare_device(job.device)
    exporter = Exporter(settings, graph, trained)
    trainer = Trainer(trained, settings, device, share)
    if start:
        start.apply(trainer.model, graph, trained)
    if checkpoints and job.resume:
        checkpoints.resume(trainer)
    elif checkpoints:
        checkpoints.start_again()
    if not len(trained.valid) and not start:
        logger.warning("No fact can be spared for validation, so training will not stop early.")
    precision = str(product_dtype(settings.precision, device)).removeprefix("torch.")
    logger.info(
        "Training %s (dim %d, %s loss) on %s in %s.",
        *(settings.model, settings.dim, settings.loss, device.type, precision),
    )

    seconds = _seconds_to_train(trainer, job.deadline)
    with showing_progress(partial(_status, trainer)) as on_step:
        for _ in trainer.epochs(seconds, on_step):
            if checkpoints and not trainer.schedule.finished:
                latest = job.deadline - _CHECKPOINT_IN_EXPORTS * _export_seconds(trainer)
                checkpoints.save_if_due(trainer, latest)
    model, metrics, history, shard = trainer.model, trainer.metrics, trainer.history, trainer.shard
    del trainer, on_step  # The optimiser's state is the larger part of the memory.

    logger.info("Trained for %d epochs in %.1f s.", len(history), history[-1]["seconds"])
    if (table := whole_table(model.table, shard, job.out)) is None:
        raise SystemExit(0)
    return exporter.member(model, metrics, history, table)


def seconds_to_write(size: int) -> float:
    """For a bundle of this many bytes, and then for the process to end."""
    return size / _EXPORTED_BYTES_PER_SECOND + 0.75 * _SECONDS_TO_FINISH


def _status(trainer: Trainer) -> tuple[float, str]:
    status = f"epoch {len(trainer.history) + 1}"
    if trainer.metrics:
        status += f", validation MRR {trainer.metrics['mrr']:.3f}"
    return trainer.schedule.progress, status


def _export_seconds(trainer: Trainer) -> float:
    size = sum(x.nbytes for x in trainer.model.parameters()) + trainer.examples.tails.nbytes
    return trainer.shard.ranks * size / _EXPORTED_BYTES_PER_SECOND


def _seconds_to_train(trainer: Trainer, deadline: float) -> float:
    """What is left once the last check and the export have been allowed for."""
    if math.isinf(deadline):
        return deadline
    started = time.monotonic()
    trainer.validation.ranks(trainer.model)
    check = time.monotonic() - started
    reserve = 1.5 * check + _export_seconds(trainer) + _SECONDS_TO_FINISH
    seconds = -trainer.shard.most(time.monotonic() + reserve - deadline)
    if seconds <= 0:
        raise InputError(
            f"--time-limit leaves no time to train after reading, setting up and exporting. "
            f"Add at least {math.ceil(1 - seconds)} s.",
            field="time_limit",
        )
    return seconds
