"""Calibration against known chances and scikit-learn, and the ranker against torch."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from linkcast.evidence.calibration import fit_calibration
from linkcast.evidence.corrupting import corrupted
from linkcast.evidence.pools import PoolMaker
from linkcast.evidence.rules import Rules
from linkcast.graph.facts import KnownFacts, both_directions
from linkcast.graph.reading import read_graph
from linkcast_train import learning, ranker_fitting
from linkcast_train.graph import TrainingGraph
from linkcast_train.probability import examples_of, fit_probability
from linkcast_train.ranker_fitting import Lessons


def test_each_relation_gets_its_own_curve_and_a_rare_one_the_pooled():
    random = np.random.default_rng(0)
    relations = np.r_[random.integers(0, 2, 40_000), [2] * 10]
    scores = random.normal(5, 2, len(relations))
    chances = 1 / (1 + np.exp(np.where(relations, 2 * (7 - scores), 4 - scores)))
    truth = random.random(len(scores)) < chances
    fitted = fit_calibration(4, relations, truth, scores)
    assert np.abs(fitted.chances(relations, scores) - chances)[:-10].mean() < 0.01
    pooled = LogisticRegression(C=1e4).fit(scores[:, None], truth)
    assert fitted.pooled == pytest.approx([*pooled.intercept_, *pooled.coef_[0]], abs=0.01)
    assert not fitted.own[2:].any()


def test_a_higher_score_never_means_a_lower_chance():
    scores, relations = np.linspace(-3, 3, 200), np.zeros(200, int)
    chances = fit_calibration(1, relations, scores < -1.5, scores).chances(relations, scores)
    assert chances == pytest.approx(0.25, abs=0.01)


def test_a_type_that_only_a_test_fact_gives_does_not_reach_calibration(tmp_path):
    (tmp_path / "train.ttl").write_text("<x:a> <x:r> <x:b> . <x:b> a <x:Drug> .")
    (tmp_path / "test.ttl").write_text("<x:a> a <x:Drug> .")
    graph = read_graph([tmp_path])
    assert graph.entities.types == ["", "x:Drug", "x:Drug"]
    assert learning._types(graph, TrainingGraph.of(graph)) == ["", "", "x:Drug"]


def test_the_knots_mend_a_curve_that_is_not_logistic():
    random = np.random.default_rng(0)
    scores, relations = random.uniform(-4, 4, 50_000), np.zeros(50_000, int)
    chances = 0.6 / (1 + np.exp(-3 * scores))
    fitted = fit_calibration(1, relations, random.random(len(scores)) < chances, scores)
    assert np.abs(fitted.chances(relations, scores) - chances).mean() < 0.04


def test_negatives_for_one_relation_bias_neither_it_nor_the_others():
    """Scores are normal around 2 if true and -2 if false, so 0 is an even chance and 0.5 is .88."""
    random = np.random.default_rng(0)
    facts = random.integers([3_000, 3, 3_000], size=(12_000, 3))
    graph = TrainingGraph(np.arange(3_000), np.arange(3), facts[:9_000], facts[9_000:])
    examples = examples_of(graph, random.integers([3_000, 1, 3_000], size=(9_000, 3)), [""] * 3_000)
    scores = random.normal(np.where(examples.truth, 2, -2))
    fitted, relations = fit_probability(examples, scores, 6), np.arange(6)
    for score, chance in ((0, 0.5), (0.5, 0.88)):
        found = fitted.chances(relations, np.full(6, score))
        assert found == pytest.approx(chance, abs=0.13)


def test_a_pool_can_be_made_for_no_query():
    known, nothing = KnownFacts(np.array([[0, 0, 1]]), 2, 1), np.empty(0, int)
    pools = PoolMaker(Rules(), known).from_all_scores(nothing, nothing, np.empty((0, 2)), known)
    assert pools.features.shape[:2] == (0, 64)


def test_corruptions_match_the_type_or_else_the_relation_and_are_not_facts():
    facts = np.array([(x, x % 2, 20 + x) for x in range(20)])
    known, rows = KnownFacts(facts, 40, 2), both_directions(facts)
    for types, kind in (([f"t{x % 3}" for x in range(40)], lambda x: x % 3),
                        ([""] * 40, lambda x: x % 2 + 2 * (x < 20))):  # fmt: skip
        true, false = corrupted(rows, known, types)
        assert np.array_equal(true, rows)
        assert np.array_equal(kind(false[:, 2]), kind(true[:, 2]))
        assert not known.contains(*false.T).any()


def test_the_stored_ranker_is_the_mean_of_its_networks():
    torch.manual_seed(0)
    features, relations = 3 * torch.randn(5, 64, 9) + 1, torch.tensor([0, 3, 1, 1, 2])
    networks = [ranker_fitting._Network(features[0], 4) for _ in range(3)]
    for network in networks:
        network.own.data.normal_()
    expected = torch.stack([x(relations, features) for x in networks]).mean(0).detach().numpy()
    found = ranker_fitting._exported(networks)(relations.numpy(), features.numpy())
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("is_informative", [False, True])
def test_a_ranker_is_kept_only_where_it_helps(is_informative):
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 20, 4)).astype("f4")
    merits = 2 * features[..., 0] + 2 * is_informative * features[..., 1]
    truth = np.eye(20, dtype=bool)[(merits + random.gumbel(size=merits.shape)).argmax(axis=1)]
    each = np.arange(600), np.zeros(600, int), np.ones(600, int)
    lessons = Lessons(
        *each, features[..., 0], features, np.ones_like(truth), np.zeros_like(truth), truth
    )
    ranker, *_ = learning._ranker(lessons, 1, np.inf)
    assert (ranker is not None) == is_informative
