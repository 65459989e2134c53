"""Putting a finished folder in its place in one step, so that no reader sees half of it."""

import ctypes
import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linkcast.bundle.manifest import MANIFEST, read_manifest
from linkcast.errors import BundleError, InputError, LinkcastError
from linkcast.files import flush


def check_target(target: Path, *, overwrite: bool) -> None:
    """Refuse, before any work is spent, a place where the bundle could not go."""
    _check_replaceable(target, overwrite=overwrite)
    try:
        with _folder_beside(target) as first, _folder_beside(target) as second:
            if target.exists():
                _exchange(first, second)
    except OSError as error:
        unsupported = error.errno in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)
        cause = "its file system cannot swap folders in one step" if unsupported else error.strerror
        raise InputError(f"Cannot write {target}: {cause}. Choose another --out.") from error


@contextmanager
def staged(target: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `target` if the block ends without an error."""
    target = target.resolve()
    with _folder_beside(target) as folder:
        yield folder
        for path in [*folder.rglob("*"), folder]:
            flush(path)
        try:
            _check_replaceable(target, overwrite=overwrite)
            (_exchange if target.exists() else os.rename)(folder, target)
        except (InputError, OSError) as error:
            # The target changed during the run, and the run's work is worth keeping.
            kept = folder.rename(target.with_name(f"{target.name}-{secrets.token_hex(4)}"))
            raise LinkcastError(f"{error} The new bundle is at {kept}.") from error
        flush(target.parent)


def _check_replaceable(target: Path, *, overwrite: bool) -> None:
    if not os.path.lexists(target):
        return
    try:
        ours = {MANIFEST, *read_manifest(target).files}
    except BundleError as error:
        raise InputError(
            f"{target} exists and is not a bundle that this release can replace. "
            "Choose another --out."
        ) from error
    if not overwrite:
        raise InputError(f"{target} is already a bundle. Pass --overwrite to replace it.")
    for path in target.rglob("*"):
        name = path.relative_to(target).as_posix()
        if not path.is_dir() and name not in ours and path.name != ".DS_Store":
            raise InputError(f"{path} is not part of the bundle and would be lost. Move it first.")


@contextmanager
def _folder_beside(target: Path) -> Iterator[Path]:
    target = target.resolve()
    # Not mkdtemp, whose folders the service's own user could not read.
    folder = target.with_name(f".{target.name}.partial-{secrets.token_hex(4)}")
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders atomically, which the standard library cannot."""
    libc, paths = ctypes.CDLL(None, use_errno=True), (bytes(first), bytes(second))
    swap, working_folder = 2, -100
    if sys.platform == "darwin":
        failed = libc.renamex_np(*paths, swap)
    else:
        failed = libc.renameat2(working_folder, paths[0], working_folder, paths[1], swap)
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(second))
