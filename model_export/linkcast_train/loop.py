"""The training loop."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

from linkcast.errors import NumericalError
from linkcast.ranking import summarise
from linkcast_train.batches import Examples
from linkcast_train.graph import TrainingGraph
from linkcast_train.hardware import product_dtype
from linkcast_train.models import MODELS, Model
from linkcast_train.models.base import first_table
from linkcast_train.objectives import AllTails, Objective, SampledTails, self_margins
from linkcast_train.optimizer import Optimizer
from linkcast_train.recording import Recorded
from linkcast_train.schedule import Schedule
from linkcast_train.settings import Settings
from linkcast_train.sharding import Shard
from linkcast_train.validation import Best, Validation

logger = logging.getLogger(__name__)

_FEWEST_STEPS = 200


class Trainer:
    """One run. Its state between epochs is all that is needed to carry it on elsewhere."""

    def __init__(
        self,
        graph: TrainingGraph,
        settings: Settings,
        device: torch.device,
        share: float = 1.0,
    ) -> None:
        """`share` of the settings' epochs are run, but never too few steps to learn from."""
        torch.manual_seed(settings.seed)
        self.settings = settings
        self.examples = Examples(graph, settings, device)
        self.shard = shard = Shard.of(len(graph.entities))
        table = first_table(settings, shard.entities, shard.rows)
        model = MODELS[settings.model](settings, 0, 2 * len(graph.relations))
        model.table = table
        self.model = model.to(device)
        if settings.loss == "binary" and settings.tail_bias:
            # Starting at the share of true answers spares the epochs that would learn it.
            prior = len(self.examples.tails) / len(self.examples) / (len(graph.entities) + 1)
            model.table.data[:, -1] = math.log(prior / (1 - prior))
        dtype = product_dtype(settings.precision, device)
        if shard.ranks > 1:
            card = torch.cuda.get_device_name() if model.table.is_cuda else ""
            shard.check_alike(graph.digest(), settings, dtype, card)
        self._objective = _objective(model, graph, self.examples, dtype, shard)
        self._optimizer = Optimizer(model)
        self.validation = Validation(graph)
        steps = self.examples.steps(settings.batch_size)
        whole = settings.epochs * steps
        self.schedule = Schedule(
            min(whole, max(math.ceil(share * whole), steps, _FEWEST_STEPS)),
            settings.patience,
            decays=settings.schedule == "linear",
        )
        self.history: list[dict[str, float]] = []
        self._best = Best()

    @property
    def metrics(self) -> dict[str, float]:
        """Those of the weights that the run would end with. Empty without validation facts."""
        return self._best.metrics

    def epochs(
        self, seconds: float = math.inf, on_step: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Train, yielding after each epoch, and end holding the best weights.

        `seconds` is for what remains of the run, but for its last check.
        """
        started, done = time.monotonic(), self.schedule.progress
        earlier = self.history[-1]["seconds"] if self.history else 0

        def share_of_time() -> float:
            if math.isinf(seconds):
                return 0
            elapsed = self.shard.most(time.monotonic() - started)
            # A slow first step must not let the clock shape a run that its epochs will end.
            return done + (1 - done) * elapsed / seconds if elapsed > min(1, seconds / 50) else 0

        try:
            while not self.schedule.finished:
                record = self._epoch(share_of_time, on_step)
                self.history.append({**record, "seconds": earlier + time.monotonic() - started})
                if "mrr" in record and share_of_time() >= 1:
                    break  # Another step would need another check.
                yield
        except NumericalError as error:
            advice = f"Training diverged in epoch {len(self.history) + 1}; lower learning_rate."
            if not self._best.weights:
                raise NumericalError(f"{advice} {error}") from error
            logger.warning("%s Keeping the best weights so far.", advice)
        if self._best.weights:
            self.model.load_state_dict(self._best.weights)

    def state(self) -> dict[str, Any]:
        return {
            "model": self.model.state_dict(),
            "optimizer": self._optimizer.state(),
            "schedule": dataclasses.asdict(self.schedule),
            "history": self.history,
            "best": vars(self._best),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self._optimizer.restore(state["optimizer"])
        self.schedule = Schedule(**state["schedule"])
        self.history, self._best = state["history"], Best(**state["best"])

    def _epoch(
        self, share_of_time: Callable[[], float], on_step: Callable[[], None]
    ) -> dict[str, float]:
        epoch = len(self.history) + 1
        # Seeding each epoch lets a resumed run draw what an unbroken one would.
        torch.manual_seed(self.settings.seed + 1_000_003 * epoch)
        self.model.train()
        # Summed in place: a small tensor kept from each step would pin the heap around it.
        total, first_step = self.model.table.new_zeros((), dtype=torch.float64), self.schedule.step
        for batch in self.examples.shuffled(self.settings.batch_size):
            total += self._objective.backward(batch)
            self._optimizer.step(self.schedule.rate_factor())
            self.schedule.advance(share_of_time())
            on_step()
            if self.schedule.finished:
                break
        loss = total.item() / (self.schedule.step - first_step)
        if not math.isfinite(loss):
            raise NumericalError("The loss is not finite.")
        checked = max((x["epoch"] for x in self.history if "mrr" in x), default=0)
        # Checks thin out as a run grows, so patience means the same for short and long runs.
        due = self.schedule.finished or epoch - checked >= epoch // 10
        return {"epoch": epoch, "loss": loss, **(self._check() if due else {})}

    def _check(self) -> dict[str, float]:
        ranks = self.validation.ranks(self.model)
        if not len(ranks):
            return {}
        self.schedule.record_check(improved=self._best.consider(self.model, ranks))
        return summarise(ranks)


def _objective(
    model: Model, graph: TrainingGraph, examples: Examples, dtype: torch.dtype, shard: Shard
) -> Objective:
    if model.settings.negatives:
        return SampledTails(model, examples, dtype, shard)
    objective = AllTails(model, dtype, shard, self_margins(model, graph.train))
    can_record = model.table.is_cuda and model.has_fixed_shapes and shard.ranks == 1
    return Recorded(objective, model) if can_record else objective
