"""Training in two processes, over gloo, against training in one."""

import json
import subprocess
import sys

import numpy as np
import psutil
import pytest

from linkcast.bundle.reading import read_bundle
from support.clusters import kill_tree
from support.processes import run, wait_for

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
TORCHRUN += ["--local-addr=127.0.0.1", "-m", "linkcast"]
RECIPES = {
    "softmax": {"dura": 0.02, "relation_prediction": 0.1, "label_smoothing": 0.1, "self_margin": 2},
    "binary": {"model": "mdce", "loss": "binary", "label_smoothing": 0.1, "kernels": 4},
    "sampled": {"negatives": 16, "n3": 0.01},
}


def arguments(facts, folder, name, **settings):
    settings = {"dim": 16, "epochs": 8, "precision": "float32", "patience": 0} | settings
    config = folder / "settings.toml"
    config.write_text("".join(f"{key} = {json.dumps(x)}\n" for key, x in settings.items()))
    return ["train", str(facts), "--out", str(folder / name), "--config", str(config)]


def in_two(*command):
    done = subprocess.run([*TORCHRUN, *command], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done


@pytest.mark.parametrize("recipe", RECIPES)
def test_two_processes_match_one(family_file, tmp_path, recipe):
    run(*arguments(family_file, tmp_path, "one", **RECIPES[recipe]))
    done = in_two(*arguments(family_file, tmp_path, "two", **RECIPES[recipe]), "--time-limit=900")
    assert done.stdout.count("Wrote") == done.stderr.count("Training ") == 1
    one, two = (read_bundle(tmp_path / name).members[0] for name in ("one", "two"))
    assert [x["loss"] for x in two.history] == pytest.approx(
        [x["loss"] for x in one.history], rel=1e-3
    )
    assert np.abs(two.table - one.table).mean() < 0.01 * np.abs(one.table).mean()
    assert {x.name for x in tmp_path.iterdir()} == {"one", "two", "settings.toml"}
    assert "MRR" in run("evaluate", tmp_path / "two").stdout


def test_they_resume_after_a_kill_and_each_holds_half_of_the_table(family_file, tmp_path):
    whole, broken = (arguments(family_file, tmp_path, x, epochs=70, batch_size=64) for x in "ab")
    in_two(*whole)
    process = psutil.Popen([*TORCHRUN, *broken], stderr=subprocess.DEVNULL)
    parts = wait_for(lambda: len(found := saved(tmp_path)) == 2 and found)
    kill_tree(process)
    assert not (tmp_path / "b").exists()

    import torch

    assert [len(torch.load(x)["model"]["table"]) for x in parts] == [38, 38]
    # As if the kill had come between the two processes' renaming their files.
    parts[1].replace(f"{parts[1]}.partial")
    assert "Resuming after" in in_two(*broken, "--resume").stderr
    assert read_bundle(tmp_path / "b").version == read_bundle(tmp_path / "a").version
    assert not saved(tmp_path)


def saved(folder):
    return sorted(x for x in folder.glob(".b.checkpoint-*") if x.suffix != ".partial")
