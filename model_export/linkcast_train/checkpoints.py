"""Saving a run between epochs, so that a killed one can carry on."""

import glob
import hashlib
import logging
import math
import pickle
import time
from pathlib import Path
from typing import Any

import torch

from linkcast.errors import InputError
from linkcast.files import flush
from linkcast_train.graph import TrainingGraph
from linkcast_train.loop import Trainer
from linkcast_train.settings import Settings
from linkcast_train.sharding import Shard

logger = logging.getLogger(__name__)

_MIN_INTERVAL = 2.0
_MOST_TIME_SAVING = 0.01


class Checkpoints:
    """Beside the bundle, named for the facts and settings so that no other run overwrites it.

    Under torchrun, each process has a file.
    """

    def __init__(self, out: Path, graph: TrainingGraph, settings: Settings) -> None:
        self._out = out.resolve()
        self._shard = shard = Shard.of(len(graph.entities))
        run = graph.digest() + settings.model_dump_json() + "+" * (shard.ranks - 1)
        name = f".{self._out.name}.checkpoint-{hashlib.sha256(run.encode()).hexdigest()[:12]}"
        self._paths = [
            self._out.with_name(f"{name}.{rank}" if rank else name) for rank in range(shard.ranks)
        ]
        self._path = self._paths[shard.rank]
        self._partial = self._path.with_name(f"{self._path.name}.partial")
        self._due = time.monotonic() + _MIN_INTERVAL
        self._epochs_saved = 0

    def resume(self, trainer: Trainer) -> None:
        own = self._epochs_in(self._path)
        if newest := int(self._shard.most(own)):
            # The kill came after every process had written its part, and before all had named it.
            if own < newest and self._epochs_in(self._partial) == newest:
                self._partial.replace(self._path)
                own = newest
            if self._shard.most(own < newest):
                raise InputError(
                    f"A part of the checkpoint {self._paths[0]} is missing or old. Each process "
                    "needs its own; or leave --resume out to start again."
                )
            trainer.restore(self._load(self._path))
            logger.info("Resuming after epoch %d.", len(trainer.history))
            return
        pattern = f".{glob.escape(self._out.name)}.checkpoint-{'?' * 12}"
        if other := next(self._out.parent.glob(pattern), None):
            raise InputError(
                f"{other} comes from other facts, settings or processes. Repeat that run's "
                "command with --resume, or leave --resume out to start again."
            )
        logger.info("There is no checkpoint, so training starts from the beginning.")

    def start_again(self) -> None:
        """An earlier run's checkpoint stays until this run has passed it."""
        self._epochs_saved = int(self._shard.most(self._epochs_in(self._path)))
        if self._epochs_saved:
            logger.warning(
                "Starting again; --resume would carry on after epoch %d.", self._epochs_saved
            )

    def save_if_due(self, trainer: Trainer, latest: float = math.inf) -> None:
        started, fault = time.monotonic(), ""
        is_due = self._due <= started < latest and len(trainer.history) > self._epochs_saved
        if self._shard.most(not is_due):
            return
        try:
            with self._partial.open("wb") as file:
                torch.save(trainer.state(), file)
            flush(self._partial)
        except (OSError, RuntimeError) as error:
            fault = str(error) or repr(error)
        if self._shard.most(bool(fault)):
            cause = fault or "another process could not write its part"
            logger.warning("Training goes on without a new checkpoint: %s", cause)
            self._partial.unlink(missing_ok=True)
        else:
            self._partial.replace(self._path)
        now = time.monotonic()
        self._due = now + max(_MIN_INTERVAL, (now - started) / _MOST_TIME_SAVING)

    def discard(self) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}.partial").unlink(missing_ok=True)

    def _epochs_in(self, path: Path) -> int:
        return len(self._load(path)["history"]) if path.exists() else 0

    def _load(self, path: Path) -> Any:
        try:
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        except (OSError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(f"Cannot read {path} ({error}). Delete it to start again.") from error
