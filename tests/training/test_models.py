"""Each model against a plain float64 transcription of its paper's equations."""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from linkcast_train.models import MODELS, bilinear
from linkcast_train.models.base import Dropout
from linkcast_train.settings import Settings

ENTITIES, RELATIONS = 7, 6
HEADS, ASKED = torch.tensor([0, 3, 3, 6, 1]), torch.tensor([5, 0, 1, 0, 2])
BILINEAR = ["sparsemult", "distmult", "rescal", "complex"]


def random_model(name, **settings):
    torch.manual_seed(0)
    model = MODELS[name](Settings(model=name, dim=12, kernels=4, **settings), ENTITIES, RELATIONS)
    for key, values in model.state_dict().items():
        if key.endswith("running_var"):
            values.uniform_(0.5, 2)
        elif values.is_floating_point():
            values.normal_(std=0.7)
    return model.eval()


def scores_of(model):
    return (model(model.table[HEADS], ASKED) @ model.table.T).detach().numpy()


def weights_of(model):
    return {key: values.double().numpy() for key, values in model.state_dict().items()}


def normalised(values, weights, name):
    """Batch norm along the last axis, from its running statistics."""
    mean, variance = weights[f"{name}.running_mean"], weights[f"{name}.running_var"]
    standard = (values - mean) / np.sqrt(variance + 1e-5)
    return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def convolve(image, kernels, dilation):
    """MDCE's equation 3, centred and padded with zeros; gives (row, column, kernel)."""
    maps = np.zeros((*image.shape, len(kernels)))
    for m, n, c in np.ndindex(maps.shape):
        for a, b in np.ndindex(3, 3):
            row, column = m + dilation * (a - 1), n + dilation * (b - 1)
            if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
                maps[m, n, c] += image[row, column] * kernels[c].reshape(3, 3)[a, b]
    return maps


def convolutional_scores(weights, feature_maps):
    table, rows = weights["table"], []
    for head, relation in zip(HEADS, ASKED, strict=True):
        image = normalised(table[head, :12], weights, "before.0").reshape(3, 4)
        maps = feature_maps(image, weights["relation"][relation])
        projected = weights["projection.weight"] @ maps.transpose(2, 0, 1).ravel()
        query = np.maximum(normalised(projected, weights, "after.1"), 0)
        rows.append(table[:, :12] @ query + table[:, 12])
    return np.array(rows)


@pytest.mark.parametrize("branches", [1, 3])
def test_mdce_is_equation_5(branches):
    model = random_model("mdce", branches=branches, tail_bias=True)
    weights = weights_of(model)

    def fused(image, kernels):
        stacks = [convolve(image, kernels, dilation) for dilation in range(1, branches + 1)]
        joined = normalised(np.concatenate(stacks, axis=2), weights, "convolution_norm")
        return normalised(joined @ weights["fusion.weight"].T, weights, "fusion_norm")

    np.testing.assert_allclose(scores_of(model), convolutional_scores(weights, fused), atol=2e-4)


def test_convr_is_one_branch_with_a_relu():
    model = random_model("convr", tail_bias=True)
    weights = weights_of(model)

    def rectified(image, kernels):
        return np.maximum(normalised(convolve(image, kernels, 1), weights, "convolution_norm"), 0)

    expected = convolutional_scores(weights, rectified)
    np.testing.assert_allclose(scores_of(model), expected, atol=2e-4)


def test_mdce_in_training_matches_layers_that_build_every_map():
    model = random_model("mdce").double().train()
    plain = copy.deepcopy(model)
    images = plain.before(plain.table[HEADS]).view(1, -1, 3, 4)
    kernels = plain.relation[ASKED].view(-1, 1, 3, 3)
    stacks = [
        functional.conv2d(images, kernels, padding=x, dilation=x, groups=len(HEADS)).view(5, 4, 12)
        for x in (1, 2, 3)
    ]
    maps = plain.fusion_norm(plain.fusion(plain.convolution_norm(torch.cat(stacks, 1)).mT).mT)
    expected = plain.after(plain.projection(maps.flatten(1)))

    found = model(model.table[HEADS], ASKED)
    torch.testing.assert_close(found, expected)
    for queries in (found, expected):
        queries.pow(3).sum().backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
    torch.testing.assert_close(model.fusion_norm.running_mean, plain.fusion_norm.running_mean)


def relation_matrices(model):
    """R W for each relation, with R built block by block as in SparseMult's equation 1."""
    weights = weights_of(model)
    if model.settings.model == "complex":
        parts = [(np.diag(row[:6]), np.diag(row[6:])) for row in weights["relation"]]
        return np.array([np.block([[a, b], [-b, a]]) for a, b in parts])
    size, count = weights["relation"].shape[2:]
    matrices = np.zeros((RELATIONS, 12, 12))
    for block in range(count):
        span = slice(block * size, (block + 1) * size)
        matrices[:, span, span] = weights["relation"][..., block]
    stored_order = np.arange(12).reshape(count, size).T.ravel()
    return matrices[:, stored_order][:, :, stored_order] @ (np.eye(12) + weights.get("mixing", 0))


@pytest.mark.parametrize("large_from", [1, 10**9], ids=["by relation", "by query"])
@pytest.mark.parametrize(
    ("name", "block_size", "shape"),
    [
        ("sparsemult", 3, (3, 3, 4)),
        ("sparsemult", 1, (1, 1, 12)),
        ("distmult", 3, (1, 1, 12)),
        ("rescal", 3, (12, 12, 1)),
    ],
)
def test_block_models_are_equation_3(name, block_size, shape, large_from, monkeypatch):
    monkeypatch.setitem(bilinear.LARGE_RELATION, "cpu", large_from)
    model = random_model(name, block_size=block_size)
    table, matrices = weights_of(model)["table"], relation_matrices(model)
    expected = [table[h] @ matrices[r] @ table.T for h, r in zip(HEADS, ASKED, strict=True)]
    np.testing.assert_allclose(scores_of(model), expected, atol=2e-5)
    assert model.relation.shape[1:] == shape
    assert (model.mixing is not None) == (name == "sparsemult")


def test_sparsemult_with_batch_norm():
    model = random_model("sparsemult", batch_norm=True)
    weights, matrices = weights_of(model), relation_matrices(model)
    heads = normalised(weights["table"][HEADS], weights, "before.0")
    queries = normalised(np.einsum("qi,qij->qj", heads, matrices[ASKED]), weights, "after.0")
    np.testing.assert_allclose(scores_of(model), queries @ weights["table"].T, atol=2e-5)


def test_complex_is_the_real_part_of_a_hermitian_product():
    model = random_model("complex")
    weights = weights_of(model)
    table, relations = (weights[x][:, :6] + 1j * weights[x][:, 6:] for x in ("table", "relation"))
    expected = ((table[HEADS] * relations[ASKED]) @ table.conj().T).real
    np.testing.assert_allclose(scores_of(model), expected, atol=2e-5)
    cubed = model.cubed_magnitudes(model.table).detach()
    np.testing.assert_allclose(cubed, (abs(table) ** 3).sum(1), rtol=1e-5)


@pytest.mark.parametrize("name", BILINEAR)
@torch.no_grad()
def test_dura_and_relation_prediction_follow_their_definitions(name):
    model = random_model(name)
    heads, tails = model.table[HEADS], model.table[HEADS.flip(0)]
    h, t, matrices = heads.double().numpy(), tails.double().numpy(), relation_matrices(model)
    parts = (
        h,
        t,
        np.einsum("qi,qij->qj", h, matrices[ASKED]),
        np.einsum("qij,qj->qi", matrices[ASKED], t),
    )
    expected = sum((part**2).sum(1) for part in parts)
    np.testing.assert_allclose(model.dura(heads, ASKED, tails), expected, rtol=1e-5)

    scores = np.einsum("qi,rij,qj->qr", h, matrices, t)
    expected = np.log(np.exp(scores).sum(1)) - scores[range(5), ASKED]
    np.testing.assert_allclose(model.relation_loss(heads, ASKED, tails), expected, atol=1e-4)


@torch.no_grad()
def test_drawn_rivals_are_other_relations():
    model = MODELS["mdce"](Settings(model="mdce", dim=12, init_scale=1.0), ENTITIES, 2).eval()
    heads, tails, asked = model.table[:3], model.table[3:6], torch.tensor([0, 1, 0])
    own, other = ((model.query(heads, x) * tails).sum(1) for x in (asked, 1 - asked))
    expected = torch.log(own.exp() + 3 * other.exp()) - own
    torch.testing.assert_close(model.relation_loss(heads, asked, tails), expected)


def test_rivals_leave_the_running_statistics_alone():
    model = random_model("mdce").train()
    norms = model.before[0], model.fusion_norm, model.after[1]
    before = [norm.running_mean.clone() for norm in norms]
    model.relation_loss(model.table[HEADS], ASKED, model.table[HEADS])
    assert all(torch.equal(x.running_mean, mean) for x, mean in zip(norms, before, strict=True))
    assert all(norm.momentum == 0.1 for norm in norms)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.99])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(999, 1001))
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.04)
