"""Storing what was learned from validation facts, as plain arrays and JSON."""

import io

import numpy as np
import orjson

from linkcast.evidence.learned import PARTS, Learned


def packed(learned: Learned) -> tuple[bytes, bytes]:
    """The description and the arrays."""
    arrays = {
        f"{name}.{key}": array
        for name in PARTS
        if (part := getattr(learned, name))
        for key, array in vars(part).items()
    }
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    description = {key: value for key, value in vars(learned).items() if key not in PARTS}
    return orjson.dumps(description), buffer.getvalue()


def unpacked(description: memoryview, arrays: memoryview) -> Learned:
    parts: dict[str, dict[str, object]] = {}
    with np.load(io.BytesIO(arrays), allow_pickle=False) as archive:
        for path, array in archive.items():
            name, key = path.split(".")
            parts.setdefault(name, {})[key] = array
    built = {name: PARTS[name](**part) for name, part in parts.items()}
    return Learned(**built, **orjson.loads(description))
