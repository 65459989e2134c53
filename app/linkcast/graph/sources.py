"""Deciding, from their names and headers, what the user's files are for."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.formats import REFUSED, SUFFIXES, open_source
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
_NOT_FACTS = {"valid_negatives", "test_negatives"}
_PROSE = {"readme", "license", "licence", "notice"}
_NODE_WORDS = {"node", "nodes", "vertex", "vertices", "entities"}


@dataclass
class Sources:
    facts: list[tuple[Path, Split]] = field(default_factory=list)
    entities: list[Path] = field(default_factory=list)
    relations: list[Path] = field(default_factory=list)
    unused: list[Path] = field(default_factory=list)
    keeps_split: bool = False


def find_sources(data: Sequence[Path]) -> Sources:
    """Sort one folder's files, or the files given, into facts and labels."""
    for path in data:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder.")
        if path.is_dir() and len(data) > 1:
            raise DataError(f"{path} is a folder. Give either one folder or files.")
    in_folder = data[0].is_dir()
    files = _files_in(data[0]) if in_folder else list(data)
    sources = Sources(keeps_split=in_folder and any(_role(path) == "train" for path in files))
    for path in files:
        role = _role(path) if in_folder or len(files) > 1 else ""
        if sources.keeps_split and role in _SPLITS:
            sources.facts.append((path, _SPLITS[role]))
        elif role == "entities" or (role and _holds_nodes(path, role, sources.keeps_split)):
            sources.entities.append(path)
        elif role == "relations" and not _has_ends(_first_rows(path)):
            sources.relations.append(path)
        elif (
            sources.keeps_split
            or role in _NOT_FACTS
            or (in_folder and suffix_of(path) not in SUFFIXES)
        ):
            sources.unused.append(path)
        else:
            if role == "test":
                logger.warning(
                    "%s is split anew with the rest. A folder with train.* keeps its split.", path
                )
            sources.facts.append((path, Split.TRAIN))
    if not sources.facts:
        raise DataError(
            f"{data[0]}: found no file of facts ({', '.join(SUFFIXES)}, or gzipped). "
            "Files named entities.*, nodes.* and relations.* hold labels."
        )
    return sources


def _holds_nodes(path: Path, role: str, by_name_alone: bool) -> bool:
    """By a database's marker for ids, or by its name and a column of ids."""
    is_named = bool(_NODE_WORDS & set(re.split(r"[\W_]", role)))
    if suffix_of(path) not in SUFFIXES or (by_name_alone and not is_named):
        return False
    rows = _first_rows(path)
    ids = NAMES.roles["id"] if is_named else [[":id", "~id"]]
    return not _has_ends(rows) and (role == "nodes" or any(matches(x, ids) for x in rows))


def _has_ends(rows: list[list[str]]) -> bool:
    return any(all(matches(x, FACTS.roles[end]) for end in ("head", "tail")) for x in rows)


def _first_rows(path: Path) -> list[list[str]]:
    """Where a header could be. A pipe is left alone, since it can be read only once."""
    return [cells for _, cells in open_source(path, 2).opening[:3]] if path.is_file() else []


def _files_in(folder: Path) -> list[Path]:
    visible = (x for x in folder.iterdir() if x.is_file() and not x.name.startswith((".", "~$")))
    return sorted(path for path in visible if path.stem.lower() not in _PROSE)


def _role(path: Path) -> str:
    """The name of a file of data, less its format. `train.py` and `train.tsv.bak` have no role."""
    is_data = suffix_of(path) in ("", ".json", *SUFFIXES, *REFUSED)
    return Path(path.name.lower().removesuffix(".gz")).stem if is_data else ""
