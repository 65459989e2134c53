"""Top-k against brute force."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkcast
from support.handmade import Handmade, as_rows, whole_numbers

NAMES = st.integers(0, 59).map("e{}".format)
OPTIONS = {
    "k": st.integers(1, 70),
    "filter_known": st.booleans(),
    "types": st.lists(st.sampled_from(["even", "odd"]), max_size=3),
    "candidates": st.lists(NAMES, max_size=40),
    "exclude": st.lists(NAMES, max_size=40),
    "exclude_relations": st.lists(st.sampled_from(["r0", "r1", "r2"]), max_size=2),
}
QUERIES = st.one_of(
    st.fixed_dictionaries(
        {end: NAMES, "relation": st.sampled_from(["r0", "r1", "r2"])}, optional=OPTIONS
    )
    for end in ("head", "tail")
)


def loaded(model):
    with tempfile.TemporaryDirectory() as folder:
        return linkcast.load(model.write(Path(folder) / "bundle"))


@given(st.integers(0, 1000), st.sampled_from([60, 300]), st.lists(QUERIES, max_size=12))
def test_any_batch_with_any_filters_and_many_ties(seed, entities, queries):
    model = whole_numbers(entities, seed, symmetric=("r1",) * (seed % 2))
    results = loaded(model).predict_batch(queries)
    assert [as_rows(x) for x in results] == [model.brute_force(query) for query in queries]


def test_vectors_of_unequal_length():
    random = np.random.default_rng(0)
    table = random.normal(size=(3_000, 24)) * 10 ** random.uniform(-3, 2, (3_000, 1))
    model = Handmade(table, random.normal(size=(2, 24)), [("e0", "r0", "e1")])
    queries = [{"head": f"e{i}", "relation": "r0", "k": 25} for i in range(300)]
    for query, found in zip(queries, loaded(model).predict_batch(queries), strict=True):
        names, scores, _ = zip(*model.brute_force(query), strict=True)
        assert tuple(x.entity for x in found) == names
        assert [x.score for x in found] == pytest.approx(scores, rel=1e-4)


@pytest.mark.parametrize("known", [900, 5_000, 5_995, 6_000])
def test_a_head_whose_best_thousands_are_known(known):
    model = whole_numbers(6_000)
    best = np.argsort(-model.scores("e0", "r0"), kind="stable")[:known]
    model = Handmade(model.table, model.weights, [("e0", "r0", model.ids[i]) for i in best])
    queries = [
        {"head": head, "relation": "r0", "k": k} for head in ("e0", "e1") for k in (10, 1000)
    ]
    results = loaded(model).predict_batch(queries)
    assert [as_rows(x) for x in results] == [model.brute_force(query) for query in queries]
    assert len(results[1]) == min(1000, 6_000 - known)


@pytest.mark.parametrize("value", [0, 1])
def test_equal_scores_come_in_the_order_of_their_ids(value):
    model = Handmade(np.full((500, 4), value), np.ones((2, 4)), [("e7", "r0", "e1")])
    found = loaded(model).predict_tail("e7", "r0", k=4)
    assert [x.entity for x in found] == ["e0", "e10", "e100", "e101"]


def test_among_near_ties_a_smaller_k_is_a_prefix_alone_or_in_a_batch():
    random = np.random.default_rng(0)
    table = random.normal(size=(8, 64)).repeat(100, axis=0) + random.normal(size=(800, 64)) * 1e-7
    predictor = loaded(Handmade(table, random.normal(size=(2, 64)), [("e0", "r0", "e1")]))
    queries = [{"head": f"e{i}", "relation": "r0", "k": 800} for i in range(0, 800, 20)]
    longest = predictor.predict_batch(queries)
    for k in (1, 3, 50, 150):
        shorter = [query | {"k": k} for query in queries]
        assert predictor.predict_batch(shorter) == [x[:k] for x in longest]
        assert predictor.predict_tail(**shorter[1]) == longest[1][:k]
    scores = predictor.score([("e20", "r0", x.entity) for x in longest[1]])
    assert [x.score for x in scores] == [x.score for x in longest[1]]
