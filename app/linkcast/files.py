"""Writing one file, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
