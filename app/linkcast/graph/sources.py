"""Deciding, from their names and headers, what the user's files are for."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.formats import RDF, REFUSED, SUFFIXES, open_source
from linkcast.graph.formats.source import suffix_of
from linkcast.graph.graph import Split
from linkcast.graph.headers import FACTS, NAMES, matches

logger = logging.getLogger(__name__)

_SPLITS = {
    "train": Split.TRAIN,
    "valid": Split.VALID,
    "validation": Split.VALID,
    "val": Split.VALID,
    "dev": Split.VALID,
    "test": Split.TEST,
}
_NEGATIVES = {f"{name}_negatives": split for name, split in _SPLITS.items() if split}
_PROSE = {"readme", "license", "licence", "notice"}
_NODE_WORDS = {"node", "nodes", "vertex", "vertices", "entities"}


@dataclass
class Sources:
    facts: list[tuple[Path, Split]] = field(default_factory=list)
    negatives: list[tuple[Path, Split]] = field(default_factory=list)
    entities: list[Path] = field(default_factory=list)
    relations: list[Path] = field(default_factory=list)
    unused: list[Path] = field(default_factory=list)
    keeps_split: bool = False


def find_sources(data: Sequence[Path], *, are_changes: bool = False) -> Sources:
    """Sort one folder's files, or the files given, into facts and labels. Changes need no facts."""
    for path in data:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder.")
        if path.is_dir() and len(data) > 1:
            raise DataError(f"{path} is a folder. Give either one folder or files.")
    in_folder = data[0].is_dir()
    files = _files_in(data[0]) if in_folder else list(data)
    sources = Sources(keeps_split=in_folder and any(_role(path) == "train" for path in files))
    for path in files:
        role = _role(path) if in_folder or len(files) > 1 or are_changes else ""
        rows = _first_rows(path) if role else []
        may_describe = suffix_of(path) not in RDF  # Its labels come with its facts.
        if sources.keeps_split and role in _SPLITS:
            sources.facts.append((path, _SPLITS[role]))
        elif role in _NEGATIVES and not are_changes:
            sources.negatives.append((path, _NEGATIVES[role]))
        elif may_describe and (role == "entities" or (role and _holds_nodes(rows, role))):
            sources.entities.append(path)
        elif role == "relations" and not _has_ends(rows):
            sources.relations.append(path)
        elif (
            sources.keeps_split
            or role in _NEGATIVES
            or (in_folder and (suffix_of(path) not in SUFFIXES or _holds_answers(rows)))
        ):
            sources.unused.append(path)
        else:
            if role == "test":
                logger.warning(
                    "%s is split anew with the rest. A folder with train.* keeps its split.", path
                )
            sources.facts.append((path, Split.TRAIN))
    if not (sources.facts or (are_changes and (sources.entities or sources.relations))):
        raise DataError(
            f"{data[0]}: found no file of facts ({', '.join(SUFFIXES)}, or gzipped). "
            "Files named entities.*, nodes.* and relations.* hold labels."
        )
    return sources


def _holds_nodes(rows: list[list[str]], role: str) -> bool:
    """By a database's marker for ids, or by the file's name and a column of ids."""
    is_named = bool(_NODE_WORDS & set(re.split(r"[\W_]", role)))
    ids = NAMES.roles["id"] if is_named else [[":id", "~id"]]
    # A node may have a `start` and an `end` of its own, so only the plainest names count.
    return not _has_ends(rows, groups=1) and (role == "nodes" or any(matches(x, ids) for x in rows))


def _has_ends(rows: list[list[str]], groups: int | None = None) -> bool:
    ends = [FACTS.roles[end][:groups] for end in ("head", "tail")]
    return any(all(matches(cells, names) for names in ends) for cells in rows)


def _holds_answers(rows: list[list[str]]) -> bool:
    """A model's guesses, written beside the facts, must not become facts."""
    return any({"head_label", "tail_label", "score"} <= set(cells) for cells in rows)


def _first_rows(path: Path) -> list[list[str]]:
    """Where a header could be. A pipe is left alone, since it can be read only once."""
    if path.is_file() and suffix_of(path) in SUFFIXES:
        for min_width in (2, 3):
            with suppress(DataError):  # Reading the file will report it.
                return [cells for _, cells in open_source(path, min_width).opening[:3]]
    return []


def _files_in(folder: Path) -> list[Path]:
    visible = (x for x in folder.iterdir() if x.is_file() and not x.name.startswith((".", "~$")))
    return sorted(path for path in visible if path.stem.lower() not in _PROSE)


def _role(path: Path) -> str:
    """The name of a file of data, less its format. `train.py` and `train.tsv.bak` have no role."""
    is_data = suffix_of(path) in ("", ".json", *SUFFIXES, *REFUSED)
    return Path(path.name.lower().removesuffix(".gz")).stem if is_data else ""
