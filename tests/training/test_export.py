import math

import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch

from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.errors import NumericalError
from linkcast.graph.reading import read_graph
from linkcast_train.export import Exporter
from linkcast_train.graph import TrainingGraph
from linkcast_train.loop import Trainer
from linkcast_train.models import MODELS
from linkcast_train.settings import Settings
from linkcast_train.validation import score_all
from support.graphs import family_facts, write_facts


def briefly_trained(graph, **settings):
    settings = Settings(dim=12, kernels=4, epochs=2, batch_size=64, learning_rate=0.05, **settings)
    trained = TrainingGraph.of(graph)
    trainer = Trainer(trained, settings, torch.device("cpu"))
    list(trainer.epochs())
    return trainer, Exporter(settings, graph, trained)


@pytest.mark.parametrize("name", MODELS)
def test_the_encoder_gives_the_trainers_scores_at_any_batch_size(graph, name):
    trainer, exporter = briefly_trained(
        graph, model=name, tail_bias=name != "complex", batch_norm=name == "sparsemult"
    )
    member = exporter.member(trainer.model, {}, [])
    encoder = Encoder(member.encoder, len(graph.relations), Engine(1))
    for size in (1, 2, 300):
        entities, relations = np.arange(size) % len(graph.entities), np.arange(size) % 8
        found = encoder(member.table[entities], relations) @ member.table.T
        np.testing.assert_allclose(found, score_all(trainer.model, entities, relations), atol=2e-5)
    onnx.checker.check_model(member.encoder)
    assert b".py" not in member.encoder
    assert set(safetensors.numpy.load(bytes(member.parameters))) == set(
        trainer.model.state_dict()
    ) - {"table"}


@pytest.mark.parametrize("weights", ["table", "relation"])
def test_nan_weights_stop_evaluation_and_export(graph, weights):
    trainer, exporter = briefly_trained(graph)
    getattr(trainer.model, weights).data[-1] = math.nan
    with pytest.raises(NumericalError, match="NaN"):
        trainer.validation.ranks(trainer.model)
    with pytest.raises(NumericalError, match=f"'{weights}' hold NaN"):
        exporter.member(trainer.model, {}, [])


def test_an_encoder_that_differs_from_torch_is_refused(graph, monkeypatch):
    trainer, exporter = briefly_trained(graph)
    apply = torch.onnx.ONNXProgram.apply_weights

    def slightly_wrong(program, weights):
        apply(program, {name: values * 1.05 for name, values in weights.items()})

    monkeypatch.setattr(torch.onnx.ONNXProgram, "apply_weights", slightly_wrong)
    with pytest.raises(NumericalError, match="differs from the model"):
        exporter.member(trainer.model, {}, [])


def test_names_seen_only_in_test_leave_the_rest_in_place_and_never_lead(tmp_path):
    write_facts(tmp_path / "train.tsv", family_facts())
    write_facts(tmp_path / "test.tsv", [("a_stranger", "a_new_relation", "town0")])
    graph = read_graph([tmp_path])
    trainer, exporter = briefly_trained(graph, loss="binary", tail_bias=True)
    member = exporter.member(trainer.model, {}, [])

    entities, relations = np.arange(40), np.arange(40) % 8
    # Both new names sort first, so every other position moves up by one.
    queries = Encoder(member.encoder, 5, Engine(1))(member.table[entities + 1], relations + 2)
    scores = queries @ member.table.T
    np.testing.assert_allclose(
        scores[:, 1:], score_all(trainer.model, entities, relations), atol=2e-5
    )
    assert 0 not in scores.argmax(axis=1)
