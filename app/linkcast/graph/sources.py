"""Deciding from their names what the user's files are for."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.delimited import SUFFIXES
from linkcast.graph.graph import Split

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
_OTHER_FORMATS = {
    *(".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods", ".zip"),
    *(".nt", ".nq", ".ttl", ".rdf", ".owl", ".xml"),
}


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
        if role in ("entities", "relations"):
            getattr(sources, role).append(readable(path))
        elif sources.keeps_split and role in _SPLITS:
            sources.facts.append((readable(path), _SPLITS[role]))
        elif (
            sources.keeps_split
            or role in _NOT_FACTS
            or (in_folder and _format(path) not in SUFFIXES)
        ):
            sources.unused.append(path)
        else:
            if role == "test":
                logger.warning(
                    "%s is split anew with the rest. A folder with train.* keeps its split.", path
                )
            sources.facts.append((readable(path), Split.TRAIN))
    if not sources.facts:
        raise DataError(
            f"{data[0]}: found no file of facts ({', '.join(SUFFIXES)}, or gzipped). "
            "Files named entities.* and relations.* hold labels."
        )
    return sources


def readable(path: Path) -> Path:
    """Refuse a format whose text might pass for delimited rows."""
    if _format(path) in _OTHER_FORMATS:
        raise DataError(f"{path}: {_format(path)} files cannot be read. Save it as TSV or CSV.")
    return path


def _files_in(folder: Path) -> list[Path]:
    visible = (x for x in folder.iterdir() if x.is_file() and not x.name.startswith((".", "~$")))
    return sorted(path for path in visible if path.stem.lower() not in _PROSE)


def _role(path: Path) -> str:
    """The name of a file of data, less its format. `train.py` and `train.tsv.bak` have no role."""
    is_data = _format(path) in ("", *SUFFIXES, *_OTHER_FORMATS)
    return Path(path.name.lower().removesuffix(".gz")).stem if is_data else ""


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
