import dataclasses

import numpy as np
import pytest

from linkcast import ranking
from linkcast.bundle.reading import read_bundle
from linkcast.errors import InputError, NumericalError
from linkcast.evaluation import evaluate
from linkcast.graph.graph import Split
from support.handmade import Handmade, whole_numbers


@pytest.fixture
def split_model(model):
    return dataclasses.replace(model, splits=[(0, 0, 1, 2)[i % 4] for i in range(len(model.facts))])


def facts_in(model, *splits):
    return [fact for fact, split in zip(model.facts, model.splits, strict=True) if split in splits]


def plain_rank(scores, answer, known):
    rivals = [score for name, score in scores.items() if name != answer and name not in known]
    return (
        1 + sum(x > scores[answer] for x in rivals) + sum(x == scores[answer] for x in rivals) / 2
    )


def plain_ranks(model, facts, known, score):
    tails, heads = [], []
    for h, r, t in facts:
        for_tail, for_head = (
            dict(zip(model.ids, score(*x), strict=True)) for x in ((h, r, False), (t, r, True))
        )
        tails.append(plain_rank(for_tail, t, {c for a, b, c in known if (a, b) == (h, r)}))
        heads.append(plain_rank(for_head, h, {a for a, b, c in known if (b, c) == (r, t)}))
    return np.array([tails, heads])


@pytest.mark.parametrize("split", [Split.TEST, Split.VALID])
def test_metrics_follow_their_definitions(split_model, tmp_path, split, monkeypatch):
    monkeypatch.setattr(ranking, "_SCORES_PER_CHUNK", 1)
    model = split_model
    report = evaluate(read_bundle(model.write(tmp_path / "b")), split)
    # Validation figures must not be filtered by test facts.
    facts, known = facts_in(model, split), facts_in(model, *range(split + 1))
    ranks = plain_ranks(model, facts, known, model.scores)
    assert report["mrr"] == pytest.approx((1 / ranks).mean())
    assert report["mrr_at_10"] == pytest.approx(np.where(ranks > 10, 0, 1 / ranks).mean())
    assert [report[f"hits_at_{k}"] for k in (1, 3, 10)] == [(ranks <= k).mean() for k in (1, 3, 10)]
    assert report["by_direction"]["head"]["mrr"] == pytest.approx((1 / ranks[1]).mean())
    for row in report["by_relation"]:
        own = ranks[:, [fact[1] == row["relation"] for fact in facts]]
        assert (row["facts"], row["mrr"]) == (own.shape[1], pytest.approx((1 / own).mean()))

    def popularity(_, relation, for_head):
        answers = [h if for_head else t for h, r, t in facts_in(model, 0) if r == relation]
        return [answers.count(name) for name in model.ids]

    expected = (1 / plain_ranks(model, facts, known, popularity)).mean()
    assert report["popularity"]["mrr"] == pytest.approx(expected)


def test_relation_prediction(split_model, tmp_path):
    model, ranks, correct = split_model, [], []
    for h, r, t in facts_in(model, 2):
        scores = {x: model.scores(h, x)[model.ids.index(t)] for x in model.relations}
        ranks.append(plain_rank(scores, r, {x for x in scores if (h, x, t) in model.known}))
        best = [x for x in scores if scores[x] == max(scores.values())]
        correct.append((r in best) / len(best))
    found = evaluate(read_bundle(model.write(tmp_path / "b")), relations=True)[
        "relation_prediction"
    ]
    assert found["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert found["accuracy"] == pytest.approx(np.mean(correct))


def test_a_constant_scorer_gets_chance(tmp_path):
    facts = [(f"e{i}", "r0", f"e{i + 1}") for i in range(100)]
    model = Handmade(np.ones((999, 4)), np.ones((2, 4)), facts, [0, 2] * 50)
    report = evaluate(read_bundle(model.write(tmp_path / "b")))
    assert (report["mrr"], report["hits_at_10"]) == (pytest.approx(1 / 500), 0)


def test_nan_weights_stop_evaluation(split_model, tmp_path):
    bundle = read_bundle(split_model.write(tmp_path / "b"))
    table = split_model.table.copy()
    table[-1, 0] = np.nan
    broken = dataclasses.replace(bundle.members[0], table=table)
    with pytest.raises(NumericalError, match="NaN"):
        evaluate(dataclasses.replace(bundle, members=[broken]))


def test_facts_that_were_trained_on_never_count(split_model, tmp_path):
    bundle = read_bundle(split_model.write(tmp_path / "b"))
    assert evaluate(bundle, bundle.graph.facts_of(Split.TRAIN, Split.TEST)) == evaluate(bundle)
    with pytest.raises(InputError, match="trained on all"):
        evaluate(bundle, bundle.graph.facts_of(Split.TRAIN))
    with pytest.raises(InputError, match="no test facts"):
        evaluate(read_bundle(whole_numbers().write(tmp_path / "c")))
