"""Joining bundles of one graph into an ensemble."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linkcast.bundle.contents import Member
from linkcast.bundle.reading import read_bundle
from linkcast.errors import InputError
from linkcast.evidence.rules import Rules
from linkcast.graph.graph import Graph


def joined(paths: Sequence[Path]) -> tuple[Graph, list[Member], Rules]:
    """The first bundle's labels and types are kept."""
    if len(paths) < 2:
        raise InputError("An ensemble needs two bundles or more.")
    bundles = [read_bundle(path) for path in paths]
    graph = bundles[0].graph
    for path, other in zip(paths[1:], (bundle.graph for bundle in bundles[1:]), strict=True):
        same_names = (other.entities.ids, other.relations.ids) == (
            graph.entities.ids,
            graph.relations.ids,
        )
        if not same_names or not np.array_equal(other.facts, graph.facts):
            raise InputError(f"{path} and {paths[0]} were trained on different graphs.")
        if other.symmetric != graph.symmetric:
            raise InputError(f"{path} and {paths[0]} declare different relations symmetric.")
        if not np.array_equal(other.splits, graph.splits):
            raise InputError(
                f"{path} and {paths[0]} split the graph differently, so one trained on the "
                "other's test facts. Train them with one --seed, or from a folder with a split."
            )
    members = [member for bundle in bundles for member in bundle.members]
    rules = max((bundle.rules for bundle in bundles), key=len)
    return graph, members, rules
