import json

import pytest

import linkcast
from linkcast.errors import InputError
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from support.graphs import family_facts, named_facts, write_facts
from support.processes import run

FACTS = family_facts()


def test_counts_and_what_would_flatter_an_evaluation(tmp_path):
    copies = [(h, "resides_in", t) for h, r, t in FACTS if r == "lives_in"]
    one_way = [(f"town{x}", "borders", f"town{x + 1}") for x in range(3)]
    test = [("f0_child0", "child_of", "f0_parent0"), ("stranger", "lives_in", "town0")]
    train = [x for x in FACTS if x not in test] + copies + one_way
    write_facts(tmp_path / "train.tsv", train + train[:3])
    write_facts(tmp_path / "valid.tsv", [("town0", "borders", "town0"), train[0]])
    write_facts(tmp_path / "test.tsv", test)
    report = json.loads(run("inspect", tmp_path, "--json").stdout)
    assert (report["entities"], report["relations"], report["triples"]) == (77, 6, len(train) + 3)
    assert (report["duplicates"], report["in_two_splits"], report["self_loops"]) == (4, 1, 1)
    assert report["degrees"]["min"] == report["degrees"]["entities_in_one_fact"] == 1
    assert report["held_out"]["test"] == {
        "facts": 2,
        "ends_linked_in_train": 1,
        "ends_linked_backwards_in_train": 1,
        "entities_missing_from_train": 1,
        "facts_with_such_an_entity": 1,
    }

    def pairs(key):
        return {(x["relation"], x["of"]): x["share"] for x in report[key]}

    assert pairs("inverse_relations") == {
        ("child_of", "parent_of"): 1,
        ("parent_of", "child_of"): 1,
    }
    assert pairs("duplicate_relations") == {
        ("lives_in", "resides_in"): 72 / 73,
        ("resides_in", "lives_in"): 1,
    }
    looks = {x["relation"]: x["because"] for x in report["looks_symmetric"]}
    assert looks == {"borders": "name", "sibling_of": "mirrors"}
    assert "--symmetric borders --symmetric sibling_of" in run("inspect", tmp_path).stdout


def test_a_bundle(bundle, model):
    report = linkcast.inspect(bundle)
    assert (report["triples"], report["types"]) == (len(model.facts), {"even": 30, "odd": 30})
    assert report["model"]["version"] in run("inspect", bundle).stdout


def test_a_symmetric_fact_and_its_mirror_share_a_split(family_file):
    graph = read_graph([family_file], symmetric=["sibling_of"])
    assert named_facts(graph) == set(FACTS)
    for split in Split:
        siblings = {x for x in named_facts(graph, split) if x[1] == "sibling_of"}
        assert siblings == {x[::-1] for x in siblings} != set()


def test_a_given_test_fact_whose_mirror_is_trained_on_is_no_test_fact(tmp_path):
    write_facts(tmp_path / "train.tsv", [x for x in FACTS if x[0] < x[2]])
    write_facts(tmp_path / "test.tsv", [x for x in FACTS if x[0] > x[2]])
    tested = named_facts(read_graph([tmp_path], symmetric=["sibling_of"]), Split.TEST)
    assert {relation for _, relation, _ in tested} == {"parent_of"}


def test_only_the_target_is_held_out(family_file):
    graph = read_graph([family_file], target="lives_in")
    for split in (Split.VALID, Split.TEST):
        assert [relation for _, relation, _ in named_facts(graph, split)] == ["lives_in"] * 8


def test_a_target_that_cannot_be_validated_on_and_an_unknown_relation(tmp_path):
    path = write_facts(tmp_path / "f.tsv", [*FACTS, ("town0", "rare", "town1")])
    with pytest.raises(InputError, match="no fact to spare"):
        read_graph([path], target="rare")
    assert (
        "Did you mean 'sibling_of'"
        in run("inspect", path, "--symmetric", "sibling", expect=2).stderr
    )
