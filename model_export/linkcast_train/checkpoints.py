"""Saving a run between epochs, so that a killed one can carry on."""

import glob
import hashlib
import logging
import pickle
import time
from pathlib import Path
from typing import Any

import torch

from linkcast.bundle.placing import flush
from linkcast.errors import InputError
from linkcast_train.graph import TrainingGraph
from linkcast_train.loop import Trainer
from linkcast_train.settings import Settings

logger = logging.getLogger(__name__)

_MIN_INTERVAL = 2.0
_MOST_TIME_SAVING = 0.01


class Checkpoints:
    """Beside the bundle, named for the facts and settings so that no other run overwrites it."""

    def __init__(self, out: Path, graph: TrainingGraph, settings: Settings) -> None:
        self._out = out.resolve()
        run = hashlib.sha256((graph.digest() + settings.model_dump_json()).encode()).hexdigest()
        self._path = self._out.with_name(f".{self._out.name}.checkpoint-{run[:12]}")
        self._partial = self._path.with_name(f"{self._path.name}.partial")
        self._due = time.monotonic() + _MIN_INTERVAL
        self._epochs_saved = 0

    def resume(self, trainer: Trainer) -> None:
        if self._path.exists():
            trainer.restore(self._load())
            logger.info("Resuming after epoch %d.", len(trainer.history))
            return
        pattern = f".{glob.escape(self._out.name)}.checkpoint-{'?' * 12}"
        if other := next(self._out.parent.glob(pattern), None):
            raise InputError(
                f"{other} comes from other facts or settings. Repeat that run's command with "
                "--resume, or leave --resume out to start again."
            )
        logger.info("There is no checkpoint, so training starts from the beginning.")

    def start_again(self) -> None:
        """An earlier run's checkpoint stays until this run has passed it."""
        if self._path.exists():
            self._epochs_saved = len(self._load()["history"])
            logger.warning(
                "Starting again; --resume would carry on after epoch %d.", self._epochs_saved
            )

    def save_if_due(self, trainer: Trainer) -> None:
        started = time.monotonic()
        if started < self._due or len(trainer.history) <= self._epochs_saved:
            return
        try:
            with self._partial.open("wb") as file:
                torch.save(trainer.state(), file)
            flush(self._partial)
            self._partial.replace(self._path)
        except (OSError, RuntimeError) as error:
            self._partial.unlink(missing_ok=True)
            logger.warning("Training goes on without a new checkpoint: %s", error)
        now = time.monotonic()
        self._due = now + max(_MIN_INTERVAL, (now - started) / _MOST_TIME_SAVING)

    def discard(self) -> None:
        for path in (self._path, self._partial):
            path.unlink(missing_ok=True)

    def _load(self) -> Any:
        try:
            return torch.load(self._path, map_location="cpu", weights_only=True, mmap=True)
        except (OSError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(
                f"Cannot read {self._path} ({error}). Delete it to start again."
            ) from error
