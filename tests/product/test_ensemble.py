import dataclasses
import json

import numpy as np
import pytest
from scipy.stats import rankdata

import linkcast
from support.handmade import as_rows, whole_numbers
from support.processes import run, serving


@pytest.fixture(scope="module")
def members(model):
    splits = [(0, 2)[i % 2] for i in range(len(model.facts))]
    tables = (whole_numbers(seed=seed).table for seed in (1, 2, 3))
    return [dataclasses.replace(model, table=table, splits=splits) for table in tables]


@pytest.fixture(scope="module")
def joined(members, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ensemble")
    run(
        "ensemble",
        *(x.write(folder / f"m{i}") for i, x in enumerate(members)),
        "--out",
        folder / "all",
    )
    return folder / "all"


def mean_log_rank(members, *query):
    return -np.mean([np.log(rankdata(-x.scores(*query))) for x in members], axis=0).astype("f4")


def test_an_ensemble_equals_brute_force(members, joined):
    predictor = linkcast.load(joined)
    for name in members[0].ids:
        for end, options in (
            ("head", {"k": 60}),
            ("tail", {"types": ["odd"], "filter_known": False}),
        ):
            query = {end: name, "relation": "r1", **options}
            expected = members[0].brute_force(
                query, mean_log_rank(members, name, "r1", end == "tail")
            )
            assert as_rows(predictor.predict_batch([query])[0]) == expected


def test_it_serves_and_evaluates_like_any_bundle(members, joined):
    triples = [{"head": "e1", "relation": "r0", "tail": name} for name in members[0].ids]
    with serving(joined) as client:
        results = client.post("/score", json={"triples": triples}).json()["results"]
    assert [x["score"] for x in results] == mean_log_rank(members, "e1", "r0").tolist()
    assert json.loads(run("evaluate", joined, "--json").stdout)["facts"] == members[0].splits.count(
        2
    )


def test_other_graphs_and_other_splits_are_refused(joined, bundle, tmp_path):
    other = whole_numbers(seed=1).write(tmp_path / "other")
    for second, message in ((other, "different graphs"), (bundle, "split the graph differently")):
        assert (
            message in run("ensemble", joined, second, "--out", tmp_path / "out", expect=2).stderr
        )
    assert not (tmp_path / "out").exists()
