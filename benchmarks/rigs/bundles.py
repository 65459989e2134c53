"""Bundles to time, their queries, and torch's answers to check them by."""

import subprocess
import sys

import numpy as np

from linkcast.bundle.writing import write_bundle
from linkcast.graph.graph import Graph
from linkcast.graph.vocabulary import Vocabulary
from linkcast_train.export import Exporter
from linkcast_train.graph import TrainingGraph
from linkcast_train.models import MODELS
from linkcast_train.restoring import restored
from linkcast_train.settings import Settings
from linkcast_train.validation import score_all

_RELATIONS = 30


def trained(path, *options):
    """Trained by the command line, unless it is already there."""
    if not path.exists():
        command = [sys.executable, "-m", "linkcast", "train", "--out", path, *options]
        subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    return path


def untrained(path, entities, dim):
    """SparseMult with random vectors, whose close scores are the hard case for a search."""
    if not path.exists():
        random = np.random.default_rng(0)
        facts = random.integers([entities, _RELATIONS, entities], size=(entities, 3))
        facts[:, 0] = np.arange(entities)
        graph = Graph(_names(entities), _names(_RELATIONS), facts, np.zeros(entities, dtype=int))
        settings = Settings(dim=dim)
        model = MODELS[settings.model](settings, entities, 2 * _RELATIONS)
        member = Exporter(settings, graph, TrainingGraph.of(graph)).member(model, {}, [])
        write_bundle(path, graph, [member])
    return path


def torch_scores(bundle, queries):
    """For each tail query, every unknown tail's score, from the trainer's own code."""
    graph, model = bundle.graph, restored(bundle.members[0])
    heads = np.array([graph.entities.find(x["head"], "head") for x in queries])
    relations = np.array([graph.relations.find(x["relation"], "relation") for x in queries])
    scores = score_all(model, heads, 2 * relations)
    for row, *pair in zip(scores, heads, relations, strict=True):
        row[graph.facts[(graph.facts[:, :2] == pair).all(axis=1), 2]] = -np.inf
    return [dict(zip(graph.entities.ids, row.tolist(), strict=True)) for row in scores]


def _names(count):
    return Vocabulary([f"{x:07}" for x in range(count)], [""] * count, [""] * count)
