"""What each of MDCE's scales does: Figures 4 and 5 of its paper."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from linkcast.arrays import Floats
from linkcast.bundle.contents import Member
from linkcast.graph.graph import Graph, Split
from linkcast.ranking import filtered_ranks
from linkcast_train.models.convolution import TAPS, image_shape
from linkcast_train.models.mdce import MDCE
from linkcast_train.restoring import restored
from linkcast_train.validation import score_all

MOST_RELATIONS = 12
_MOST_FACTS_OF_EACH = 300
_KERNELS_SHOWN = 5


@dataclass(frozen=True)
class Scales:
    """`maps` is by dilation and kernel. `hits` is by relation: each scale alone, and then all."""

    head: str
    relation: str
    image: Floats
    maps: Floats
    hits: dict[int, list[float]]


@torch.no_grad()
def study_scales(member: Member, graph: Graph, split: Split | None) -> Scales:
    model = restored(member)
    assert isinstance(model, MDCE)
    facts = np.random.default_rng(0).permutation(graph.facts_of(split or Split.TRAIN))
    sizes = np.bincount(facts[:, 1])
    common = [x for x in np.argsort(-sizes, kind="stable")[:MOST_RELATIONS] if sizes[x]]

    head, relation, _ = facts[facts[:, 1] == common[0]][0]
    vector, shape = model.table[[head], : model.settings.dim], image_shape(model.settings.dim)
    patches = model.patches(vector)[0, :-1].unflatten(0, (-1, TAPS))
    maps = (model.relation[2 * relation, :_KERNELS_SHOWN] @ patches).unflatten(2, shape)

    hits: dict[int, list[float]] = {}
    known, weights = graph.index(graph.facts), model.convolution_norm.weight
    trained, branches = weights.clone(), torch.eye(model.settings.branches)
    for kept in [*branches, branches.sum(0)] if split else []:
        # A channel whose batch norm has no weight gives its mean, whatever the head.
        weights.copy_(trained * kept.repeat_interleave(model.settings.kernels))
        for x in common:
            own = facts[facts[:, 1] == x][:_MOST_FACTS_OF_EACH]
            ranks = filtered_ranks(partial(score_all, model), own, known)
            hits.setdefault(x, []).append(float(np.mean(ranks <= 10)))
    labels = graph.entities.label(head), graph.relations.label(relation)
    return Scales(*labels, model.before(vector).view(shape).numpy(), maps.numpy(), hits)
