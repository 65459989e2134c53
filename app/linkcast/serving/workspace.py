"""The private folder that several workers share: their copy of the bundles, sockets and metrics.

Workers map the copy, so they share its memory, and nothing done to the served paths can reach them.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from linkcast.bundle.manifest import MANIFEST, read_manifest
from linkcast.bundle.reading import bundle_name, read_bundle
from linkcast.errors import BundleError, InputError

_PREFIX = "linkcast-serve-"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    sources: Sequence[Path]

    @property
    def served(self) -> str:
        """The name of the copy that is being served."""
        return os.readlink(self.folder / "served")

    def paths(self, copy: str) -> list[Path]:
        return [self.folder / copy / bundle_name(source) for source in self.sources]

    def new_copy(self) -> str:
        """Of what the served paths now hold, verified."""
        copy = Path(tempfile.mkdtemp(prefix="copy-", dir=self.folder)).name
        for source, target in zip(self.sources, self.paths(copy), strict=True):
            try:
                for name in (MANIFEST, *read_manifest(source).files):
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    with suppress(FileNotFoundError):  # Reading names what is missing.
                        shutil.copyfile(source / name, target / name)
                read_bundle(target)
                _share_unchanged(target, self.folder / "served" / target.name)
            except BundleError as error:
                raise BundleError(str(error).replace(str(target), str(source))) from error
            except OSError as error:
                raise InputError(
                    f"Cannot copy {source} for the workers, into {self.folder.parent} (TMPDIR): "
                    f"{error.strerror}."
                ) from error
        return copy

    def serve(self, copy: str) -> None:
        link = self.folder / copy / ".link"
        link.symlink_to(copy)
        link.replace(self.folder / "served")

    def remove_other_copies(self) -> None:
        for path in self.folder.glob("copy-*"):
            if path.name != self.served:
                shutil.rmtree(path)

    def lock(self, kind: int) -> int:
        """Wait for the lock that keeps reloads apart from starts. Closing the result frees it."""
        return _locked(self.folder / "metrics", kind)


@contextmanager
def new_workspace(sources: Sequence[Path]) -> Iterator[Workspace]:
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        in_use, workspace = _locked(Path(name), fcntl.LOCK_EX), Workspace(Path(name), sources)
        try:
            (workspace.folder / "metrics").mkdir()
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(workspace.folder / "metrics")
            workspace.serve(workspace.new_copy())
            yield workspace
        finally:
            os.close(in_use)


def _share_unchanged(copy: Path, served: Path) -> None:
    """A model that has not changed is kept, and goes on using the files that it mapped."""
    old = read_manifest(served).files if served.exists() else {}
    for name, record in read_manifest(copy).files.items():
        if old.get(name) == record:
            (copy / name).unlink()
            (copy / name).hardlink_to(served / name)


def _remove_abandoned() -> None:
    """A service that was killed could not remove its own."""
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/metrics"):
        with suppress(OSError):
            if marker.parent.lstat().st_uid == os.getuid():
                os.close(_locked(marker.parent, fcntl.LOCK_EX | fcntl.LOCK_NB))
                shutil.rmtree(marker.parent)


def _locked(folder: Path, kind: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
