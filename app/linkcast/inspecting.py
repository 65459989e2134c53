"""Describing a graph, from its files or from a bundle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linkcast.bundle.manifest import MANIFEST
from linkcast.bundle.reading import read_bundle
from linkcast.downloads import local_copy
from linkcast.graph.profiling import profile
from linkcast.graph.reading import declared, read_files
from linkcast.graph.splitting import split_graph


def inspect_graph(
    data: Sequence[Path],
    columns: str | None = None,
    symmetric: Sequence[str] = (),
    target: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Files are split as training with these options would split them."""
    if len(data) == 1 and (data[0] / MANIFEST).exists() and (data[0] / "members").is_dir():
        bundle = read_bundle(data[0])
        members = [
            {"settings": x.settings, "validation": x.validation, "before_refit": x.before_refit}
            for x in bundle.members
        ]
        model: dict[str, Any] = {**bundle.id, "members": members}
        model["learned"] = {"ranker": bool(bundle.learned.ranker), "note": bundle.learned.note}
        model["learned"] |= bundle.learned.record
        return profile(bundle.graph) | {"model": model}
    reading = read_files([local_copy(path) for path in data], columns)
    graph = split_graph(declared(reading.graph, symmetric, target), seed, keep=reading.keeps_split)
    return profile(graph) | {
        "duplicates": reading.repeated_rows,
        "in_two_splits": reading.in_two_splits,
        "left_out": dict(reading.left_out),
    }
