"""Joining bundles of one graph into an ensemble."""

from collections.abc import Sequence
from pathlib import Path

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
        if difference := graph.difference(other):
            raise InputError(f"{path} and {paths[0]} {difference}.")
    members = [member for bundle in bundles for member in bundle.members]
    rules = max((bundle.rules for bundle in bundles), key=len)
    return graph, members, rules
