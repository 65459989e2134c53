"""A user's graph through training, updates, reloads and HTTP."""

import numpy as np
import pandas as pd
import pytest

import linkcast
from linkcast.bundle.reading import read_bundle
from linkcast.errors import InputError
from linkcast.graph.changing import changed_graph
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from support.drills import ADMIN, ADMIN_KEY
from support.graphs import family_facts, named_facts, write_facts
from support.processes import run, serving

AWKWARD = ["nan", "NA", "null", "00260881", "260881", "http://x.org/a.b.c", "2,4-D", '"lone']
TREATS = [(name, "treats", f"town{i % 4}") for i, name in enumerate(AWKWARD)]
OLD = [*family_facts(), *TREATS, ("town0", "treats_inverse", "NA")]
# Its names sort first, so every old entity's position moves.
NEWCOMER = [("a_baby", "child_of", f"f3_parent{i}") for i in range(2)] + [
    ("a_baby", "adores", "nan")
]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    path = tmp_path_factory.mktemp("updating") / "family"
    frame = pd.DataFrame(OLD, columns=["Subject", "Predicate", "Object"])
    labels = pd.DataFrame({"id": ["town0"], "label": ["Oldtown"]})
    linkcast.train(
        frame, path, entities=labels, symmetric=["sibling_of"], dim=32, epochs=150, patience=0
    )
    return path


def test_awkward_names_through_training_an_update_a_reload_and_http(first, tmp_path):
    path = tmp_path / "served"
    path.symlink_to(first)
    new = write_facts(tmp_path / "new.tsv", [*NEWCOMER, *TREATS])
    (tmp_path / "wrong.csv").write_text('"2,4-D",treats,town2\n')
    with serving(path, env={"LINKCAST_ADMIN_KEYS": ADMIN_KEY}) as client:

        def scored(facts):
            triples = [dict(zip(("head", "relation", "tail"), x, strict=True)) for x in facts]
            results = client.post("/score", json={"triples": triples}).json()["results"]
            return [x["error"]["code"] if "error" in x else x["known"] for x in results]

        assert scored(TREATS) == [True] * 8
        assert scored([("260881", "treats", "town3"), ("NA", "treats", "town0"), OLD[-1]]) == [
            False,
            False,
            True,
        ]
        assert scored([TREATS[0], NEWCOMER[0], TREATS[1]]) == [True, "unknown_name", True]

        run("update", first, new, "--retract", tmp_path / "wrong.csv", "--out", tmp_path / "second")
        path.unlink()
        path.symlink_to("second")
        assert client.post("/admin/reload", headers=ADMIN).is_success
        assert scored([*NEWCOMER, *TREATS]) == [True] * 9 + ["unknown_name", True]
        query = {"head": "a_baby", "relation": "sibling_of", "k": 4, "exclude": ["a_baby"]}
        found = client.post("/predict/tail", json=query).json()["predictions"]
        assert {x["entity"] for x in found} == {f"f3_child{i}" for i in range(4)}

    before, after = (read_bundle(x) for x in (first, tmp_path / "second"))
    assert named_facts(after.graph, Split.TEST) == named_facts(before.graph, Split.TEST)
    assert [after.graph.relations.ids[x] for x in after.graph.symmetric] == ["sibling_of"]
    old, new = (x.members[0].table[x.graph.entities.find("Oldtown", "")] for x in (before, after))
    assert old @ new / np.linalg.norm(old) / np.linalg.norm(new) > 0.8


def test_a_refit_learns_the_held_out_facts_and_can_no_longer_be_evaluated(first, tmp_path):
    tested = sorted(named_facts(read_bundle(first).graph, Split.TEST))
    refitted = linkcast.update(first, None, tmp_path / "all", refit=True)
    assert named_facts(refitted.graph, Split.TRAIN) == set(OLD)
    gains = [
        b.score - a.score
        for a, b in zip(linkcast.load(first).score(tested), refitted.score(tested), strict=True)
    ]
    assert np.mean(gains) > 0
    mrr = float(run("evaluate", first).stdout.split()[9])
    assert f"after an MRR of {mrr:.3f}" in run("evaluate", tmp_path / "all", expect=2).stderr


def test_training_for_one_relation_and_refitting_in_one_command(tmp_path, family_file):
    options = ["--target", "lives_in", "--refit", "--model", "mdce", "--dim", 16, "--epochs", 10]
    run("train", family_file, "--out", tmp_path / "b", *options)
    bundle = read_bundle(tmp_path / "b")
    assert bundle.graph.relations.ids[bundle.graph.target] == "lives_in"
    assert not bundle.graph.splits.any()
    assert bundle.members[0].before_refit["test_mrr"] > 0


def test_each_member_of_an_ensemble_is_updated(first, tmp_path):
    run("ensemble", first, first, "--out", tmp_path / "both")
    new = pd.DataFrame(NEWCOMER, columns=["head", "relation", "tail"])
    updated = linkcast.update(tmp_path / "both", new, tmp_path / "next", epochs=1)
    assert len(updated.details.members) == 2
    assert updated.score(NEWCOMER)[0].known


def test_errors_reach_python_with_their_cause(family_file, tmp_path):
    with pytest.raises(InputError, match=r"^blocks of 4 do not divide dim 10"):
        linkcast.train(family_file, tmp_path / "b", dim=10)
    (config := tmp_path / "c.toml").write_text("seed = 2027-01-04")
    with pytest.raises(InputError, match=r"^seed: a setting is"):
        linkcast.train(family_file, tmp_path / "b", config=config)
    with pytest.raises(InputError, match=r"^unknown setting 'dims'"):
        linkcast.train(family_file, tmp_path / "b", dims=10)
    with pytest.raises(InputError, match="not tuple"):
        linkcast.train(OLD, tmp_path / "b")


@pytest.fixture
def graph(family_file):
    return read_graph([family_file], symmetric=["sibling_of"], target="sibling_of")


def test_a_whole_export_again_changes_nothing(graph, family_file):
    same = changed_graph(graph, [family_file], [])
    assert (same.entities, same.symmetric, same.target) == (
        graph.entities,
        graph.symmetric,
        graph.target,
    )
    assert [named_facts(same, x) for x in Split] == [named_facts(graph, x) for x in Split]


def test_a_mirror_follows_its_fact(tmp_path):
    one_way = [x for x in family_facts() if x[1] != "sibling_of" or x[0] < x[2]]
    graph = read_graph([write_facts(tmp_path / "f.tsv", one_way)], symmetric=["sibling_of"])
    fact = next(x for x in named_facts(graph, Split.TEST) if x[1] == "sibling_of")
    mirror = write_facts(tmp_path / "mirror.tsv", [fact[::-1]])
    assert fact[::-1] in named_facts(changed_graph(graph, [mirror], []), Split.TEST)
    assert named_facts(changed_graph(graph, [], [mirror])) == set(one_way) - {fact}


def test_labels_change_and_are_not_taken_for_new_ids(graph, tmp_path):
    new = write_facts(tmp_path / "new.tsv", [("x", "lives_in", "town1")])
    (tmp_path / "entities.csv").write_text("id,label\ntown0,Oldtown\nx,Xavier\n")
    graph = changed_graph(graph, [new, tmp_path / "entities.csv"], [])
    assert graph.find("Xavier", "lives_in", "Oldtown") == graph.find("x", "lives_in", "town0")
    with pytest.raises(InputError, match="'Oldtown' is the label of 'town0'"):
        changed_graph(graph, [write_facts(new, [("x", "lives_in", "Oldtown")])], [])


def test_a_retraction_that_matches_nothing_is_reported(graph, tmp_path, caplog):
    rows = [family_facts()[0], ("town0", "lives_in", "town1"), ("nobody", "lives_in", "town1")]
    changed = changed_graph(graph, [], [write_facts(tmp_path / "r.tsv", rows)])
    assert named_facts(graph) - named_facts(changed) == {rows[0]}
    assert "line 2: not a fact of the graph; 2 such rows" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("person", "verb", "place"), ("x", "lives_in", "town1")], "If it is a header"),
        ([("f0_child0", "town1", "lives_in")], "another order"),
    ],
)
def test_new_facts_whose_columns_were_not_named(graph, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        changed_graph(graph, [write_facts(tmp_path / "new.tsv", rows)], [])


def test_labels_alone_add_no_fact(graph, tmp_path):
    path = write_facts(
        tmp_path / "entities.tsv", [("id", "label", "type"), ("town0", "Old", "town")]
    )
    changed = changed_graph(graph, [path], [])
    assert named_facts(changed) == named_facts(graph)
    assert changed.entities.label(changed.entities.find("town0", "")) == "Old"
