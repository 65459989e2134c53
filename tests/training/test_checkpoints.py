import itertools

import pytest
import torch

from linkcast.errors import InputError
from linkcast_train import checkpoints
from linkcast_train.checkpoints import Checkpoints
from linkcast_train.loop import Trainer
from linkcast_train.settings import Settings

SETTINGS = Settings(dim=8, epochs=10)


@pytest.fixture
def run_for(trained, tmp_path, monkeypatch):
    """Run some epochs, saving after each; return how many the run has had in all."""
    monkeypatch.setattr(checkpoints, "_MIN_INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "_MOST_TIME_SAVING", float("inf"))

    def run(epochs, resume=False):
        trainer = Trainer(trained, SETTINGS, torch.device("cpu"))
        saved = Checkpoints(tmp_path / "out", trained, SETTINGS)
        saved.resume(trainer) if resume else saved.start_again()
        for _ in itertools.islice(trainer.epochs(), epochs):
            saved.save_if_due(trainer)
        return len(trainer.history)

    return run


def test_forgetting_to_resume_loses_nothing(run_for):
    assert run_for(0, resume=True) == 0
    run_for(4)
    run_for(2)
    assert run_for(1, resume=True) == 5
    run_for(7)
    assert run_for(0, resume=True) == 7


def test_a_full_disk_stops_neither_the_run_nor_the_last_checkpoint(run_for, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    run_for(2)
    monkeypatch.setattr(torch, "save", fail)
    assert run_for(3, resume=True) == 5
    assert run_for(0, resume=True) == 2
    assert len(list(tmp_path.iterdir())) == 1


def test_a_damaged_checkpoint_is_named(run_for, tmp_path):
    run_for(1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=f"Cannot read {path}"):
        run_for(1, resume=True)
