"""The commands, as a user runs them."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import linkcast
from linkcast import extras
from linkcast.bundle.reading import read_bundle
from linkcast.demo import GRAPH
from linkcast.graph.reading import read_graph
from support.graphs import write_facts
from support.handmade import as_rows
from support.processes import LINKCAST, run, serving, wait_for

PREDICT = ["--head", "e1", "--relation", "r0"]


@pytest.mark.parametrize("name", ["sparsemult", "mdce"])
def test_from_a_file_to_the_trainers_own_scores_everywhere(
    family_file, tmp_path, redis_server, name
):
    out = tmp_path / "family"
    assert "validation MRR" in run("train", family_file, "--out", out, "--model", name).stdout
    assert list(tmp_path.iterdir()) == [out]
    report = json.loads(run("evaluate", out, "--json").stdout)
    assert report["mrr"] > 0.6 > 3 * report["popularity"]["mrr"]
    bundle = read_bundle(out)
    validation = json.loads(run("evaluate", out, "--split", "valid", "--json").stdout)
    assert validation["mrr"] == pytest.approx(bundle.members[0].validation["mrr"])

    # The replay holds scores that torch computed.
    replay, ids = bundle.members[0].replay, bundle.graph.entities.ids
    predictor = linkcast.load(out)
    with serving(out, "--redis-url", redis_server.url, "--cache-mb", 0) as client:
        for entity, asked, scores in zip(
            replay.entities, replay.directed_relations, replay.scores, strict=True
        ):
            given, route = ("tail", "head") if asked % 2 else ("head", "tail")
            query = {
                given: ids[entity],
                "relation": bundle.graph.relations.ids[asked // 2],
                "filter_known": False,
            }
            served = client.post(f"/predict/{route}", json=query).json()
            assert [x["score"] for x in served["predictions"]] == pytest.approx(scores, abs=1e-4)
            assert as_rows(predictor.predict_batch([query])[0]) == as_rows(served["predictions"])
    printed = run(
        "predict",
        out,
        f"--{given}",
        ids[entity],
        "--relation",
        query["relation"],
        "--include-known",
        "--json",
    )
    assert json.loads(printed.stdout) == served


def test_a_killed_run_harms_nothing_and_resumes_to_the_same_bundle(family_file, tmp_path, model):
    (tmp_path / "slow.toml").write_text("patience = 0\nbatch_size = 8\ndim = 16\nepochs = 90\n")
    train = ["train", family_file, "--config", tmp_path / "slow.toml", "--seed", "3"]
    out = model.write(tmp_path / "resumed")
    before = linkcast.load(out).version
    hasty = (
        "from linkcast_train import checkpoints as c; c._MIN_INTERVAL = 0; import linkcast.__main__"
    )
    with subprocess.Popen(
        [sys.executable, "-c", hasty, *train, "--out", out, "--overwrite"]
    ) as process:
        wait_for(lambda: list(tmp_path.glob(".resumed.checkpoint-" + "?" * 12)), 120)
        process.kill()
    assert linkcast.load(out).version == before

    resume = ["--out", out, "--overwrite", "--resume"]
    assert "other facts, settings" in run(*train, *resume, "--dim", 8, expect=2).stderr
    assert "Resuming after epoch" in run(*train, *resume).stderr
    run(*train, "--out", tmp_path / "unbroken")
    assert linkcast.load(out).version == linkcast.load(tmp_path / "unbroken").version != before
    assert not list(tmp_path.glob(".*"))


def test_one_fact_is_enough_to_train(tmp_path):
    facts = write_facts(tmp_path / "one.tsv", [("a", "r", "b")])
    assert (
        "will not stop early"
        in run("train", facts, "--out", tmp_path / "b", "--model", "mdce").stderr
    )
    assert linkcast.load(tmp_path / "b").predict_tail("a", "r", filter_known=False)[0].entity == "b"


def test_tune_writes_settings_that_train_takes(family_file, tmp_path):
    config = tmp_path / "best.toml"
    options = ["--time-limit", 30, "--dim", 16, "--symmetric", "sibling_of", "--target", "lives_in"]
    printed = run("tune", family_file, "--out", config, *options).stderr
    trials = re.findall(r"validation MRR (\S+)", printed)
    assert len(trials) > 1
    assert f"validation MRR {max(trials)}" in config.read_text()
    assert "exists" in run("tune", family_file, "--out", config, expect=2).stderr
    linkcast.train(family_file, tmp_path / "b", config=config, epochs=3)
    bundle, declared = (
        read_bundle(tmp_path / "b"),
        {"symmetric": ["sibling_of"], "target": "lives_in"},
    )
    assert bundle.members[0].settings | declared == tomllib.loads(config.read_text()) | {
        "epochs": 3
    }
    # Otherwise what tuning validated on could be a test fact now.
    assert bundle.graph.splits.tolist() == read_graph([family_file], **declared).splits.tolist()


def test_predict_prints_a_table_in_which_names_stay_text(bundle, model):
    printed = run("predict", bundle, *PREDICT, "-k", 60, "--type", "even", "--include-known").stdout
    expected = model.brute_force(
        {"head": "e1", "relation": "r0", "k": 60, "types": ["even"], "filter_known": False}
    )
    assert [line.split()[2] for line in printed.splitlines()[1:]] == [row[0] for row in expected]
    assert r"<b>雪</b>\x1b[2J" in printed


def test_a_terminal_without_unicode_gets_escapes(bundle):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = run("predict", bundle, *PREDICT, "-k", 60, "--include-known", env=ascii_only).stdout
    assert r"<b>\u96ea</b>" in printed


def test_evaluate_takes_a_file_of_facts(bundle, tmp_path):
    facts = write_facts(tmp_path / "new.tsv", [("aspirin", "r0", "e40"), ("e41", "r1", "e2")])
    printed = run(
        "evaluate", bundle, "--test", facts, "--by-relation", "--predict-relations"
    ).stdout
    assert re.match(r"2 facts +MRR +MRR@10 +Hits@1 +Hits@3 +Hits@10\n", printed)
    write_facts(facts, [("e41", "r1", "e2"), ("e1", "r0", "nobody")])
    assert (
        "line 2: tail: unknown name 'nobody'"
        in run("evaluate", bundle, "--test", facts, expect=2).stderr
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict {bundle} --head asprin --relation r0", "Did you mean 'aspirin'"),
        ("predict {bundle} --head twin --relation r0", "e2, e3"),
        ("predict {bundle} --relation r0", "either --head or --tail"),
        ("predict {bundle} --head e1 --tail e2 --relation r0", "either --head or --tail"),
        ("predict {bundle} --head e1 --relation r0 -k 0", "k: "),
        ("evaluate {facts}", "a bundle is a folder"),
        ("train {facts} --out {bundle}", "--overwrite"),
        ("train {facts} --out {facts} --overwrite", "not a bundle"),
        ("train missing.tsv --out new", "missing.tsv: no such file"),
        ("train {facts} --out new --model transe", "'sparsemult', 'mdce'"),
        ("train {facts} --out new --columns head,tail", "--columns must name"),
        ("train {facts} --out new --time-limit nan", "positive number"),
        ("train {facts} --out new --time-limit 0.1", "leaves no time to train"),
    ],
)
def test_the_users_mistakes_exit_with_2(bundle, family_file, tmp_path, command, message):
    arguments = [word.format(bundle=bundle, facts=family_file) for word in command.split()]
    done = run(*arguments, expect=2, cwd=tmp_path)
    assert message in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(
        linkcast.InputError, match=r'torch is not .* pip install "\.\[cpu,train\]"$'
    ):
        extras.require("cpu", "train")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *LINKCAST[1:], "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(numpy|torch|pydantic|fastapi)$", imported, re.MULTILINE)


def test_the_demo_recovers_facts_and_prints_a_request_that_works():
    with serving(command="demo") as client:
        curl = shlex.split(wait_for(lambda: re.search(r"curl .*\n", client.log()))[0])
        assert len(client.post(curl[2], content=curl[-1]).json()["predictions"]) == 5
        hidden, recovered = re.search(r"Of (\d+) facts .*, (\d+) were", client.log()).groups()
        assert int(recovered) > int(hidden) / 2


def test_the_demo_graph_is_what_its_script_compiles(tmp_path):
    script = Path(__file__).parents[2] / "scripts/compile_demo_graph.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    for name in ("facts.tsv", "entities.tsv"):
        assert (tmp_path / name).read_bytes() == (GRAPH / name).read_bytes()
