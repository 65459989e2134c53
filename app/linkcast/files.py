"""Writing one file, whole or not at all."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from linkcast.errors import InputError


def check_writable(out: Path, *, overwrite: bool) -> None:
    if out.exists() and not (overwrite and out.is_file()):
        raise InputError(f"{out} exists. Choose another --out, or pass --overwrite for a file.")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder.", field="out")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield a path to write, which becomes `out` if the block ends without an error."""
    partial = out.with_name(f".{out.name}.partial")
    try:
        yield partial
        flush(partial)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def as_toml(values: Mapping[str, Any]) -> str:
    """JSON writes numbers, words and booleans as TOML does."""
    encode = json.JSONEncoder(ensure_ascii=False, default=lambda number: number.item()).encode
    return "".join(f"{name} = {encode(value)}\n" for name, value in values.items())


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
