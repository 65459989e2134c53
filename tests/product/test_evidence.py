"""Rules and paths against plain enumeration."""

import itertools
import json
import time
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkcast
from linkcast.evidence import counting
from linkcast.evidence.adjacency import Adjacency
from linkcast.evidence.counting import count_rules
from linkcast.evidence.long_paths import long_paths_between
from linkcast.evidence.paths import paths_between
from linkcast.evidence.reach import Reach
from linkcast.evidence.walks import Walker
from linkcast.graph.facts import KnownFacts
from support.graphs import family_facts, write_facts
from support.processes import run, serving

FACT = st.tuples(st.integers(0, 6), st.integers(0, 1), st.integers(0, 6))
FACTS = st.sets(FACT, min_size=1, max_size=25)


def every_path(facts, most=3):
    """For each pair of ends: the steps, and the entities between, of each path with no repeats."""
    links, found = defaultdict(list), defaultdict(set)
    for head, relation, tail in facts:
        links[head].append((2 * relation, tail))
        links[tail].append((2 * relation + 1, head))

    def walk(visited, steps):
        for step, other in links[visited[-1]] if len(steps) < most else ():
            if other not in visited:
                found[visited[0], other].add(((*steps, step), visited[1:]))
                walk((*visited, other), (*steps, step))

    for start in list(links):
        walk((start,), ())
    return found


def unpadded(row):
    return tuple(int(x) for x in row if x >= 0)


@given(FACTS)
def test_paths(facts):
    known, expected = KnownFacts(np.array(sorted(facts)), 7, 2), every_path(facts)
    for head, tail in itertools.permutations(range(7), 2):
        found = [
            tuple(map(unpadded, x)) for x in zip(*paths_between(known, head, tail), strict=True)
        ]
        assert sorted(found) == sorted(expected[head, tail])


@given(FACTS)
def test_long_paths(facts):
    known, expected = KnownFacts(np.array(sorted(facts)), 7, 2), every_path(facts, 5)
    for ends in ((0, 1), (2, 0), (3, 5)):
        paths = zip(*long_paths_between(known, *ends), strict=True)
        found = sorted(tuple(map(unpadded, x)) for x in paths)
        assert found == sorted(x for x in expected[ends] if len(x[0]) > 3)


@given(st.sets(FACT, min_size=1, max_size=12))
def test_walks_reach_what_each_rule_s_paths_do(facts):
    rows = np.array(sorted(facts))
    known, paths = KnownFacts(rows, 7, 2), every_path(facts)
    rules = count_rules(rows, known, range(2)).shown()
    both = rules.both_ways()
    confidences = {
        (x[0], unpadded(x[1:4])): y for x, y in zip(both.rows, both.confidence, strict=True)
    }
    entities, relations = np.divmod(np.arange(28), 4)
    reach = Reach(Walker(rules, Adjacency(known)).walk(entities, relations), 28, 7)
    expected = np.zeros((28, 7, 4))
    for (start, end), found in paths.items():
        for (steps, _), relation in itertools.product(found, range(4)):
            expected[4 * start + relation, end, len(steps) - 1] += confidences.get(
                (relation, steps), 0
            )
    sums = reach.features(np.tile(np.arange(7), (28, 1)))[..., 5:9]
    assert sums == pytest.approx(expected, abs=1e-5)


@given(FACTS)
def test_on_a_small_graph_every_rule_is_found_and_counted_exactly(facts):
    pairs_of_body, expected = defaultdict(set), {}
    for pair, paths in every_path(facts).items():
        for steps, _ in paths:
            pairs_of_body[steps].add(pair)
    for relation, (body, pairs) in itertools.product(range(2), pairs_of_body.items()):
        true = {(h, t) for h, r, t in facts if r == relation}
        cases = {pair for pair in pairs if pair[0] in {h for h, _ in true}}
        if len(cases & true) >= 2 and body != (2 * relation,):
            expected[2 * relation, body] = len(cases & true), len(cases)
    rows = np.array(sorted(facts))
    rules = count_rules(rows, KnownFacts(rows, 7, 2), range(2)).shown()
    assert {(x[0], unpadded(x[1:4])): (x[4], x[5]) for x in rules.rows.tolist()} == expected


def test_a_sample_around_a_hub_estimates_the_confidence_and_a_deadline_ends_the_count():
    random = np.random.default_rng(0)
    facts = [(x, 0, 0) for x in range(1, 401)]
    facts += [
        (a, 1, b) for a, b in itertools.permutations(range(1, 401), 2) if random.random() < 0.3
    ]
    rows = np.array(facts)
    known = KnownFacts(rows, 401, 2)
    rules = count_rules(rows, known, [1])
    (rule,) = np.flatnonzero((rules.bodies == [0, 1, -1, -1, -1]).all(axis=1))
    assert rules.rows[rule, -1] <= counting._MOST_WALKS
    assert rules.confidence[rule] == pytest.approx(0.3, abs=0.03)
    assert not len(count_rules(rows, known, [1], deadline=time.monotonic() - 1))


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """Siblings are stored one way and declared symmetric. The rules come from real training."""
    folder = tmp_path_factory.mktemp("evidence")
    facts = [x for x in family_facts() if x[1] != "sibling_of" or x[0] < x[2]]
    facts.remove(("f0_child1", "sibling_of", "f0_child2"))
    write_facts(folder / "train.tsv", facts)
    write_facts(folder / "entities.tsv", [("f0_child1", "Ann\x1b"), ("f0_child2", "Bob")])
    run(
        "train",
        folder,
        "--out",
        folder / "b",
        "--symmetric",
        "sibling_of",
        "--dim",
        16,
        "--epochs",
        40,
    )
    return folder / "b", set(facts)


def check(evidence, triple, facts):
    assert [x["confidence"] for x in evidence] == sorted(
        (x["confidence"] for x in evidence), reverse=True
    )
    for item in evidence:
        at = triple[0]
        for fact in ((x["head"], x["relation"], x["tail"]) for x in item["path"]):
            assert fact in facts
            assert fact != triple
            assert fact[::-1] != triple or triple[1] != "sibling_of"
            (at,) = set(fact[::2]) - {at}
        assert at == triple[2]
        assert 0 < item["confidence"] < 1 < item["support"]


def test_every_interface_gives_paths_of_stored_facts_from_the_head_to_the_tail(family):
    path, facts = family
    missing = ("f0_child2", "sibling_of", "f0_child1")
    with serving(path) as client:

        def explained(triple, k=50):
            query = dict(zip(("head", "relation", "tail"), triple, strict=True))
            return client.post("/explain", json=query | {"k": k}).json()

        for triple in [missing, *sorted(facts)[::15]]:
            answer = explained(triple)
            assert (answer["known"], answer["note"], bool(answer["evidence"])) == (
                triple in facts,
                None,
                True,
            )
            check(answer["evidence"], triple, facts)
        assert explained(("f0_child0", "sibling_of", "f1_child0"))["note"].startswith("No evidence")

        queries = [
            {end: "Bob", "relation": "sibling_of", "explain": True, "k": 2}
            for end in ("head", "tail")
        ]
        plain = queries[0] | {"explain": False}
        *results, last = client.post("/predict/batch", json={"queries": [*queries, plain]}).json()[
            "results"
        ]
        assert "evidence" not in last["predictions"][0]
        for result, order in zip(results, (1, -1), strict=True):
            for x in result["predictions"]:
                assert (
                    x["evidence"]
                    == explained(("f0_child2", "sibling_of", x["entity"])[::order], 3)["evidence"]
                )

        options = ["--head", "Bob", "--relation", "sibling_of"]
        printed = json.loads(run("explain", path, *options, "--tail", "f0_child1", "--json").stdout)
        assert printed == explained(missing, 5)
    text = run("predict", path, *options, "--explain", "-k", 2).stdout
    assert "  Bob " in text
    assert "> Ann\\x1b" in text or "- Ann\\x1b" in text


def test_rules_follow_their_relations_through_an_update_and_into_an_ensemble(family, tmp_path):
    path, _ = family
    new = [(f"f{x}_parent0", "adores", f"f{x}_child0") for x in range(6)]
    updated = linkcast.update(
        path, write_facts(tmp_path / "new.tsv", new), tmp_path / "b", epochs=1
    )
    triple = ("f5_child0", "lives_in", "town1")
    before, after = (x.explain(*triple).evidence for x in (linkcast.load(path), updated))
    assert [x.confidence for x in before] == [x.confidence for x in after] != []
    assert updated.explain("f9_parent0", "adores", "f9_child0").evidence
    run("ensemble", path, path, "--out", tmp_path / "both")
    assert linkcast.load(tmp_path / "both").explain(*triple).evidence == before


def test_a_bundle_without_rules_says_so(bundle):
    assert "holds no rules" in linkcast.load(bundle).explain("e1", "r0", "e2").note
