"""Settings as a TOML file."""

import json
import tomllib
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from linkcast.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}.") from error


def as_toml(values: Mapping[str, Any]) -> str:
    """JSON writes numbers, words and booleans as TOML does."""
    for name, value in values.items():
        if not isinstance(value, str | Real | list | tuple) and not hasattr(value, "item"):
            raise InputError(f"{name}: a setting is a number, a word or a list.", field=name)
    encode = json.JSONEncoder(ensure_ascii=False, default=lambda number: number.item()).encode
    return "".join(f"{name} = {encode(value)}\n" for name, value in values.items())
