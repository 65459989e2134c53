"""Reranking, confidence and probability, on a graph that paths explain better than a weak model."""

import dataclasses
import json
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import linkcast
from linkcast.bundle.reading import read_bundle
from linkcast.bundle.writing import write_bundle
from linkcast.graph.graph import Split
from support.graphs import family_facts, named_facts, write_facts
from support.processes import problem, run, serving

WEAK = ["--dim", 8, "--epochs", 12]


def write_split(folder, other_tests=None):
    facts = np.random.default_rng(0).permutation(family_facts(60)).tolist()
    write_facts(folder / "train.tsv", facts[500:])
    write_facts(folder / "valid.tsv", facts[:300])
    write_facts(folder / "test.tsv", other_tests or facts[300:500])
    names = sorted({x for fact in facts for x in fact[::2]})
    write_facts(folder / "entities.tsv", [(x, x, x.split("_")[-1].rstrip("0123")) for x in names])
    return folder


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reranking")
    run("train", write_split(folder / "data"), "--out", folder / "b", *WEAK)
    return folder / "b"


@pytest.fixture(scope="module")
def trained(path):
    return linkcast.load(path)


def evaluated(path, *options):
    return json.loads(run("evaluate", path, "--json", *options).stdout)


def test_the_ranker_lifts_test_accuracy_and_both_numbers_hold_on_test_facts(path):
    plain, reranked = (evaluated(path, "--calibration", *x) for x in ([], ["--rerank"]))
    assert reranked["reranked"]
    assert reranked["mrr"] > max(plain["mrr"] + 0.2, 0.9)
    for report in (plain, reranked):
        assert report["calibration"]["confidence"]["error"] < 0.04
        assert report["calibration"]["probability"]["error"] < 0.08
    assert "learn from" in run("evaluate", path, "--split", "valid", "--rerank", expect=2).stderr
    disguised = ["--test", path.parent / "data/valid.tsv", "--rerank"]
    assert "learned from all" in run("evaluate", path, *disguised, expect=2).stderr


def test_evaluation_ranks_as_a_service_without_the_test_facts_would(path, tmp_path):
    """The validation facts go too, since evaluation's paths do not use them."""
    bundle = read_bundle(path)
    graph, kept = bundle.graph, bundle.graph.splits != Split.VALID

    def written(name, chosen):
        part = dataclasses.replace(graph, facts=graph.facts[chosen], splits=graph.splits[chosen])
        write_bundle(tmp_path / name, part, bundle.members, bundle.rules, bundle.learned)
        return tmp_path / name

    served, answers = linkcast.load(written("served", graph.splits == 0)), defaultdict(set)
    for head, relation, tail in named_facts(graph, Split.TEST):
        answers["head", head, relation].add(tail)
        answers["tail", tail, relation].add(head)
    ranks = []
    for (end, entity, relation), true in answers.items():
        query = {end: entity, "relation": relation, "k": 1000, "rerank": True}
        order = [x.entity for x in served.predict_batch([query])[0]]
        ranks += [1 + len(set(order[: order.index(x)]) - true) for x in true]
    report = evaluated(written("measured", kept), "--rerank")
    assert report["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter_known": False},
        {"types": ["child"]},
        {"exclude": ["f3_child1"], "exclude_relations": ["parent_of"]},
        {"candidates": ["f3_child1", "town0", "f9_parent0"]},
        {"candidates": []},
    ],
)
def test_reranking_keeps_the_promises(trained, options):
    for end in ("head", "tail"):
        query = {end: "f3_child0", "relation": "sibling_of", "k": 1000, **options}
        sizes = (1000, 1, 7, 55, 70)
        plain, whole, *cut = trained.predict_batch(
            [query, *(query | {"k": k, "rerank": True} for k in sizes)]
        )
        assert {x.entity: (x.score, x.known) for x in whole} == {
            x.entity: (x.score, x.known) for x in plain
        }
        assert cut == [whole[:k] for k in sizes[1:]]
        assert trained.predict_batch([query | {"rerank": True}]) == [whole]
        pool = [x for x in whole if x.rerank_score is not None]
        assert pool == sorted(
            whole[: len(pool)], key=lambda x: (-x.rerank_score, -x.score, x.entity)
        )
        assert {x.entity for x in plain[:50]} <= {x.entity for x in pool}
        rest = [x.entity for x in whole[len(pool) :]]
        assert rest == [x.entity for x in plain if x.entity in rest]
        for ordered in (plain, pool):
            chances = [x.confidence for x in ordered if x.entity != query[end]]
            assert chances == sorted(chances, reverse=True)
            assert all(0 <= x <= 1 for x in chances)


def test_nobody_is_likely_to_be_their_own_sibling_whatever_the_score(trained):
    names = [f"f{x}_child0" for x in range(60)]
    lists = trained.predict_batch([{"head": x, "relation": "sibling_of", "k": 3} for x in names])
    own = [y for x, found in zip(names, lists, strict=True) for y in found if y.entity == x]
    assert len(own) > 5
    assert max(x.confidence for x in own) < 0.02


def test_no_filter_changes_what_is_said_of_a_candidate(trained):
    for rerank in (False, True):
        third = trained.predict_tail("f3_child0", "sibling_of", 3, rerank=rerank)[2]
        (alone,) = trained.predict_tail(
            "f3_child0", "sibling_of", rerank=rerank, candidates=[third.entity]
        )
        assert vars(alone) == pytest.approx(vars(third) | {"rank": 1}, abs=1e-5)


def test_every_interface_agrees_and_a_base_rate_follows_bayes(path, trained, tmp_path):
    query = {"head": "f3_child0", "relation": "sibling_of", "rerank": True}
    triple = {"head": "f3_child0", "relation": "sibling_of", "tail": "f7_child0"}
    expected = [vars(x) for x in trained.predict_batch([query])[0]]
    even, rare = (trained.score([triple], base_rate=x)[0].probability for x in (0.5, 0.01))
    assert rare / (1 - rare) == pytest.approx(even / (1 - even) / 99)
    with serving(path) as client:
        answer = client.post("/predict/tail", json=query).json()
        assert (answer["predictions"], answer["reranked"]) == (expected, True)
        assert "note" not in answer
        for given, rate, chance in (({}, 0.5, even), ({"base_rate": 0.01}, 0.01, rare)):
            scored = client.post("/score", json={"triples": [triple], **given}).json()
            assert (scored["base_rate"], scored["results"][0]["probability"]) == (rate, chance)
        for rate in (0, 1, "0.5"):
            refused = client.post("/score", json={"triples": [triple], "base_rate": rate})
            assert problem(refused, 422)["field"] == "base_rate"
    options = ["--head", "f3_child0", "--relation", "sibling_of", "--rerank", "--json"]
    assert json.loads(run("predict", path, *options).stdout) == answer
    table = trained.predict_frame(pl.DataFrame({"head": ["f3_child0"]}), "sibling_of", rerank=True)
    for name in ("confidence", "rerank_score"):
        assert table[name].to_list() == pytest.approx([x[name] for x in expected])
    triples = write_facts(tmp_path / "in.tsv", [triple.values()])
    run("score", path, triples, "--out", tmp_path / "out.csv", "--base-rate", 0.01)
    assert pl.read_csv(tmp_path / "out.csv")["probability"][0] == pytest.approx(rare)


def test_other_test_facts_change_no_weight_rule_ranker_or_calibration(path, tmp_path):
    tests = [("a_stranger", "sibling_of", "f1_child0"), ("f2_child0", "sibling_of", "f1_child0")]
    run("train", write_split(tmp_path / "data", tests), "--out", tmp_path / "b", *WEAK)
    for name in ("rules.npy", "learned.json", "learned.npz", "members/0/parameters.safetensors"):
        assert (tmp_path / "b" / name).read_bytes() == (path / name).read_bytes(), name
    tables = [read_bundle(x).members[0].table for x in (path, tmp_path / "b")]
    assert np.array_equal(tables[0], tables[1][1:])


def test_a_refit_keeps_what_was_learned_and_an_update_learns_again(path, tmp_path):
    linkcast.update(path, None, tmp_path / "refit", refit=True, epochs=1)
    assert (tmp_path / "refit/learned.npz").read_bytes() == (path / "learned.npz").read_bytes()
    new = write_facts(tmp_path / "new.tsv", [("f1_parent0", "adores", "a_cat")])
    updated = linkcast.update(path, new, tmp_path / "updated", epochs=1)
    refitted = linkcast.update(path, new, tmp_path / "both", refit=True, epochs=1)
    before, after = linkcast.load(path).learned.ranker, refitted.learned.ranker
    assert np.array_equal(after.own, np.r_[np.zeros_like(before.own[:2]), before.own])
    assert updated.predict_tail("f2_parent0", "adores", rerank=True)[0].confidence is not None
    assert evaluated(tmp_path / "updated", "--rerank")["mrr"] > 0.9


def test_an_ensemble_learns_its_own_and_given_negatives_are_used(path, tmp_path):
    data = write_split(tmp_path / "data")
    for name, step in (("valid", 1), ("test", 2)):
        false = [(f"f{x}_child0", "sibling_of", f"f{x + step}_child1") for x in range(55)]
        write_facts(data / f"{name}_negatives.tsv", [*false, ("nobody", "sibling_of", "town0")])
    said = run("train", data, "--out", tmp_path / "b", *WEAK, "--model", "complex").stderr
    assert "left out 1 triples" in said
    run("ensemble", tmp_path / "b", path, "--out", tmp_path / "both")
    report = evaluated(tmp_path / "both", "--rerank", "--calibration")
    check = report["calibration"]["probability"]
    assert (check["negatives"], check["examples"]) == ("given", 255)
    assert report["mrr"] > 0.9
    both = linkcast.load(tmp_path / "both")
    assert both.learned.record["negatives"] == "given"
    assert both.predict_head("f3_child0", "parent_of", rerank=True)[0].rerank_score is not None


def test_what_is_learned_on_a_target_is_not_claimed_for_other_relations(tmp_path):
    facts = write_facts(tmp_path / "facts.tsv", family_facts(60))
    run("train", facts, "--out", tmp_path / "b", *WEAK, "--target", "sibling_of")
    with serving(tmp_path / "b") as client:
        queries = [
            {"head": "f3_child0", "relation": x, "rerank": True} for x in ("sibling_of", "child_of")
        ]
        own, other = client.post("/predict/batch", json={"queries": queries}).json()["results"]
    assert (own["reranked"], other["reranked"]) == (True, False)
    assert 0 <= own["predictions"][0]["confidence"] < 0.05  # Every sibling is known.
    assert other["predictions"][0]["confidence"] is None
    assert "--target" in other["note"]


def test_a_graph_too_small_to_calibrate_gives_neither_number_and_says_why(family_file, tmp_path):
    assert "needs 50 validation" in run("train", family_file, "--out", tmp_path / "b", *WEAK).stderr
    query = {"head": "f3_child0", "relation": "sibling_of"}
    with serving(tmp_path / "b") as client:
        plain, asked = (
            client.post("/predict/tail", json=query | x).json() for x in ({}, {"rerank": True})
        )
        scored = client.post("/score", json={"triples": [query | {"tail": "town0"}]}).json()
    assert asked == plain | {"reranked": False}
    assert plain["predictions"][0]["confidence"] is scored["results"][0]["probability"] is None
    assert "needs 50 validation" in plain["note"] == scored["note"]
