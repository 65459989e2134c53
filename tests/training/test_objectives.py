"""The hand-written gradients against autograd through torch's own losses."""

import copy
import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn import functional

from linkcast_train import objectives
from linkcast_train.batches import Examples
from linkcast_train.models import MODELS
from linkcast_train.objectives import AllTails, SampledTails
from linkcast_train.settings import Settings

CPU = torch.device("cpu")


def prepared(trained, **settings):
    torch.manual_seed(0)
    settings = Settings(dim=12, kernels=4, init_scale=0.5, batch_size=50, **settings)
    model = MODELS[settings.model](settings, len(trained.entities), 2 * len(trained.relations))
    examples = Examples(trained, settings, CPU)
    return model, examples, next(examples.shuffled(50))


def plain_losses(model, batch, added=0):
    settings = model.settings
    scores = model(model.table[batch.heads], batch.relations) @ model.table.T + added
    answers = torch.zeros_like(scores)
    for row in range(len(answers)):
        answers[row, batch.tails[batch.offsets[row] : batch.offsets[row + 1]]] = 1
    smoothing = settings.label_smoothing
    if settings.loss == "softmax":
        shares = answers / answers.sum(1, keepdim=True)
        return functional.cross_entropy(scores, shares, label_smoothing=smoothing, reduction="none")
    targets = answers * (1 - smoothing) + smoothing / answers.shape[1]
    return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(1)


@pytest.mark.parametrize(("chunk", "alignment"), [(7, 8), (256, 1)])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("loss", ["softmax", "binary"])
@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_autograd(trained, name, loss, smoothing, chunk, alignment, monkeypatch):
    monkeypatch.setattr(objectives, "chunk_rows", lambda *_: chunk)
    monkeypatch.setitem(objectives._ALIGNMENT, "cpu", alignment)
    model, _, batch = prepared(
        trained, model=name, loss=loss, label_smoothing=smoothing, tail_bias=True
    )
    plain = copy.deepcopy(model)
    objective = AllTails(model, torch.float32)
    objective.backward(batch)  # What one step leaves behind must not reach the next.
    objective.backward(batch)

    (plain_losses(plain, batch) * batch.weights).mean().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize("loss", ["softmax", "binary"])
def test_the_reported_loss_is_right_on_average(trained, loss):
    model, _, batch = prepared(trained, loss=loss, label_smoothing=0.1)
    objective, counts = AllTails(model, torch.float32), batch.offsets.diff()
    draws = [
        batch.tails[batch.offsets[:-1] + turn % counts]
        for turn in range(math.lcm(*counts[:16].tolist()))
    ]
    reported = [objective.backward(batch._replace(drawn_tails=drawn)) for drawn in draws]
    assert len(draws) > 1
    torch.testing.assert_close(torch.stack(reported).mean(), plain_losses(model, batch)[:16].mean())


@pytest.mark.parametrize("most", [1, 2])
def test_cutting_queries_into_rows_keeps_an_epochs_gradient(trained, most):
    gradients = []
    for answers_per_row in (0, most):
        model, examples, _ = prepared(
            trained, answers_per_row=answers_per_row, max_query_weight=2.0
        )
        (batch,) = examples.shuffled(len(examples))
        AllTails(model, torch.float32).backward(batch)
        gradients.append(model.table.grad)
    assert batch.offsets.diff().max() == most
    torch.testing.assert_close(*gradients)


def test_a_self_margin_spares_the_relations_that_have_a_self_loop(trained, monkeypatch):
    monkeypatch.setattr(objectives, "chunk_rows", lambda *_: 7)
    model, _, batch = prepared(trained, self_margin=2.0)
    plain, facts = copy.deepcopy(model), np.array([[3, 1, 3], [3, 0, 4]])
    AllTails(model, torch.float32, None, objectives.self_margins(model, facts)).backward(batch)

    is_own = functional.one_hot(batch.heads, len(model.table))
    added = 2.0 * is_own * (batch.relations[:, None] // 2 != 1)
    assert 0 < added.count_nonzero() < len(added)
    (plain_losses(plain, batch, added) * batch.weights).mean().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-4, atol=1e-5)


def test_penalties_reach_every_gradient(trained):
    model, _, batch = prepared(trained, n3=0.1, dura=0.2, relation_prediction=0.3)
    plain = copy.deepcopy(model)
    AllTails(model, torch.float32).backward(batch)

    h, r, t = plain.table[batch.heads], batch.relations, plain.table[batch.drawn_tails]
    n3 = sum(x.abs().pow(3).flatten(1).sum(1) for x in (h, plain.relation[r], t))
    penalties = 0.1 * n3 + 0.2 * plain.dura(h, r, t) + 0.3 * plain.relation_loss(h, r, t)
    ((plain_losses(plain, batch) + penalties) * batch.weights).mean().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("loss", ["softmax", "binary"])
@pytest.mark.parametrize("name", ["sparsemult", "mdce"])
def test_bfloat16_points_the_same_way(trained, name, loss):
    model, _, batch = prepared(trained, model=name, loss=loss)
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        AllTails(model, dtype).backward(batch)
        gradients.append(torch.cat([x.grad.flatten() for x in model.parameters()]))
    assert functional.cosine_similarity(*gradients, dim=0) > 0.99


def test_a_large_sample_gives_the_full_softmax_gradient(trained):
    model, examples, batch = prepared(trained, negatives=100_000, optimizer="adagrad")
    plain = copy.deepcopy(model)
    SampledTails(model, examples, torch.float32).backward(batch)
    plain_losses(plain, batch).mean().backward()
    assert model.table.grad.is_sparse
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        assert (ours.grad.to_dense() - theirs.grad).norm() < 0.02 * theirs.grad.norm()


@pytest.mark.parametrize("given", [{}, {"negatives": 5}, {"answers_per_row": 2}])
def test_an_epoch_asks_every_training_fact_once_in_each_direction(trained, given):
    seen, settings = Counter(), Settings(optimizer="adagrad", **given)
    for batch in Examples(trained, settings, CPU).shuffled(3):
        for row, query in enumerate(
            zip(batch.heads.tolist(), batch.relations.tolist(), strict=True)
        ):
            tails = batch.tails[batch.offsets[row] : batch.offsets[row + 1]].tolist()
            assert batch.drawn_tails[row] in tails
            seen.update((*query, tail) for tail in tails)
    facts = trained.train.tolist()
    assert seen == Counter(
        [(h, 2 * r, t) for h, r, t in facts] + [(t, 2 * r + 1, h) for h, r, t in facts]
    )
