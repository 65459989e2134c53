"""Benchmark graphs by name: downloaded once, and checked by the hash of their facts."""

import hashlib
import http.client
import io
import logging
import os
import tarfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from linkcast.bundle.placing import staged
from linkcast.errors import DataError, LinkcastError

logger = logging.getLogger(__name__)

_FILES = ("train.txt", "valid.txt", "test.txt")
_MOST_BYTES = 2**28


@dataclass(frozen=True)
class Benchmark:
    """`url` is an archive of the three files, or a folder of them."""

    url: str
    sha256: str


_CONVE = "https://raw.githubusercontent.com/TimDettmers/ConvE/f3c0eb2860"
_CODEX = "https://raw.githubusercontent.com/tsafavi/codex/3132e426c2/data/triples"
BENCHMARKS = {
    "umls": Benchmark(
        f"{_CONVE}/umls.tar.gz", "489b855b21dc515e858a58ce3ac5df869e0e141ebda244ba4a091a7bef6e12e8"
    ),
    "kinship": Benchmark(
        f"{_CONVE}/kinship.tar.gz",
        "820827359be1907024ab953b32e0fb5387c54b8dbe9f3d455e486e05d55232c3",
    ),
    "fb15k-237": Benchmark(
        f"{_CONVE}/FB15k-237.tar.gz",
        "89243d68113abb549a7963557ebf8409647829e4b8972a2ba0593de4a317226d",
    ),
    "wn18rr": Benchmark(
        f"{_CONVE}/WN18RR.tar.gz",
        "39124fb39ce9bcee4418c7a5ae1a9aac270165578fafe96e39de9a6d1815d8b3",
    ),
    "codex-s": Benchmark(
        f"{_CODEX}/codex-s", "98b435ab69891bc9211d74281f75e0f52488fb516c61073b1270b6db12145964"
    ),
}


def local_copy(path: Path) -> Path:
    """The folder of the benchmark that `path` names; any other path, or one that exists, as is."""
    name = str(path).lower()
    if path.exists() or name not in BENCHMARKS:
        return path
    folder = Path(os.environ.get("LINKCAST_DATA_DIR") or user_cache_path("linkcast")) / name
    benchmark = BENCHMARKS[name]
    if folder.exists():
        if fingerprint({x.name: x.read_bytes() for x in folder.glob("*.txt")}) != benchmark.sha256:
            raise DataError(f"{folder} does not hold {name}'s facts. Delete it to download again.")
        return folder
    logger.info("Downloading %s from %s", name, benchmark.url)
    files = _download(benchmark.url)
    if fingerprint(files) != benchmark.sha256:
        raise LinkcastError(f"{benchmark.url} does not have the expected hash; nothing was kept.")
    with staged(folder, overwrite=False) as partial:
        for file in _FILES:
            (partial / file).write_bytes(files[file])
    return folder


def fingerprint(files: dict[str, bytes]) -> str:
    """A hash of each split's facts, whatever their order, line endings or packaging."""
    splits = [
        sorted({b"\t".join(x.split()) for x in files.get(name, b"").splitlines()} - {b""})
        for name in _FILES
    ]
    return hashlib.sha256(b"\n\n".join(map(b"\n".join, splits))).hexdigest()


def _download(url: str) -> dict[str, bytes]:
    try:
        if not url.endswith(".tar.gz"):
            return {name: _get(f"{url}/{name}") for name in _FILES}
        with tarfile.open(fileobj=io.BytesIO(_get(url))) as archive:
            return {
                name: content.read(_MOST_BYTES)
                for member in archive
                if (name := PurePosixPath(member.name).name) in _FILES
                and (content := archive.extractfile(member))
            }
    except (OSError, EOFError, http.client.HTTPException, tarfile.TarError) as error:
        raise LinkcastError(f"Cannot download {url}: {error}") from error


def _get(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=60) as response:
        content: bytes = response.read(_MOST_BYTES)
        return content
