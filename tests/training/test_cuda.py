"""The GPU's steps against the CPU's. Skipped where there is no GPU."""

import copy
import itertools

import pytest
import torch

from linkcast_train.batches import Batch, Examples
from linkcast_train.hardware import prepare_device
from linkcast_train.loop import Trainer
from linkcast_train.models import MODELS
from linkcast_train.objectives import AllTails
from linkcast_train.recording import Recorded
from linkcast_train.settings import Settings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def cuda():
    yield prepare_device("cuda")
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("loss", ["softmax", "binary"])
@pytest.mark.parametrize("name", MODELS)
def test_replayed_steps_give_the_cpus_gradients(trained, cuda, name, loss):
    torch.manual_seed(0)
    settings = Settings(
        model=name, loss=loss, dim=12, kernels=4, init_scale=0.5, tail_bias=True, n3=0.1
    )
    model = MODELS[name](settings, len(trained.entities), 2 * len(trained.relations))
    moved = copy.deepcopy(model).to(cuda)
    plain, recorded = (
        AllTails(model, torch.float32),
        Recorded(AllTails(moved, torch.float32), moved),
    )
    for batch in Examples(trained, settings, torch.device("cpu")).shuffled(50):
        reported = recorded.backward(Batch(*(x.to(cuda) for x in batch)))
        torch.testing.assert_close(reported.cpu(), plain.backward(batch), rtol=1e-3, atol=1e-3)
        for ours, theirs in zip(moved.parameters(), model.parameters(), strict=True):
            torch.testing.assert_close(ours.grad.cpu(), theirs.grad, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize(
    "given",
    [
        {"dura": 0.01, "relation_prediction": 0.1, "input_dropout": 0.2},
        {"model": "mdce", "kernels": 4, "feature_dropout": 0.2, "relation_prediction": 0.1},
        {"model": "rescal", "dim": 400},
        {"model": "complex", "optimizer": "adagrad", "n3": 0.01},
        {"negatives": 16, "optimizer": "adagrad"},
    ],
    ids=str,
)
def test_a_resumed_run_ends_as_an_unbroken_one(trained, cuda, given, tmp_path):
    settings = Settings(**{"dim": 16, "epochs": 4, "batch_size": 64} | given)
    unbroken, stopped, resumed = (Trainer(trained, settings, cuda) for _ in range(3))
    list(unbroken.epochs())
    list(itertools.islice(stopped.epochs(), 2))
    torch.save(stopped.state(), tmp_path / "state")
    resumed.restore(torch.load(tmp_path / "state", map_location="cpu"))
    list(resumed.epochs())
    assert unbroken.history[-1]["loss"] < unbroken.history[0]["loss"]
    torch.testing.assert_close(
        resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0
    )
