"""Storing a graph and its trained models as a bundle."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from linkcast.bundle import manifest as layout
from linkcast.bundle.contents import Member
from linkcast.bundle.learned_files import packed
from linkcast.bundle.manifest import FileRecord, Manifest, MemberRecord
from linkcast.bundle.placing import staged
from linkcast.evidence.learned import Learned
from linkcast.evidence.rules import Rules
from linkcast.graph.graph import Graph
from linkcast.graph.vocabulary import Vocabulary

Content = bytes | memoryview | NDArray[Any]


def write_bundle(
    target: Path,
    graph: Graph,
    members: Sequence[Member],
    rules: Rules | None = None,
    learned: Learned | None = None,
    *,
    overwrite: bool = False,
) -> Manifest:
    contents: dict[str, Content] = {
        layout.ENTITIES: _names(graph.entities),
        layout.RELATIONS: _names(graph.relations),
        layout.FACTS: np.ascontiguousarray(graph.facts, dtype="<i4"),
        layout.SPLITS: np.ascontiguousarray(graph.splits, dtype="u1"),
        layout.NEGATIVES: np.ascontiguousarray(graph.negatives, dtype="<i4"),
        layout.RULES: np.ascontiguousarray((rules or Rules()).rows, dtype="<i4"),
        layout.DECLARED: orjson.dumps({"symmetric": graph.symmetric, "target": graph.target}),
    }
    contents[layout.LEARNED], contents[layout.LEARNED_ARRAYS] = packed(learned or Learned())
    for index, member in enumerate(members):
        own: dict[str, Content] = {
            layout.ENCODER: member.encoder,
            layout.TABLE: np.ascontiguousarray(member.table, dtype="<f4"),
            layout.PARAMETERS: member.parameters,
            layout.REPLAY: member.replay.model_dump_json().encode(),
            layout.HISTORY: orjson.dumps(member.history),
        }
        contents |= {layout.member_file(index, name): content for name, content in own.items()}
    with staged(target, overwrite=overwrite) as folder:
        manifest = Manifest(
            written_by=f"linkcast {version('linkcast')}",
            members=[
                MemberRecord(
                    settings=x.settings, validation=x.validation, before_refit=x.before_refit
                )
                for x in members
            ],
            files={name: _write(folder / name, content) for name, content in contents.items()},
        )
        (folder / layout.MANIFEST).write_bytes(manifest.to_bytes())
    return manifest


def _names(vocabulary: Vocabulary) -> bytes:
    parts = "ids", "labels", "types", *["spaces"] * bool(vocabulary.spaces)
    return orjson.dumps({x: getattr(vocabulary, x) for x in parts})


def _write(path: Path, content: Content) -> FileRecord:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w+b") as file:
        if isinstance(content, np.ndarray):
            np.save(file, content, allow_pickle=False)
        else:
            file.write(content)
        size = file.tell()
        file.seek(0)
        return FileRecord(bytes=size, sha256=hashlib.file_digest(file, "sha256").hexdigest())
