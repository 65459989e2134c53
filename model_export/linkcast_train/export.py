"""From a trained model to a bundle's member, checked before anything is written."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from linkcast.arrays import Floats, Ints, all_finite
from linkcast.bundle.contents import Member, Replay, agree
from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.errors import NumericalError
from linkcast.graph.graph import Graph
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import MODELS, Model
from linkcast_train.settings import Settings

_CHECKED_QUERIES = 512
_REPLAYED_QUERIES = 8
_REPLAYED_ANSWERS = 10


class Exporter:
    """Traces the encoder before training: that takes seconds, which a time limit must count.

    The traced model covers the whole graph. What only test facts name was not trained, and gets
    the mean of what was, which scores in the middle of the field and never at its top.
    """

    def __init__(self, settings: Settings, graph: Graph, trained: TrainingGraph) -> None:
        self._graph, self._trained = graph, trained
        self._model = MODELS[settings.model](settings, 1, 2 * len(graph.relations)).eval()
        example = torch.zeros(3, self._model.table.shape[1]), torch.zeros(3, dtype=torch.int64)
        batch = {0: torch.export.Dim("batch")}
        with _quiet():
            program = torch.onnx.export(
                self._model,
                example,
                input_names=["heads", "relations"],
                output_names=["queries"],
                dynamic_shapes=(batch, batch),
                optimize=False,
                verbose=False,
            )
        assert program is not None
        self._program = program

    def member(
        self,
        model: Model,
        validation: dict[str, float],
        history: list[dict[str, float]],
        table: Tensor | None = None,
    ) -> Member:
        """`table` is the whole one, where the model holds only a shard of it."""
        weights = {
            name: x.detach().cpu().clone()
            for name, x in model.state_dict().items()
            if name != "table"
        }
        table = model.table.detach().cpu() if table is None else table
        for name, values in {**weights, "table": table}.items():
            if not all_finite(values.numpy()):
                raise NumericalError(
                    f"The weights {name!r} hold NaN or infinity; nothing was written."
                )
        graph, trained = self._graph, self._trained
        table = _widened(table, trained.entities, len(graph.entities))
        both_ways = weights["relation"].unflatten(0, (-1, 2))
        weights["relation"] = _widened(both_ways, trained.relations, len(graph.relations)).flatten(
            0, 1
        )
        self._model.load_state_dict({**weights, "table": table[:1]})

        onnx = self._onnx(weights)
        entities, relations = self._sample_queries()
        queries = self._checked_queries(onnx, table.numpy()[entities], relations)
        return Member(
            settings=model.settings.model_dump(),
            validation=validation,
            history=history,
            encoder=onnx,
            table=table.numpy(),
            parameters=memoryview(safetensors.torch.save(weights)),
            replay=_replay(entities, relations, queries, table),
        )

    def _onnx(self, weights: dict[str, Tensor]) -> bytes:
        graph = self._program.model.graph
        self._program.apply_weights({x: weights[x] for x in weights if x in graph.initializers})
        with _quiet():
            self._program.optimize()
        # The exporter notes source paths and memory addresses, which are not the model's content.
        graph.metadata_props.clear()
        for node in graph.all_nodes():
            node.metadata_props.clear()
        onnx: bytes = self._program.model_proto.SerializeToString(deterministic=True)
        return onnx

    def _sample_queries(self) -> tuple[Ints, Ints]:
        random = np.random.default_rng(0)
        relations = np.resize(random.permutation(2 * len(self._graph.relations)), _CHECKED_QUERIES)
        return random.choice(self._trained.entities, _CHECKED_QUERIES), relations

    @torch.no_grad()
    def _checked_queries(self, onnx: bytes, heads: Floats, relations: Ints) -> Floats:
        """Torch's query vectors, once ONNX Runtime has matched them alone and in a batch."""
        expected: Floats = self._model(torch.tensor(heads), torch.tensor(relations)).numpy()
        encoder = Encoder(onnx, len(self._graph.relations), Engine(torch.get_num_threads()))
        for rows in (slice(1), slice(None)):
            if not agree(encoder(heads[rows], relations[rows]), expected[rows]).all():
                raise NumericalError(
                    "The ONNX encoder differs from the model; nothing was written."
                )
        return expected


def _widened(rows: Tensor, positions: Ints, count: int) -> Tensor:
    if len(rows) == count:
        return rows
    widened = rows.mean(0).expand(count, *rows.shape[1:]).clone()
    widened[torch.from_numpy(positions)] = rows
    return widened


def _replay(entities: Ints, relations: Ints, queries: Floats, table: Tensor) -> Replay:
    scores = torch.from_numpy(queries[:_REPLAYED_QUERIES]) @ table.T
    if not scores.isfinite().all():
        raise NumericalError("The model's scores overflow; nothing was written.")
    best = scores.topk(min(_REPLAYED_ANSWERS, len(table)))
    return Replay(
        entities=entities[:_REPLAYED_QUERIES].tolist(),
        directed_relations=relations[:_REPLAYED_QUERIES].tolist(),
        answers=best.indices.tolist(),
        scores=best.values.tolist(),
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals; its result is checked instead."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
