"""Deciding from their names what the user's files are for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.delimited import SUFFIXES
from linkcast.graph.graph import Split

_SPLITS = {
    "train": Split.TRAIN,
    "valid": Split.VALID,
    "validation": Split.VALID,
    "val": Split.VALID,
    "dev": Split.VALID,
    "test": Split.TEST,
}
_NOT_FACTS = {"valid_negatives", "test_negatives", "readme", "license"}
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
        role = _role(path)
        if len(files) > 1 and role in ("entities", "relations"):
            getattr(sources, role).append(readable(path))
        elif (len(files) > 1 and role in _NOT_FACTS) or (
            sources.keeps_split and role not in _SPLITS
        ):
            sources.unused.append(path)
        else:
            split = _SPLITS[role] if sources.keeps_split else Split.TRAIN
            sources.facts.append((readable(path), split))
    if not sources.facts:
        raise DataError(f"{data[0]}: found no file of facts ({', '.join(SUFFIXES)}, or gzipped).")
    return sources


def readable(path: Path) -> Path:
    """Refuse a format whose text might pass for delimited rows."""
    if _format(path) in _OTHER_FORMATS:
        raise DataError(f"{path}: {_format(path)} files cannot be read. Save it as TSV or CSV.")
    return path


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.is_file()
        and not path.name.startswith((".", "~$"))
        and (_format(path) in SUFFIXES or _role(path) in (*_SPLITS, "entities", "relations"))
    )


def _role(path: Path) -> str:
    return path.name.lower().split(".")[0]


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
