"""The file that says what a bundle holds."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from linkcast.errors import BundleError

FORMAT_VERSION = 2

MANIFEST = "manifest.json"
ENTITIES = "entities.json"
RELATIONS = "relations.json"
FACTS = "facts.npy"
SPLITS = "splits.npy"
DECLARED = "declared.json"
RULES = "rules.npy"
NEGATIVES = "negatives.npy"
LEARNED = "learned.json"
LEARNED_ARRAYS = "learned.npz"
# Each member's folder holds these.
ENCODER = "encoder.onnx"
TABLE = "table.npy"
PARAMETERS = "parameters.safetensors"
REPLAY = "replay.json"
HISTORY = "history.json"

FileName = Annotated[str, Field(pattern=r"^(\w+/)*\w+\.\w+$")]


def member_file(member: int, name: str) -> str:
    return f"members/{member}/{name}"


def sha256(content: Any) -> str:
    """Of anything that exposes its bytes."""
    return hashlib.sha256(content).hexdigest()


class FileRecord(BaseModel):
    bytes: int
    sha256: str


class MemberRecord(BaseModel):
    settings: dict[str, Any]
    validation: dict[str, float]
    before_refit: dict[str, float] = {}


class Manifest(BaseModel):
    format: Literal["linkcast-bundle"] = "linkcast-bundle"
    format_version: int = FORMAT_VERSION
    written_by: str
    members: Annotated[list[MemberRecord], Field(min_length=1)]
    files: dict[FileName, FileRecord]

    @property
    def version(self) -> str:
        """A hash of the content, less the history, whose clock times differ between equal runs."""
        files = {name: x.sha256 for name, x in self.files.items() if not name.endswith(HISTORY)}
        return _checksum(files)[:12]

    def to_bytes(self) -> bytes:
        document = self.model_dump()
        return json.dumps({**document, "checksum": _checksum(document)}, indent=2).encode()


def read_manifest(bundle: Path) -> Manifest:
    path = bundle / MANIFEST
    if not bundle.is_dir():
        cause = "a bundle is a folder, and this is a file" if bundle.exists() else "no such bundle"
        raise BundleError(f"{bundle}: {cause}.")
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise BundleError(f"{path}: {error.strerror}, so this is not a whole bundle.") from error
    except (ValueError, RecursionError) as error:
        raise BundleError(f"{path}: damaged: it is not JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != "linkcast-bundle":
        raise BundleError(f"{path}: not the manifest of a linkcast bundle.")
    # Checked first, since a later format may lay out everything else in another way.
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BundleError(
            f"{path}: format version {version} comes from a newer release; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade linkcast."
        )
    if document.pop("checksum", None) != _checksum(document):
        raise BundleError(f"{path}: damaged: its content does not match its checksum.")
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise BundleError(f"{path}: damaged: {first['loc']}: {first['msg']}.") from error


def _checksum(document: dict[str, Any]) -> str:
    return sha256(json.dumps(document, sort_keys=True).encode())
