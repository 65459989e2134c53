"""Replaying a step as a CUDA graph. Launching its few hundred kernels costs more than they do."""

from dataclasses import dataclass

import torch
from torch import Tensor

from linkcast_train.batches import Batch
from linkcast_train.models import Model
from linkcast_train.objectives import Objective


@dataclass(frozen=True)
class _Recording:
    """A graph, with the tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    batch: Batch
    loss: Tensor
    gradients: list[Tensor | None]


class Recorded:
    """An objective whose shapes depend on nothing but the batch's, recorded once for each."""

    def __init__(self, objective: Objective, model: Model) -> None:
        self._objective, self._parameters = objective, list(model.parameters())
        self._recordings: dict[int, _Recording] = {}
        self._stream = torch.cuda.Stream()

    def backward(self, batch: Batch) -> Tensor:
        recording = self._recordings.get(len(batch.heads))
        if recording is None or len(batch.tails) > len(recording.batch.tails):
            return self._run_and_record(batch)
        for held, given in zip(recording.batch, batch, strict=True):
            held[: len(given)].copy_(given)
        recording.graph.replay()
        self._set_gradients(recording.gradients)
        return recording.loss.clone()

    def _run_and_record(self, batch: Batch) -> Tensor:
        """Recording runs nothing, and needs a real step before it to set up the libraries."""
        held = Batch(*(x.clone() for x in batch))._replace(tails=batch.tails.repeat(2))
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            loss = self._objective.backward(held)
        gradients, graph = [x.grad for x in self._parameters], torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream):
            recorded_loss = self._objective.backward(held)
        self._recordings[len(batch.heads)] = _Recording(
            graph, held, recorded_loss, [x.grad for x in self._parameters]
        )
        self._set_gradients(gradients)
        return loss

    def _set_gradients(self, gradients: list[Tensor | None]) -> None:
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
