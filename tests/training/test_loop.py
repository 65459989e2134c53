import io
import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from linkcast.errors import NumericalError
from linkcast.graph.reading import read_graph
from linkcast.ranking import summarise
from linkcast_train import loop
from linkcast_train.graph import TrainingGraph
from linkcast_train.loop import Trainer
from linkcast_train.models import MODELS
from linkcast_train.rules import rules_for
from linkcast_train.schedule import Schedule
from linkcast_train.settings import Settings
from linkcast_train.validation import Best
from support.graphs import family_facts, write_facts

SMALL = {"dim": 32, "kernels": 4, "batch_size": 64, "learning_rate": 0.03, "epochs": 4}
NOISY = {"input_dropout": 0.2, "feature_dropout": 0.2, "hidden_dropout": 0.2, "n3": 0.01}
SAMPLED = {"negatives": 16, "optimizer": "adagrad", "learning_rate": 0.3}


def trainer_for(graph, **settings):
    return Trainer(graph, Settings(**SMALL | settings), torch.device("cpu"))


def finished(trainer, *arguments):
    list(trainer.epochs(*arguments))
    return trainer


def same_weights(first, second):
    pairs = zip(first.model.state_dict().values(), second.model.state_dict().values(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)


@pytest.mark.parametrize(
    "settings",
    [{"loss": "softmax"}, {"loss": "binary", "relation_prediction": 0.1}, SAMPLED],
    ids=["softmax", "binary", "sampled"],
)
@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_held_out_facts(trained, name, settings):
    options = {"epochs": 25, "tail_bias": True, "matrix_rate_factor": 0.1} | NOISY | settings
    # Chance is 0.07.
    assert finished(trainer_for(trained, model=name, **options)).metrics["mrr"] > 0.4


@pytest.mark.parametrize("name", ["sparsemult", "mdce"])
def test_a_seed_reproduces_the_run(trained, name):
    first, again, other = (
        finished(trainer_for(trained, model=name, seed=x, **NOISY)) for x in (1, 1, 2)
    )
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize("settings", [{"model": "mdce"}, SAMPLED])
def test_a_restored_run_ends_as_an_unbroken_one(trained, settings):
    unbroken, stopped, resumed = (trainer_for(trained, **NOISY, **settings) for _ in range(3))
    list(itertools.islice(stopped.epochs(), 2))
    saved = io.BytesIO()
    torch.save(stopped.state(), saved)
    resumed.restore(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    assert same_weights(finished(resumed), finished(unbroken))
    assert [x["loss"] for x in resumed.history] == [x["loss"] for x in unbroken.history]


@pytest.mark.parametrize("has_valid", [True, False])
def test_test_facts_change_nothing_in_training(tmp_path, has_valid):
    facts, runs, rules = family_facts(), [], []
    relations = read_graph([write_facts(tmp_path / "all.tsv", facts)]).relations
    strangers = [("a_stranger", "a_new_relation", "f0_child0"), ("f1_child0", "lives_in", "town0")]
    for folder, test in (("a", facts[5::20]), ("b", strangers + facts[:3])):
        write_facts(
            tmp_path / folder / "train.tsv", [x for i, x in enumerate(facts) if i % 10 != 5]
        )
        write_facts(tmp_path / folder / "test.tsv", test)
        if has_valid:
            write_facts(tmp_path / folder / "valid.tsv", facts[15::20])
        graph = read_graph([tmp_path / folder])
        runs.append(finished(trainer_for(TrainingGraph.of(graph))))
        found = rules_for(TrainingGraph.of(graph), math.inf)
        rules.append(found.renumbered(relations.positions(graph.relations.ids)).rows.tolist())
    assert same_weights(*runs)
    assert runs[0].metrics == runs[1].metrics
    assert rules[0] == rules[1] != []


def test_a_stalled_run_stops_early_with_its_best_weights(trained):
    trainer = finished(trainer_for(trained, epochs=2_000, schedule="constant"))
    assert len(trainer.history) < 1_000
    assert summarise(trainer.validation.ranks(trainer.model)) == trainer.metrics


def test_later_weights_are_kept_unless_they_are_clearly_worse(trained):
    model, best = trainer_for(trained).model, Best()
    peak = np.resize([1.0, 2.0], 100)
    within_noise = np.r_[2, peak[:-1]] + (np.arange(100) == 0)
    for epoch, ranks, improved, kept in (
        (1, peak + 1, True, 1),
        (2, peak, True, 2),
        (3, within_noise, False, 3),
        (4, peak + 1, False, 3),
    ):
        model.table.data.fill_(epoch)
        assert best.consider(model, ranks) == improved
        assert best.weights["table"][0, 0] == kept
    assert best.metrics == summarise(within_noise)


def test_the_schedule_fits_itself_to_the_time(trained, monkeypatch):
    trainer, rates = trainer_for(trained, epochs=10**6, patience=0), []
    # A clock on which each step takes one second.
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: trainer.schedule.step))
    finished(trainer, 100, lambda: rates.append(trainer.schedule.rate_factor()))
    assert trainer.schedule.step in (100, 101)
    assert max(rates) > 0.9
    assert rates[50] == pytest.approx(0.5)
    assert rates[-1] == 0
    assert "mrr" in trainer.history[-1]


def test_a_resumed_run_fits_what_remains_to_its_own_time(trained, monkeypatch):
    trainer = trainer_for(trained, epochs=10**6, patience=0)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: trainer.schedule.step))
    next(_ for _ in trainer.epochs(100) if trainer.schedule.step >= 60)
    stopped_at = trainer.schedule.step
    assert finished(trainer, 20).schedule.step == stopped_at + 20


def test_stopping_early_first_brings_the_rate_down():
    schedule, rates = Schedule(total_steps=10**6, patience=2, decays=False, step=1_000), []
    for _ in range(2):
        assert not schedule.cool_down
        schedule.record_check(improved=False)
    while not schedule.finished:
        rates.append(schedule.rate_factor())
        schedule.advance(0)
    assert rates == pytest.approx([1 - step / 1_000 for step in range(1_000)])


def test_a_diverging_run_keeps_its_best_weights(trained):
    trainer = trainer_for(trained, epochs=50)
    for epoch, _ in enumerate(trainer.epochs(), 1):
        if epoch == 3:
            trainer.model.table.data[0] = math.nan
    assert len(trainer.history) == 3
    assert summarise(trainer.validation.ranks(trainer.model)) == trainer.metrics


def test_a_run_that_diverges_at_once_fails(trained):
    with pytest.raises(NumericalError, match="diverged in epoch 1; lower learning_rate"):
        finished(trainer_for(trained, learning_rate=1e30))


@pytest.mark.parametrize("loss", ["softmax", "binary"])
@pytest.mark.parametrize(("share", "epochs"), [(1, 20), (0.5, 10)])
def test_a_run_takes_its_share_of_the_epochs(trained, loss, share, epochs):
    settings = Settings(dim=4, loss=loss, tail_bias=True, epochs=20, patience=0, batch_size=8)
    trainer = Trainer(trained, settings, torch.device("cpu"), share)
    assert len(list(trainer.epochs())) == epochs
