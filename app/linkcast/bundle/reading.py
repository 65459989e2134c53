"""Opening a bundle, with every file verified."""

import dataclasses
import hashlib
import io
import math
import mmap
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
from numpy.lib import format as npy
from numpy.typing import NDArray

from linkcast.bundle import manifest as layout
from linkcast.bundle.contents import Bundle, Member, Replay
from linkcast.bundle.learned_files import unpacked
from linkcast.bundle.manifest import FileRecord, Manifest, read_manifest, sha256
from linkcast.errors import BundleError
from linkcast.evidence.learned import Learned
from linkcast.evidence.rules import Rules
from linkcast.graph.graph import Graph
from linkcast.graph.vocabulary import Vocabulary

Mapped = bool | Literal["tables"]


def read_bundle(path: Path, *, mapped: Mapped = True) -> Bundle:
    """The bytes verified are the bytes used, even if the bundle is replaced.

    Files that are not `mapped` are read into memory, where writing over them cannot reach.
    """
    manifest = read_manifest(path)
    try:
        return _read_files(path, manifest, mapped)
    except BundleError:
        if read_manifest(path) == manifest:
            raise
    return read_bundle(path, mapped=mapped)  # It was replaced while it was being read.


def bundle_name(path: Path) -> str:
    """Text, whatever bytes the folder's name has."""
    return os.fsencode(os.path.basename(os.path.abspath(path))).decode(errors="replace")


def _read_files(path: Path, manifest: Manifest, mapped: Mapped) -> Bundle:
    files = {
        name: _verified(
            path / name, x, name.endswith(layout.TABLE) if mapped == "tables" else mapped
        )
        for name, x in manifest.files.items()
    }

    def content(name: str, member: int | None = None) -> memoryview:
        name = name if member is None else layout.member_file(member, name)
        if name not in files:
            raise BundleError(f"{path / layout.MANIFEST}: damaged: it does not list {name}.")
        return files[name]

    graph = Graph(
        Vocabulary(**orjson.loads(content(layout.ENTITIES))),
        Vocabulary(**orjson.loads(content(layout.RELATIONS))),
        _array(content(layout.FACTS)),
        _array(content(layout.SPLITS)),
    )
    rules, learned = Rules(), Learned()
    if manifest.format_version > 1:
        declared = orjson.loads(content(layout.DECLARED))
        graph = dataclasses.replace(
            graph,
            symmetric=tuple(declared["symmetric"]),
            target=declared["target"],
            negatives=_array(content(layout.NEGATIVES)),
        )
        rules = Rules(_array(content(layout.RULES)))
        learned = unpacked(content(layout.LEARNED), content(layout.LEARNED_ARRAYS))
    members = [
        Member(
            record.settings,
            record.validation,
            orjson.loads(content(layout.HISTORY, index)),
            bytes(content(layout.ENCODER, index)),
            _array(content(layout.TABLE, index)),
            content(layout.PARAMETERS, index),
            Replay.model_validate_json(bytes(content(layout.REPLAY, index))),
            record.before_refit,
        )
        for index, record in enumerate(manifest.members)
    ]
    for index, member in enumerate(members):
        # FAISS reads the table through raw pointers, and checksums do not show who wrote a bundle.
        rows, answers = len(graph.entities), np.array(member.replay.answers)
        fits = member.table.shape[:-1] == (rows,) and member.table.dtype == np.float32
        if not fits or np.any((answers < 0) | (answers >= rows)):
            table = path / layout.member_file(index, layout.TABLE)
            raise BundleError(f"{table}: does not fit the bundle's entities or stored answers.")
    return Bundle(bundle_name(path), manifest.version, graph, members, rules, learned)


def _verified(path: Path, record: FileRecord, mapped: bool) -> memoryview:
    try:
        if (size := path.stat().st_size) != record.bytes:
            raise BundleError(
                f"{path}: damaged: {size:,} bytes where {record.bytes:,} were written."
            )
        with path.open("rb") as file:
            if mapped:
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
                # Not through the map, which would bring all of the file into this process.
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            else:
                # Not from malloc, so that a replaced model's memory goes back to the system.
                content = memoryview(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
                file.readinto(content)
                digest = sha256(content)
    except OSError as error:
        raise BundleError(f"{path}: {error.strerror}.") from error
    if digest != record.sha256:
        raise BundleError(f"{path}: damaged: its content does not match its checksum.")
    return content


def _array(content: memoryview) -> NDArray[Any]:
    header = io.BytesIO(content[:4096])
    npy.read_magic(header)
    shape, _, dtype = npy.read_array_header_1_0(header)
    return np.frombuffer(content, dtype, math.prod(shape), header.tell()).reshape(shape)
