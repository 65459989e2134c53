"""Bundles in object storage: a folder's files under a prefix, with the manifest written last."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import obstore
from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from linkcast.bundle.manifest import MANIFEST, Manifest, read_manifest, sha256
from linkcast.bundle.placing import check_target, staged
from linkcast.bundle.reading import read_bundle
from linkcast.errors import BundleError, InputError, LinkcastError

_UNUSABLE = "not a usable s3, gs, az, https or file URL."
_LARGEST_MANIFEST = 2**24
_BYTES_AT_ONCE = 2**26
# Within the limits of S3.
_SMALLEST_PART, _MOST_PARTS = 2**23, 9_000


def fetch_bundle(url: str, out: Path, version: str | None, *, overwrite: bool) -> Manifest:
    """`out` gets the bundle only once every file is verified."""
    check_target(out, overwrite=overwrite)
    with _opened(url) as store, staged(out, overwrite=overwrite) as folder:
        try:
            _download(store, MANIFEST, folder, _LARGEST_MANIFEST)
            manifest = read_manifest(folder)
            if version not in (None, manifest.version):
                raise BundleError(f"{url} holds version {manifest.version}, not {version}.")
            for name, record in manifest.files.items():
                _download(store, name, folder, record.bytes)
            read_bundle(folder)
        except BundleError as error:
            raise BundleError(str(error).replace(str(folder), url.rstrip("/"))) from error
    return manifest


def publish_bundle(path: Path, url: str, *, overwrite: bool) -> Manifest:
    read_bundle(path)
    manifest = read_manifest(path)
    with _opened(url, mkdir=True) as store:
        there = set() if overwrite else _already_there(store, url, path, manifest)
        for name in (x for x in (*manifest.files, MANIFEST) if x not in there):
            part = max(_SMALLEST_PART, (path / name).stat().st_size // _MOST_PARTS)
            obstore.put(store, name, path / name, chunk_size=part)
    return manifest


def _already_there(store: ObjectStore, url: str, path: Path, manifest: Manifest) -> set[str]:
    """What is there may only be this bundle's own: whole, or from a run that was cut off."""
    there, expected = set(), {MANIFEST: sha256((path / MANIFEST).read_bytes())}
    expected |= {name: record.sha256 for name, record in manifest.files.items()}
    for name, checksum in expected.items():
        with suppress(FileNotFoundError):
            digest = hashlib.sha256()
            for part in _parts(store, name, obstore.head(store, name)["size"]):
                digest.update(part)
            if digest.hexdigest() != checksum:
                what = "a bundle" if name == MANIFEST else f"another {name}"
                raise InputError(f"{url} already holds {what}. Pass --overwrite to replace it.")
            there.add(name)
    return there


@contextmanager
def _opened(url: str, *, mkdir: bool = False) -> Iterator[ObjectStore]:
    try:
        parts = urlsplit(url)
    except ValueError:  # Not quoted, since it may hold a password.
        raise InputError(f"That is {_UNUSABLE}") from None
    if parts.password or parts.query:
        raise InputError("Give credentials in the environment: a URL is printed and logged.")
    options: dict[str, Any] = {"retry_config": {"retry_timeout": timedelta(seconds=30)}}
    if parts.scheme == "file":
        options = {"mkdir": mkdir}
    elif parts.scheme == "http":
        options["client_options"] = {"allow_http": True}
    try:
        store = from_url(url, **options)
    except (BaseError, ValueError) as error:
        raise InputError(f"{url} is {_UNUSABLE}") from error
    try:
        yield store
    except BaseError as error:
        raise LinkcastError(f"{url}: {str(error).splitlines()[0]}") from error


def _download(store: ObjectStore, name: str, folder: Path, most: int) -> None:
    path = folder / name
    try:
        size = obstore.head(store, name)["size"]
    except FileNotFoundError as error:
        raise BundleError(f"{path}: not found, so this is not a whole bundle.") from error
    if size > most:
        raise BundleError(f"{path}: damaged: {size:,} bytes where {most:,} at most were expected.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(_parts(store, name, size))


def _parts(store: ObjectStore, name: str, size: int) -> Iterator[obstore.Bytes]:
    """Several for a large file, since a request has a time limit."""
    if size <= _BYTES_AT_ONCE:
        yield obstore.get(store, name).bytes()
        return
    for start in range(0, size, _BYTES_AT_ONCE):
        yield obstore.get_range(store, name, start=start, end=min(start + _BYTES_AT_ONCE, size))
