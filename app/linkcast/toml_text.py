"""Settings as the text of a TOML file, which the standard library reads but does not write."""

import json
from collections.abc import Mapping
from typing import Any


def as_toml(values: Mapping[str, Any]) -> str:
    """JSON writes numbers, words and booleans as TOML does."""
    encode = json.JSONEncoder(ensure_ascii=False, default=lambda number: number.item()).encode
    return "".join(f"{name} = {encode(value)}\n" for name, value in values.items())
