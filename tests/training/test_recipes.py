import tomllib
from importlib.resources import files

import pytest
import torch

from linkcast.errors import InputError
from linkcast_train import memory
from linkcast_train.graph import GraphSize
from linkcast_train.hardware import prepare_device, product_dtype
from linkcast_train.models import MODELS
from linkcast_train.recipes import choose_settings, given_values
from linkcast_train.settings import Settings

TINY, UMLS, FREEBASE = (
    GraphSize(2, 1, 1, 2),
    GraphSize(135, 46, 5_216, 1_560),
    GraphSize(14_541, 237, 272_115, 149_689),
)
HUGE = GraphSize(10**6, 100, 10**7, 15 * 10**6)
PRESETS = tomllib.loads(files("linkcast_train").joinpath("presets.toml").read_text())


@pytest.mark.parametrize("size", [TINY, UMLS, FREEBASE, HUGE])
@pytest.mark.parametrize("loss", ["softmax", "binary"])
@pytest.mark.parametrize("model", MODELS)
def test_defaults_are_valid_and_sample_only_large_graphs(size, model, loss):
    settings = choose_settings(size, {"model": model, "loss": loss})
    assert (settings.model, settings.loss) == (model, loss)
    assert bool(settings.negatives) == (size is HUGE and loss == "softmax")


@pytest.mark.parametrize(("name", "model"), [(x, model) for x in PRESETS for model in PRESETS[x]])
def test_every_preset_is_valid(name, model):
    assert choose_settings(UMLS, {"model": model}, name, time_limited=True).model == model


def test_choosing_negatives_brings_the_settings_that_go_with_them():
    assert choose_settings(UMLS, {"negatives": 64}).optimizer == "adagrad"
    assert choose_settings(HUGE, {"negatives": 0}).optimizer == "adam"


def test_the_paper_preset_takes_the_nearest_row_of_table_4():
    small, large = (choose_settings(size, {}, "paper") for size in (UMLS, FREEBASE))
    assert (small.kernels, small.feature_dropout, small.hidden_dropout) == (8, 0.6, 0.4)
    assert (large.kernels, large.feature_dropout, large.hidden_dropout) == (32, 0.3, 0.5)
    assert (large.loss, large.learning_rate, large.batch_size) == ("binary", 0.001, 128)


def test_options_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbfdim = 50\r\nepochs = 7\r\nn3 = 1\r\n")
    settings = choose_settings(UMLS, given_values(tmp_path / "a.toml", dim=60, seed=None), "paper")
    assert (settings.dim, settings.epochs, settings.n3, settings.kernels) == (60, 7, 1, 8)


@pytest.mark.parametrize(
    ("given", "preset", "message"),
    [
        (
            {"dim": 50, "block_size": 4},
            None,
            r"use dim 48 or 52, or a block_size in \[1, 2, 5, 10, 25, 50\]",
        ),
        ({"dim": 7, "model": "complex"}, None, "use dim 6 or 8"),
        ({"model": "transe"}, None, "model: .*'sparsemult', 'mdce'"),
        ({"model": "mdce", "dura": 0.1}, None, "dura is defined for bilinear"),
        ({"learning_rate": float("nan")}, None, "learning_rate: .*finite"),
        ({"epochs": 0}, None, "epochs: .*greater than or equal to 1"),
        ({}, "nope", "The presets are .*paper"),
        ({"model": "rescal"}, "paper", "is for --model mdce or sparsemult"),
    ],
)
def test_impossible_settings_are_refused_with_valid_values(given, preset, message):
    with pytest.raises(InputError, match=message):
        choose_settings(UMLS, given, preset)


@pytest.mark.parametrize(
    ("text", "message"),
    [("learnig_rate = 1", "'learnig_rate'.*learning_rate"), ("dim: 3", "line 1")],
)
def test_a_bad_config_file_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=f"a.toml.*{message}"):
        given_values(tmp_path / "a.toml")


def test_a_run_that_cannot_fit_is_refused(trained, monkeypatch):
    cpu = torch.device("cpu")
    monkeypatch.setattr(memory, "usable_memory", lambda: 2 * 10**9)
    memory.check_memory(trained, Settings(dim=200), cpu)
    with pytest.raises(InputError, match=r"needs about .* GB of cpu memory, and 2.0 GB is free"):
        memory.check_memory(trained, Settings(dim=16_000), cpu)
    with pytest.raises(InputError, match="ONNX holds 2 GB"):
        memory.check_memory(trained, Settings(model="rescal", dim=16_000), cpu)


def test_cuda_is_never_replaced_silently(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert prepare_device("auto").type == "cpu"
    with pytest.raises(InputError, match="finds no CUDA device"):
        prepare_device("cuda")


@pytest.mark.parametrize(("has_it", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bfloat16_only_where_the_processor_has_it(monkeypatch, has_it, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it})
    assert product_dtype("auto", torch.device("cpu")) == dtype
