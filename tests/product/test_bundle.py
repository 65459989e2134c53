import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import linkcast
from linkcast.bundle import placing, reading, writing
from linkcast.bundle.placing import check_target, staged
from linkcast.bundle.writing import write_bundle
from support.handmade import as_rows, whole_numbers

FILES = ["manifest.json", "entities.json", "relations.json", "facts.npy", "splits.npy"] + [
    f"members/0/{name}"
    for name in (
        "encoder.onnx",
        "table.npy",
        "parameters.safetensors",
        "replay.json",
        "history.json",
    )
]
QUERY = {"head": "e1", "relation": "r0"}


@pytest.fixture
def copy(bundle, tmp_path):
    return Path(shutil.copytree(bundle, tmp_path / "copy"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("damage", ["flipped", "cut", "emptied", "missing"])
@pytest.mark.parametrize("name", FILES)
def test_damage_is_refused_by_file_and_cause(copy, name, damage):
    content = bytearray((copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    changed = {"flipped": content, "cut": content[:-1], "emptied": b"", "missing": b""}
    (copy / name).write_bytes(changed[damage])
    if damage == "missing":
        (copy / name).unlink()
    with pytest.raises(linkcast.BundleError, match=f"{name}: (damaged|No such file)"):
        linkcast.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "manifest.json").write_text('{"format": "linkcast-bundle", "format_version": 99}')
    with pytest.raises(linkcast.BundleError, match=r"manifest\.json: .* newer release.* Upgrade"):
        linkcast.load(copy)


def test_loading_replays_the_stored_answers(model, tmp_path):
    member = dataclasses.replace(model.member(), table=model.table * 1.01)
    write_bundle(tmp_path / "b", model.graph(), [member])
    with pytest.raises(linkcast.BundleError, match=r"replay\.json: .* does not reproduce"):
        linkcast.load(tmp_path / "b")


def test_a_table_of_the_wrong_size_is_refused(model, tmp_path):
    member = dataclasses.replace(model.member(), table=model.table[:-1])
    write_bundle(tmp_path / "b", model.graph(), [member])
    with pytest.raises(linkcast.BundleError, match=r"table\.npy: does not fit"):
        linkcast.load(tmp_path / "b")


def test_the_version_is_that_of_the_content(model, bundle, tmp_path):
    same, other = model.write(tmp_path / "same"), whole_numbers(seed=1).write(tmp_path / "other")
    assert linkcast.load(bundle).version == linkcast.load(same).version
    assert linkcast.load(bundle).version != linkcast.load(other).version


def test_overwriting_leaves_one_whole_bundle_and_a_loaded_one_working(model, copy):
    loaded, other = linkcast.load(copy), whole_numbers(seed=1)
    other.write(copy, overwrite=True)
    assert list(copy.parent.iterdir()) == [copy]
    assert as_rows(linkcast.load(copy).predict_tail(**QUERY)) == other.brute_force(QUERY)
    assert as_rows(loaded.predict_tail(**QUERY)) == model.brute_force(QUERY)


@pytest.mark.parametrize(("module", "step"), [(writing, "_write"), (placing, "flush")])
def test_an_interrupted_write_changes_nothing(model, copy, monkeypatch, module, step):
    before, real = contents(copy.parent), getattr(module, step)

    def interrupted(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(module, step, interrupted)
    for target in (copy, copy.with_name("new")):
        with pytest.raises(KeyboardInterrupt):
            whole_numbers(seed=1).write(target, overwrite=True)
    assert contents(copy.parent) == before
    assert list(copy.parent.iterdir()) == [copy]


def test_a_bundle_that_is_replaced_while_it_loads_is_not_called_damaged(copy, monkeypatch):
    other, verify = whole_numbers(seed=1), reading._verified

    def replace_first(*arguments):
        monkeypatch.undo()
        other.write(copy, overwrite=True)
        return verify(*arguments)

    monkeypatch.setattr(reading, "_verified", replace_first)
    assert as_rows(linkcast.load(copy).predict_tail(**QUERY)) == other.brute_force(QUERY)


def test_a_killed_write_does_not_harm_the_bundle(copy):
    before = contents(copy)
    script = """
import os, pathlib, sys
from linkcast.bundle.placing import staged
with staged(pathlib.Path(sys.argv[1]), overwrite=True) as folder:
    (folder / "facts.npy").write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, copy]).returncode == -9
    assert contents(copy) == before


def test_only_a_bundle_is_replaced_and_only_when_asked(copy, tmp_path):
    with pytest.raises(linkcast.InputError, match="--overwrite"):
        check_target(copy, overwrite=False)
    check_target(copy, overwrite=True)
    (tmp_path / "empty").mkdir()
    (copy / "notes.txt").write_text("mine")
    for target, message in (
        (tmp_path / "empty", "not a bundle"),
        (copy / "notes.txt", "not a bundle"),
        (copy / "notes.txt/below", "Cannot write"),
        (copy, "notes.txt is not part of the bundle"),
    ):
        with pytest.raises(linkcast.InputError, match=message):
            check_target(target, overwrite=True)


def test_work_is_kept_when_the_target_is_taken_meanwhile(tmp_path):
    def write():
        with staged(tmp_path / "b", overwrite=False) as folder:
            (folder / "work").write_text("ours")
            (tmp_path / "b").write_text("theirs")

    with pytest.raises(linkcast.LinkcastError, match="The new bundle is at"):
        write()
    assert sorted(contents(tmp_path).values()) == [b"ours", b"theirs"]


@pytest.mark.parametrize("name", ["format-1-mdce", "format-1-sparsemult", "format-2-symmetric"])
def test_released_bundles_still_give_their_answers(name):
    """These folders were written by a release. Never write them again."""
    folder = Path(__file__).parent / "released"
    expected = json.loads((folder / f"{name}.json").read_text())
    predictor = linkcast.load(folder / name)
    found = predictor.predict_tail("f0_child0", "sibling_of", filter_known=False, rerank=True)
    assert predictor.version == expected["model"]["version"]
    for prediction, stored in zip(found, expected["predictions"], strict=True):
        assert {x: getattr(prediction, x) for x in stored} == pytest.approx(stored, abs=1e-4)
