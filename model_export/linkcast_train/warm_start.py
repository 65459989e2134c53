"""Starting a run from a trained member, whose graph may have had other names and facts."""

from dataclasses import dataclass

import numpy as np
import torch

from linkcast.arrays import Bools
from linkcast.bundle.contents import Member
from linkcast.graph.facts import both_directions
from linkcast.graph.graph import Graph, Split
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import Model
from linkcast_train.restoring import weights_of

_QUERIES_AT_ONCE = 1_024


@dataclass(frozen=True)
class WarmStart:
    member: Member
    graph: Graph

    @torch.no_grad()
    def apply(self, model: Model, graph: Graph, trained: TrainingGraph) -> None:
        """Give `model`, which is for `trained`, the member's weights for every id that it has."""
        old, device = self.graph, model.table.device
        weights = weights_of(self.member)
        relations = old.relations.positions(graph.relations.ids)[trained.relations]
        both_ways = model.relation.unflatten(0, (-1, 2))
        stored = weights.pop("relation").unflatten(0, (-1, 2))
        both_ways[relations >= 0] = stored[relations[relations >= 0]].to(device)
        model.load_state_dict(weights, strict=False)

        entities = old.entities.positions(graph.entities.ids)[trained.entities]
        was_trained = np.isin(entities, old.facts_of(Split.TRAIN)[:, ::2])
        model.table[torch.from_numpy(was_trained)] = torch.from_numpy(
            self.member.table[entities[was_trained]]
        ).to(device)
        _place_newcomers(model, trained, was_trained, relations >= 0)


def _place_newcomers(
    model: Model, graph: TrainingGraph, is_old: Bools, has_relation: Bools
) -> None:
    """A new entity starts towards the queries that it answers, at an ordinary length."""
    rows = both_directions(graph.train[has_relation[graph.train[:, 1]]])
    rows = rows[is_old[rows[:, 0]] & ~is_old[rows[:, 2]]]
    if not len(rows):
        return
    dim, table = model.settings.dim, model.table
    newcomers, slots = np.unique(rows[:, 2], return_inverse=True)
    asked = torch.from_numpy(np.c_[rows[:, :2], slots]).long().to(table.device)
    sums = table.new_zeros(len(newcomers), dim)
    model.eval()
    for part in asked.split(_QUERIES_AT_ONCE):
        sums.index_add_(0, part[:, 2], model(table[part[:, 0]], part[:, 1])[:, :dim])
    old = torch.from_numpy(is_old)
    length = table[:, :dim].norm(dim=1)[old].median()
    table[newcomers, :dim] = 0.5 * length * torch.nn.functional.normalize(sums)
    table[newcomers, dim:] = table[:, dim:][old].mean(0)
