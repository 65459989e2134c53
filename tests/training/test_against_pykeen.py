"""PyKEEN's evaluator, on the graphs that it ships, as an independent check of our metrics."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from linkcast.bundle.reading import read_bundle
from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.graph.graph import Split
from linkcast.ranking import filtered_ranks, summarise
from support.processes import run


@pytest.fixture(scope="module")
def pykeen(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSTOW_HOME", str(tmp_path_factory.mktemp("pystow")))
        import pykeen.datasets
        import pykeen.evaluation
    return pykeen


def pykeen_metrics(pykeen, graph, score):
    """PyKEEN filters and ranks; it gets only `score(entities, directed relations)` from us."""
    from pykeen.evaluation.evaluator import create_sparse_positive_filter_, filter_scores_

    evaluator = pykeen.evaluation.RankBasedEvaluator()
    test, known = (torch.tensor(x).long() for x in (graph.facts_of(Split.TEST), graph.facts))
    for target, given, asked in (("tail", 0, 2), ("head", 2, 0)):
        scores = torch.tensor(score(test[:, given].numpy(), 2 * test[:, 1].numpy() + (asked == 0)))
        answers = torch.arange(len(test)), test[:, asked]
        true_scores = scores[answers]
        others, _ = create_sparse_positive_filter_(test, known, filter_col=asked)
        filter_scores_(scores, others)[answers] = true_scores
        evaluator.process_scores_(test, target, scores, true_scores[:, None])
    results = evaluator.finalize()
    names = {"mrr": "inverse_harmonic_mean_rank"} | {
        f"hits_at_{k}": f"hits_at_{k}" for k in (1, 3, 10)
    }
    return {ours: results.get_metric(f"both.realistic.{theirs}") for ours, theirs in names.items()}


@pytest.mark.parametrize(
    ("name", "model", "floor"), [("umls", "sparsemult", 0.85), ("kinships", "mdce", 0.75)]
)
def test_evaluate_agrees_with_pykeen(pykeen, tmp_path, name, model, floor):
    data = Path(pykeen.datasets.__file__).parent / name
    run("train", data, "--out", tmp_path / "bundle", "--model", model, "--epochs", 30)
    report = json.loads(run("evaluate", tmp_path / "bundle", "--json").stdout)
    bundle = read_bundle(tmp_path / "bundle")
    graph, table = bundle.graph, bundle.members[0].table
    encoder = Encoder(bundle.members[0].encoder, len(graph.relations), Engine(1))

    def score(entities, relations):
        return encoder(table[entities], relations) @ table.T

    expected = pykeen_metrics(pykeen, graph, score)
    assert {key: report[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert report["facts"] == len((data / "test.txt").read_text().splitlines())
    assert report["mrr"] > floor

    def coarse(entities, relations):
        """Scores with many ties."""
        return np.round(score(entities, relations) / 3)

    ranks = filtered_ranks(coarse, graph.facts_of(Split.TEST), graph.index(graph.facts))
    expected = pykeen_metrics(pykeen, graph, coarse)
    assert {key: summarise(ranks)[key] for key in expected} == pytest.approx(expected, abs=1e-3)
